//! Locks within one process.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Takes a lock that outlives a panic elsewhere, so that what it guards stays usable for cleaning up.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
