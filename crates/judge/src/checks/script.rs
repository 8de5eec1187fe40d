//! `eval`: whether a script gave the expected value.

use uiproof_core::project::desktop::ValueExpectation;

use crate::prelude::*;

/// Fails unless `value` is `expected`.
pub fn check(value: &Json, expected: String) -> Checked {
    let holds = ValueExpectation::Equals(expected.clone()).holds(value);
    if holds {
        Ok(())
    } else {
        Err(failed("the script gave another value", value.to_string()).expected(expected).into())
    }
}

/// The finding on a script that threw `error`.
pub fn threw(error: String) -> Finding {
    failed("the script threw", error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_is_compared_as_it_is_written() {
        let holds = |value: Json| check(&value, "3".into()).is_ok();
        assert_eq!([3.into(), "3".into(), 30.into(), Json::Null].map(holds), [true, true, false, false]);
    }
}
