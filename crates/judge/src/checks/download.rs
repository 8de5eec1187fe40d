//! `download`: whether a file came, with the expected name and content.

use crate::prelude::*;

/// Fails unless the file's name or content, as `what` says, has `wanted` in it.
pub fn check_part(what: &str, actual: &str, wanted: &str, matching: Matching) -> Checked {
    // In a table, a comma between digits parts two numbers.
    let has =
        matching.finds(actual, wanted) || matching.finds(&actual.replace(',', " , "), &wanted.replace(',', " , "));
    if has { Ok(()) } else { Err(failed(format!("the download has another {what}"), actual).expected(wanted).into()) }
}

/// Fails on an empty file.
pub fn check_size(name: &str, bytes: &[u8]) -> Checked {
    if bytes.is_empty() { Err(failed("the download is empty", name).into()) } else { Ok(()) }
}

/// The finding on a download that never began, or that ended with an `error`.
pub fn missing(error: Option<String>) -> Finding {
    error
        .map_or_else(|| failed("nothing was downloaded", "no download began"), |why| failed("the download failed", why))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_of_a_table_is_a_number_of_its_own() {
        let has = |wanted| check_part("content", "id,total\n7,250", wanted, Matching::Words).is_ok();
        assert_eq!(["250", "7,250", "25"].map(has), [true, true, false]);
        assert!(check_size("a.csv", b"").is_err() && check_size("a.csv", b"a").is_ok());
    }
}
