//! `tab`: which tab a step means.

use crate::prelude::*;

/// The index among `urls` of the tab that `wanted` names, for a flow that is in the tab `current`.
pub fn choose(wanted: &str, urls: &[String], current: usize) -> Checked<usize> {
    let index = match (wanted, wanted.parse::<usize>()) {
        ("new", _) => urls.len().checked_sub(1).filter(|last| *last > current),
        ("last", _) => urls.len().checked_sub(1),
        ("first" | "main", _) => Some(0),
        (_, Ok(number)) => number.checked_sub(1).filter(|index| *index < urls.len()),
        (part, _) => urls.iter().rposition(|url| url.contains(part)),
    };
    index.ok_or_else(|| {
        failed(format!("there is no tab \"{wanted}\""), format!("the open tabs are {}", urls.join(", "))).into()
    })
}

/// Fails if closing one of so many `tabs` would leave none.
pub fn check_closable(tabs: usize) -> Checked {
    if tabs < 2 { Err(failed("there is no other tab to go on in", "one tab is open").into()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tab_is_named_by_its_place_or_its_address() {
        let urls = ["/orders", "/help"].map(String::from);
        let from =
            |current| ["new", "last", "main", "2", "3", "0", "ord", "shop"].map(|it| choose(it, &urls, current).ok());
        assert_eq!(from(0), [Some(1), Some(1), Some(0), Some(1), None, None, Some(0), None]);
        assert_eq!(from(1)[0], None);
        assert!(check_closable(1).is_err() && check_closable(2).is_ok());
    }
}
