//! A list that only grows, so that what is put on it stays borrowed.

use std::sync::OnceLock;

pub(crate) struct Arena<T>(OnceLock<Box<(T, Arena<T>)>>);

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Arena<T> {
    pub fn put(&self, item: T) -> &T {
        let mut last = self;
        while let Some(taken) = last.0.get() {
            last = &taken.1;
        }
        &last.0.get_or_init(|| Box::new((item, Self::default()))).0
    }
}
