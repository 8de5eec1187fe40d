//! Which part of a message is its one-time code.

use uiproof_core::flow::CodeRule;

use super::BARE_URL;
use crate::prelude::*;

/// The one-time code in `letter`. Of several that look alike, none is picked.
pub fn code(letter: &Letter, rule: &CodeRule) -> Result<String, Box<Finding>> {
    let text = format!("{}\n{}", letter.subject, letter.text);
    let mut found: Vec<String> = match rule {
        CodeRule::Guess => likeliest_codes(&BARE_URL.replace_all(&text, " ").replace(['*', '\r'], "")),
        CodeRule::Pattern(pattern) => {
            let first = pattern.captures(&text).and_then(|found| found.get(1).or_else(|| found.get(0)));
            first.map(|code| code.as_str().to_owned()).into_iter().filter(|code| !code.is_empty()).collect()
        }
    };
    found.sort();
    found.dedup();
    match found.as_slice() {
        [code] => Ok(code.clone()),
        [] => {
            let finding = Finding::new(Rule::CheckFailed, "the mail has no one-time code");
            Err(Box::new(finding.actual(format!("it says \"{}\"", letter.text))))
        }
        several => {
            let finding =
                Finding::new(Rule::Uncertain, format!("{} parts of the mail could be its code", several.len()));
            Err(Box::new(finding.cause("give `code` a regular expression, as in `code: 'PIN: (\\d{4})'`")))
        }
    }
}

fn likeliest_codes(text: &str) -> Vec<String> {
    let candidate = pattern!(r"\b(?:[0-9]{3} [0-9]{3}|[A-Z0-9]{3,5}-[A-Z0-9]{3,5}|[A-Za-z0-9]{4,10})\b");
    let announcement = pattern!(
        r"(?i)(?:(zip|postal|post|promo|discount|coupon|area|error) )?\b(?:(?:pass)?code|otp|pin|token|one-time password)\b(?:[^0-9.]{0,60}:|[^0-9.]{0,40} is)?\s*$"
    );
    let mut best = (1, Vec::new());
    for found in candidate.find_iter(text).filter(|found| found.as_str().contains(|c: char| c.is_ascii_digit())) {
        let (before, after, code) = (&text[..found.start()], &text[found.end()..], found.as_str());
        let near = before.char_indices().rev().nth(90).map_or(before, |(at, _)| &before[at..]);
        let goes_on = |mut rest: Box<dyn Iterator<Item = char> + '_>| {
            rest.next().is_some_and(|c| "-./,@".contains(c)) && rest.next().is_some_and(char::is_alphanumeric)
        };
        let announced = announcement.captures(near).map(|words| words.get(1).is_none());
        let is_number = code.chars().all(|c| c.is_ascii_digit() || c == ' ');
        let is_alone = near.trim_end_matches([' ', '\t']).ends_with('\n')
            && after.lines().next().is_none_or(|rest| rest.trim().is_empty());
        let score = match announced {
            _ if goes_on(Box::new(near.chars().rev())) || goes_on(Box::new(after.chars())) => 0,
            _ if near.ends_with(['#', '$', '€', '£']) => 0,
            Some(false) => 0,
            Some(true) => 3,
            None if pattern!(r"(?i)^ (?:is|as) your\b").is_match(after) => 3,
            None if is_alone && code.len() > 4 => 2,
            None => usize::from(is_number && code.len() == 6),
        };
        if score > best.0 {
            best = (score, Vec::new());
        }
        best.1.extend((score == best.0).then(|| code.replace(' ', "")));
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::letter;

    #[test]
    fn a_code_is_told_from_other_numbers() {
        let guess = |text: &str| code(&letter("Hi", text, ""), &CodeRule::Guess).map_err(|finding| finding.rule);
        let footer = "\n\n© 2026 Shop, 1200 Main St, zip code 94105. Order #123456, 2026-12-25. http://a.test/777777";
        let cases = [
            ("Your code is 004217. It lasts 10 minutes.", "004217"),
            ("Enter this code to sign in to your account:\r\n\r\n*481 516*", "481516"),
            ("2342 is your Shop PIN", "2342"),
            ("Type this:\n  K7Q-9ZD\nin the app", "K7Q-9ZD"),
            ("Code:a1b2c3", "a1b2c3"),
            ("Please enter 918273 in the app", "918273"),
        ];
        for (text, code) in cases {
            assert_eq!(guess(&format!("{text}{footer}")).as_deref(), Ok(code), "{text}");
        }
        for text in
            ["Your code is undefined.", "Seat ab12cd", "Ref A/123456", "Pay 123456.50", "At\n12345 Elm", "In\n2026"]
        {
            assert_eq!(guess(&format!("{text}{footer}")), Err(Rule::CheckFailed), "{text}");
        }
        assert_eq!(guess("Code: 111111\nBackup code: 222222"), Err(Rule::Uncertain));
        let second = CodeRule::Pattern(pattern(r"Backup code: (\d+)"));
        assert_eq!(code(&letter("", "Code: 111111\nBackup code: 222222", ""), &second).unwrap(), "222222");
    }
}
