//! Whether a text says a phrase: in whole words and numbers, and not negated.
//!
//! The rules are regular expressions in the syntax that Rust and JavaScript share. The page scripts get them from
//! [`patterns_json`], so a phrase means the same inside the browser.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::text::normalize;

/// How many characters on each side of a phrase can change its meaning.
const CONTEXT_CHARS: usize = 80;

/// How an expected text is compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Matching {
    /// In whole words and numbers, and not where the same clause negates it.
    #[default]
    Words,
    /// The same, but the last word may go on. For probes, which cannot ask for a substring.
    OpenEnded,
    /// As a plain substring, which a step asks for with `partial: true`.
    Substring,
}

impl Matching {
    /// Whether `text` says `phrase`, in any letter case. A line break ends a clause.
    pub fn finds(self, text: &str, phrase: &str) -> bool {
        self.search(text, phrase, lower_case)
    }

    /// The same, in the letter case of `phrase`.
    pub fn finds_in_case(self, text: &str, phrase: &str) -> bool {
        self.search(text, phrase, str::to_owned)
    }

    fn search(self, text: &str, phrase: &str, fold: fn(&str) -> String) -> bool {
        let lines: Vec<_> = text.lines().map(normalize).filter(|line| !line.is_empty()).collect();
        let text = lines.join("\n");
        let flat = fold(&text.replace('\n', " "));
        let phrase = fold(&normalize(phrase));
        let Some(first) = phrase.chars().next() else { return true };
        // Occurrences may overlap, as those of "1 1" in "11 1 1" do.
        let mut starts = flat.match_indices(first).map(|(at, _)| at).filter(|at| flat[*at..].starts_with(&phrase));
        starts.any(|at| match (self, at + phrase.len()) {
            (Self::Substring, _) => true,
            (Self::OpenEnded, end) if phrase.ends_with(char::is_alphabetic) => stands_alone(&text[..end], at..end),
            (_, end) => stands_alone(&text, at..end),
        })
    }
}

/// Keeps the length of each character, so that offsets hold for both texts.
fn lower_case(text: &str) -> String {
    let lower = |c: char| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c);
    text.chars().map(lower).map(|c| if c == 'ς' { 'σ' } else { c }).collect()
}

fn stands_alone(text: &str, found: std::ops::Range<usize>) -> bool {
    static COMPILED: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let Patterns { joined, clause_end, negated, .. } = patterns();
        [joined, clause_end, negated].map(|source| Regex::new(&source).expect("a valid pattern"))
    });
    let (before, phrase, after) = (&text[..found.start], &text[found.clone()], &text[found.end..]);
    if before.is_empty() && after.is_empty() {
        return true;
    }
    let [joined, clause_end, negated] = &*COMPILED;
    let before = &before[before.char_indices().nth_back(CONTEXT_CHARS).map_or(0, |(at, _)| at)..];
    let after: String = after.chars().take(CONTEXT_CHARS).collect();
    let lower = before.to_lowercase();
    let clause = clause_end.split(&lower).last().unwrap_or_default();
    !joined.is_match(&format!("{before}\u{2}{phrase}\u{3}{after}"))
        && !negated.is_match(&format!("{clause}\u{2}\u{3}{}", after.to_lowercase()))
}

/// In the texts that these are matched against, U+0002 stands before the phrase and U+0003 after it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patterns {
    /// The phrase is a part of a longer word or number.
    joined: String,
    /// Splits the text before the phrase, in lower case. The last piece is the phrase's own clause.
    clause_end: String,
    /// That clause negates the phrase. It is matched with the two marks, no phrase between them, and what follows.
    negated: String,
    /// The same for the name of a control that undoes what the phrase names.
    opposed: String,
}

fn patterns() -> Patterns {
    // Only scripts that put spaces around their words. Unicode's own classes are slow to compile in every page.
    const LETTERS: &str = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0300-\u058f\u0900-\u0dff\u1e00-\u1fff";
    let any_of = |sources: &[&str]| {
        let marks = [("⟨", r"\u0002"), ("⟩", r"\u0003"), ("¦", r"[\u0002\u0003]"), ("Ⓛ", LETTERS)];
        marks.into_iter().fold(sources.join("|"), |source, (short, long)| source.replace(short, long))
    };
    Patterns {
        joined: any_of(&[
            "[Ⓛ]¦[Ⓛ]|[0-9]¦[0-9]",
            // "can" in "can't".
            "[Ⓛ]⟩'t(?:[^Ⓛ]|$)",
            // A unit may touch its number, as in "12kg" and "EUR12". "12A", "5k", "v2" and "3f9a" are one word each.
            "[0-9]¦[A-Zk](?:[^Ⓛ]|$)|(?:^|[^Ⓛ])[A-Za-wyz]¦[0-9]",
            "[0-9]¦[Ⓛ]+[0-9]|[0-9][Ⓛ]+¦[0-9]|[Ⓛ]¦[0-9]+[Ⓛ]|[Ⓛ][0-9]+¦[Ⓛ]",
            // Fractions and thousands. "12.00" is still 12.
            r"[0-9][.,']⟨[0-9]|(?:^|[ \n])\.⟨[0-9]|[0-9]⟩[.,'](?:[1-9]|0[1-9]|00[0-9])",
            // A minus sign.
            r"(?:^|[ \n(:$€£¥])-(?:[$€£¥]?⟨|⟨[$€£¥])[0-9]",
        ]),
        clause_end: any_of(&[
            r"[.,;:!?()\[\]|/•·。、\n]| - ",
            " (?:but|and|so|because|if|when|while|until|unless|please|then|aber|und|mais|et|pero) ",
            "not only |no [0-9#]",
        ]),
        negated: any_of(&[
            concat!(
                "(?:(?:^|[^Ⓛ])(?:not|never|cannot|nothing|none|neither|no longer|unable to|failed to",
                "|nicht|nie|keine?[nmrs]?|pas|jamais|aucune?|nunca|não|no (?:se|ha|han|fue|es|está)|non è|niet|geen|не|нет)",
                // In the middle of a sentence, "no" is Portuguese for "in the".
                "|n't|(?:^[^Ⓛ]*|(?:have|has|had|is|are|was|were|with|found|'s) )no)",
                " (?:[^ ]+ ){0,4}[\"'$€£¥#@]?⟨",
            ),
            "(?:^|[^Ⓛ])(?:without |sans |ohne |non[- ]|un-|not-)⟨",
            "(?:[未不没沒无無非]|没有|沒有|无法|無法|不能|未能)⟨",
            "⟩[はがをに]?(?:し|され|でき|あり)?(?:てい|ており)?(?:ません|ない|なかった)",
        ]),
        opposed: any_of(&[
            concat!(
                "(?:^|[^Ⓛ])(?:cancel|undo|discard|delete|remove|clear|reset|revert|stop|pause|skip|reject|decline|deny",
                "|disable|deactivate|revoke|abort|abandon|withdraw|close|leave|end|turn off|hide",
                "|annuler|supprimer|cancelar|eliminar|annulla|отменить|удалить)",
                " (?:[^ ]+ ){0,3}[\"'#]?⟨",
            ),
            "⟩ (?:stornieren|abbrechen|löschen|verwerfen|entfernen|annuleren|later|off)(?:[^Ⓛ]|$)",
            "(?:取消|删除|刪除)⟨|⟩を?(?:キャンセル|取り消|削除)",
        ]),
    }
}

/// The rules as a JavaScript object of regular expressions' sources: `joined`, `clauseEnd`, `negated` and `opposed`.
pub fn patterns_json() -> String {
    serde_json::json!(patterns()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_phrase_is_said_in_whole_words_and_numbers() {
        for (text, phrase) in [
            ("Status: paid.", "Paid"),
            ("Unpaid: 2, paid: 1", "Paid"),
            ("Ada's cart", "Ada"),
            ("12kg", "12"),
            ("12kg", "kg"),
            ("EUR12.50", "12.50"),
            ("Total $12.00", "$12"),
            ("Step 1/3", "Step 1"),
            ("10-20", "20"),
            ("11 1 1", "1 1"),
            ("設定を保存しました", "保存"),
            ("장바구니에 추가되었습니다", "추가"),
            ("Order\n  saved", "order saved"),
            ("İzmir: ΟΔΟΣ", "οδος"),
        ] {
            assert!(Matching::Words.finds(text, phrase), "{phrase} in {text}");
        }
    }

    #[test]
    fn a_part_of_a_word_or_of_a_number_is_only_a_substring() {
        for (text, phrase) in [
            ("Unpaid", "Paid"),
            ("11 items", "1 item"),
            ("21 items", "1 items"),
            ("Неоплачен", "оплачен"),
            ("Déconnecté", "connecté"),
            ("You can't edit", "You can"),
            ("$12.50", "$12"),
            ("1,000", "1"),
            ("1,234", "234"),
            ("0.5 kg", "5 kg"),
            ("Balance -5", "5"),
            ("−$5.00", "$5.00"),
            ("Seat 12A", "Seat 12"),
            ("Q1", "1"),
            ("id 3fa12b", "12"),
        ] {
            assert!(!Matching::Words.finds(text, phrase), "{phrase} in {text}");
            assert!(Matching::Substring.finds(text, phrase), "{phrase} in {text}");
        }
    }

    #[test]
    fn a_negation_reaches_to_the_end_of_its_clause() {
        for text in [
            "Not saved",
            "Your changes could not be saved.",
            "It hasn’t been saved yet",
            "No changes were saved",
            "⚠ Nothing saved",
            "You have no saved items",
            "Closed without saved changes",
            "Nicht saved",
        ] {
            assert!(!Matching::Words.finds(text, "Saved"), "{text}");
        }
        for text in [
            "No errors. Saved",
            "No\nSaved",
            "Saved, not published",
            "Not published but saved",
            "No problem, saved!",
            "Invoice no 12 saved",
            "Not only saved",
            "Not saved, then saved",
            "Note saved",
            "Cannon saved",
        ] {
            assert!(Matching::Words.finds(text, "Saved"), "{text}");
        }
        assert!(Matching::Words.finds("It could not be saved", "not be saved"));
        assert!(Matching::Words.finds("Salvo no carrinho", "carrinho"));
        assert!(!Matching::Words.finds("No results for \"dune\"", "Dune"));
        assert!(!Matching::Words.finds("未保存", "保存") && !Matching::Words.finds("保存できませんでした", "保存"));
    }

    #[test]
    fn an_open_end_frees_only_the_last_word() {
        let found = [("Checkout", "Check"), ("Unpaid", "paid"), ("Not saved", "save"), ("12 items", "1")];
        assert_eq!(found.map(|(text, phrase)| Matching::OpenEnded.finds(text, phrase)), [true, false, false, false]);
    }

    #[test]
    fn letter_case_can_count() {
        assert!(Matching::Words.finds_in_case("Pay now", "Pay") && !Matching::Words.finds_in_case("Pay now", "pay"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_text_says_itself_and_only_its_substrings(text in "[a1İΣẞ未 .\n-]{0,12}", phrase in "[a1İΣẞ .]{0,3}") {
            prop_assert!(Matching::Words.finds(&text, &text));
            prop_assert!(!Matching::Words.finds(&text, &phrase) || Matching::Substring.finds(&text, &phrase));
        }
    }
}
