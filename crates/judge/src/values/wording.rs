//! What a page's message says: that something went wrong, was turned down, has worked, or is under way.

use crate::prelude::*;

/// What a message says has been done.
const DONE: &str = concat!(
    "saved|sent|created|added|updated|deleted|removed|done|completed?|placed|submitted|published|confirmed|booked",
    "|reserved|uploaded|stored|paid|registered|subscribed|applied|approved|accepted|changed|renamed|moved|archived",
    "|received|scheduled|kept|imported|exported|copied|posted|invited|enabled|disabled|resolved|cleared|fixed",
    "|dismissed|retried|restored|assigned|muted",
);

/// ASCII word boundaries keep these patterns quick to build, which every run pays for.
pub(crate) fn ascii(source: &str) -> String {
    source.replace(r"\b", r"(?-u:\b)")
}

/// `text` in lower case, without the phrases that deny an error: "no errors", "0 failed", "cannot be undone".
pub(crate) fn affirmed(text: &str) -> String {
    let denial = pattern!(&ascii(
        r"\b(?:no|0|zero|without|aucune?|pas d'|pas de message d'|keine?) ?(?:[a-z]+ )?(?:errors?|failures?|failed|erreurs?|fehler)\b|\b(?:errors?|failures?|failed): ?0\b|can(?:no|')t be (?:undone|reversed|changed|recovered)|error[- ]free"
    ));
    denial.replace_all(&normalize(text).to_lowercase(), "").into_owned()
}

/// Whether `text` reports that something went wrong.
pub(crate) fn reports_error(text: &str) -> bool {
    let words = pattern!(&ascii(concat!(
        r"\b(?:[a-z]*error|errors|failed|failure|exception|went wrong|could ?n[o']t|unable to|invalid|incorrect|wrong|denied",
        r"|forbidden|unauthori[sz]ed|not (?:found|saved|allowed|sent)|timed out|unavailable|oops",
        r"|erreur|impossible de|fehler|fehlgeschlagen|errore|erro|no se pudo)\b|échec|échoué|エラー|错误|失败|ошибка"
    )));
    let text = affirmed(text);
    let mut clauses = text.split_inclusive(['.', ':', ';', ',', '!', '?']).flat_map(|part| part.split(" - "));
    let opens_well = || pattern!(&format!("^[^a-z]*(?:success|{DONE})[.:!]")).is_match(&text);
    let follows_success =
        |clause| opens_well() && pattern!(&ascii(r"\b(?:error|failure|exception) [a-z]")).is_match(clause);
    clauses.any(|clause| words.is_match(clause) && !only_names_an_error(clause, follows_success(clause)))
}

/// Whether a clause tells of a success with a thing that has an error word in its name: "Error rate monitor created".
fn only_names_an_error(clause: &str, follows_success: bool) -> bool {
    let success = pattern!(&ascii(&format!(
        r"^[^a-z]*(?:{DONE}) |\b(?:{DONE})(?: (?:to|for|from|as|in) .*)?[^a-z]*$|\bsuccessfully\b"
    )));
    let failure = pattern!(&ascii(concat!(
        r"\b(?:not|never|cannot|unable|went wrong|oops|occurred|timed out|but|with|while|when|because|before",
        r"|failed to|(?:error|failure) (?:in|on|during|[a-z]+ing)",
        r"|[a-z]+ (?:failed|denied)[^a-z]*$)\b|n't\b",
        // "Invalid file uploaded" is the complaint itself.
        r"|\b(?:invalid|incorrect|wrong|unauthori[sz]ed|forbidden)\b.* (?:sent|submitted|uploaded|received|applied)[^a-z]*$",
    )));
    (follows_success || success.is_match(clause)) && !failure.is_match(clause)
}

/// Whether `text` tells the user that what they asked for was turned down, or what to do about that.
pub(crate) fn tells_of_refusal(text: &str) -> bool {
    let words = pattern!(&ascii(concat!(
        r"\b(?:not|no|cannot|never|nothing|already|taken|exists|in use|required|must|should|needs?|missing|unknown",
        r"|too|at (?:least|most)|only|exceed(?:s|ed)|limit|maximum|minimum|expired|locked|blocked|refused|rejected",
        r"|declined|conflict|duplicate|mismatch|insufficient|unsupported|out of|sold out|full|closed|sorry|problem",
        r"|again|retry|another|different|someone else|quota|reached|upgrade|longer|shorter|weak",
        r"|banned|suspended|overlaps?|unrecogni[sz]ed|read.only|(?:enter|choose|pick|select|provide|use|give it) an?|fill in|(?:correct|fix) the",
        r"|(?:sign|log) in|permission|unsaved|danger|warning|4[0-9][0-9]",
        r"|nicht|bereits|pas|inválid[oa]|invalide|não)\b|n't\b|déjà|ungültig|ません|无法|已存在",
    )));
    reports_error(text) || words.is_match(&affirmed(text))
}

/// Whether a clause of `text` ends by saying that something has worked, and no other says the opposite.
pub(crate) fn claims_success(text: &str) -> bool {
    let words = pattern!(&ascii(&format!(
        r"\b(?:{DONE}|gespeichert|gesendet|enviado|guardado)(?: (?:to|for|from|as) [^.]*)? ?(?:[^a-z ]|$)|{}",
        r"\b(?:success(?:ful(?:ly)?)?|thanks|thank you|welcome|all set|erfolgreich)\b|enregistré|succès|éxito|成功|しました",
    )));
    words.is_match(&affirmed(text)) && !tells_of_refusal(text)
}

/// Whether `text` only says that the page is at work. It is meant to go again.
pub fn shows_progress(text: &str) -> bool {
    let words = pattern!(&ascii(concat!(
        r"\.\.\.$|\b(?:(?:sav|send|load|upload|process|submitt|work|check|creat|updat|delet|remov|add|sync|connect",
        r"|search|generat|think|publish|plac|pay|verify|import|export|pend|sign|logg|wait|runn|start|prepar)ing",
        r"|please wait|queued|progress(?:bar)?|spinner|busy)\b",
    )));
    words.is_match(&normalize(text).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_success_may_have_an_error_word_in_its_subject() {
        for text in [
            "Error rate monitor created",
            "Monitor \"Failed logins\" saved.",
            "Created the exception rule",
            "3 failed jobs retried successfully",
            "Error report sent to the team",
            "Invalid entries removed",
            "Success! The error log is empty.",
        ] {
            assert!(!reports_error(text), "{text}");
        }
        for text in [
            "Error: user already created",
            "Saved with errors",
            "Upload failed. Draft saved",
            "Error while the order was placed",
            "Failed to load saved",
            "Error monitor could not be created",
            "Invalid file uploaded",
            "Sent message failed",
            "Error 500",
            "Imported. 3 errors",
            "Saved. Error sending mail",
        ] {
            assert!(reports_error(text), "{text}");
        }
    }

    #[test]
    fn a_message_is_a_success_a_refusal_progress_or_neither() {
        let kinds = |text| (claims_success(text), tells_of_refusal(text), shows_progress(text));
        for text in ["Saved", "Order placed!", "Added to cart", "Thanks, Ada", "Imported with no errors. All set"] {
            assert_eq!(kinds(text), (true, false, false), "{text}");
        }
        for text in ["That name is taken", "Already registered", "Not saved", "Card declined", ".field-error"] {
            assert_eq!(kinds(text), (false, true, false), "{text}");
        }
        for text in ["Saving…", "Uploading 3 files", "One moment..."] {
            assert_eq!(kinds(text), (false, false, true), "{text}");
        }
        for text in ["Following", "2 rules", "Saved addresses", "Ce nom est pris"] {
            assert_eq!(kinds(text), (false, false, false), "{text}");
        }
    }
}
