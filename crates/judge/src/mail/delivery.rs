//! Whether the expected message has arrived, and says what it should.

use std::time::Duration;

use uiproof_core::text::duration::display;

use crate::prelude::*;

/// The message that a `mail` step waits for.
#[derive(Debug, Clone)]
pub struct Awaited {
    /// The address that it goes to.
    pub to: String,
    /// A text in its subject.
    pub subject: Option<String>,
    /// How texts are compared.
    pub matching: Matching,
}

impl Awaited {
    /// The first of the `new` letters that fits. The `old` ones only explain a failure, after a wait of `limit`.
    pub fn among<'l>(&self, new: &'l [Letter], old: &[Letter], limit: Duration) -> Checked<&'l Letter> {
        let fits = |letter: &&Letter| {
            letter.to.iter().any(|address| address.eq_ignore_ascii_case(self.to.trim()))
                && self.subject.iter().all(|subject| self.matching.finds(&letter.subject, subject))
        };
        new.iter().find(fits).ok_or_else(|| {
            let about = self.subject.as_ref().map(|subject| format!(" with \"{subject}\" in its subject"));
            let others = new.iter().take(5).map(|letter| format!("\"{}\" to {}", letter.subject, letter.to.join(", ")));
            let actual = match others.collect::<Vec<_>>().join("; ") {
                none if none.is_empty() => "Mailpit has caught nothing new".to_owned(),
                others => format!("Mailpit has caught only {others}"),
            };
            let expected = format!("a mail to {}{} within {}", self.to, about.unwrap_or_default(), display(limit));
            let stale = "there is such a mail from before this flow or an earlier step, which does not count";
            let mut finding = failed("the mail did not arrive", actual).expected(expected);
            finding.causes.extend(old.iter().find(fits).map(|_| stale.to_owned()));
            finding.into()
        })
    }

    /// Fails unless the body of `letter` has `wanted` in it.
    pub fn check_body(&self, letter: &Letter, wanted: &str) -> Checked {
        let finding = failed("the mail lacks a text", format!("it says \"{}\"", letter.text)).expected(wanted);
        if self.matching.finds(&letter.text, wanted) { Ok(()) } else { Err(finding.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::letter;

    #[test]
    fn only_a_new_letter_to_the_right_address_with_the_subject_counts() {
        let awaited = Awaited { to: "Ada@a.test".into(), subject: Some("reset".into()), matching: Matching::Words };
        let to = |address: &str, subject| [Letter { to: vec![address.into()], ..letter(subject, "Hello Ada", "") }];
        let right = to("ada@a.test", "Reset it");
        let causes =
            |new: &[Letter], old: &[Letter]| awaited.among(new, old, Duration::ZERO).err().map(|it| it.causes.len());
        assert_eq!([causes(&right, &[]), causes(&[], &right)], [None, Some(1)]);
        assert_eq!([causes(&to("bo@a.test", "Reset it"), &[]), causes(&to("ada@a.test", "Hi"), &[])], [Some(0); 2]);
        assert_eq!(["Hello Ada", "Hello Bo"].map(|text| awaited.check_body(&right[0], text).is_ok()), [true, false]);
    }
}
