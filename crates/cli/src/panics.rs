//! A fault of uiproof's own ends a command as any other obstacle does.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};

use uiproof::Error;

/// From now on a panic tells only its place. Its message may quote a page or a secret, and nothing here can redact it.
pub fn keep_quiet() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        writeln!(std::io::stderr(), "error: uiproof has a fault of its own at {place}").ok();
    }));
}

/// What `command` started is ended as it unwinds.
pub fn contained<T>(command: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let fault = || Error::Infrastructure("the command was ended by a fault in uiproof; please report it".to_owned());
    panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|_| Err(fault()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_is_an_obstacle_and_its_message_is_not_repeated() {
        let error = super::contained::<()>(|| panic!("hunter2")).unwrap_err();
        assert_eq!((error.exit().code(), error.to_string().contains("hunter2")), (2, false));
    }
}
