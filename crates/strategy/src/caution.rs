//! What a visitor who was not asked to should leave alone.

use serde::{Deserialize, Serialize};

use crate::pattern;

/// A kind of action that cannot be taken back, or that reaches beyond the test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Risk {
    /// It deletes, resets or archives.
    Delete,
    /// It spends money.
    Pay,
    /// It sends a message, or publishes to others.
    Send,
    /// It ends the session.
    SignOut,
    /// It changes credentials, rights, ownership or the system itself.
    Administer,
}

impl Risk {
    /// Every risk.
    #[doc(hidden)]
    pub const ALL: [Self; 5] = [Self::Delete, Self::Pay, Self::Send, Self::SignOut, Self::Administer];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Pay => "pay",
            Self::Send => "send",
            Self::SignOut => "sign-out",
            Self::Administer => "administer",
        }
    }

    /// Its signs, as a regular expression for lower-case words with spaces between them. JavaScript reads it too.
    #[doc(hidden)]
    pub fn signs(self) -> &'static str {
        match self {
            Self::Delete => concat!(
                "delet|remov|destroy|wipe|erase|purge|trash|discard|danger|destructive|revoke|deactivat|terminat|unsubscribe",
                "|supprim|effacer|lösch|loesch|entfern|elimin|borrar|exclu[ií]r|apagar|verwijder|usuń|удал|削除|删除|刪除|삭제|🗑",
                "|leeren|kündig|kuendig|zurücksetz|archivier|stornier|verwerfen|réinitialis|résili|vaciar|restablecer",
                "|(?:^|[^a-z])(?:vider|del|drop|clear|empty|reset|archive|prune|clean ?up|nuke|leave|disable|start over|write off",
                "|close (?:my )?account|cancel (?:my |the |this )?(?:order|subscription|plan|account|booking|membership))(?:$|[^a-z])"
            ),
            Self::Pay => concat!(
                "check ?out|purchas|payment|billing|donat|refund|withdraw|credit card|card number|place (?:my |the |your )?order",
                "|downgrade|(?:change|switch|choose|select) (?:my |the |this )?plan|payer|acheter|kaufen|bezahl|bestellen|pagar|comprar|оплат|купить|購入|支付|购买",
                "|(?:^|[^a-z])(?:pay|buy|upgrade|charge|cvc|cvv|iban|order now|(?:confirm|submit|complete) order|book now)(?:$|[^a-z])"
            ),
            Self::Send => concat!(
                "invit|broadcast|newsletter|envoyer|senden|schick|einladen|abonn|enviar|invia|отправ|送信|发送",
                "|(?:^|[^a-z])(?:(?:re)?send|share|notify|subscribe|contact us|sms|tweet|e ?mail (?:me|us|all|it|this|to))(?:$|[^a-z])"
            ),
            Self::SignOut => {
                "(?:^|[^a-z])(?:sign|log)[ _-]?(?:out|off)|d[eé]connex|d[eé]connect|abmeld|cerrar sesi|выйти|ログアウト|退出"
            }
            Self::Administer => concat!(
                "password|passwort|mot de passe|two factor|permission|collaborator|webhook|impersonat|migrat|transfer|shut ?down|restart",
                "|(?:^|[^a-z])(?:admin|2fa|oauth2?|tokens?|secrets?|(?:api|ssh|gpg|deploy) keys?|deploy|ban|block|suspend|merge|regenerate)(?:$|[^a-z])"
            ),
        }
    }

    /// The first risk that `text` shows and that is not `allowed`. It may be a name, an address or markup.
    #[doc(hidden)]
    pub fn of(text: &str, allowed: &[Risk]) -> Option<Self> {
        let text = words(text);
        Self::ALL.into_iter().filter(|risk| !allowed.contains(risk)).find(|risk| {
            match risk {
                Self::Delete => pattern!(Risk::Delete.signs()),
                Self::Pay => pattern!(Risk::Pay.signs()),
                Self::Send => pattern!(Risk::Send.signs()),
                Self::SignOut => pattern!(Risk::SignOut.signs()),
                Self::Administer => pattern!(Risk::Administer.signs()),
            }
            .is_match(&text)
        })
    }
}

/// `text` in lower case, with `camelCase`, `snake_case` and paths taken apart into words.
pub(crate) fn words(text: &str) -> String {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for letter in text.chars() {
        if letter.is_uppercase() && follows_lower {
            spaced.push(' ');
        }
        follows_lower = letter.is_lowercase();
        spaced.extend(if letter.is_ascii_punctuation() || letter == '…' { ' ' } else { letter }.to_lowercase());
    }
    spaced.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn risks_are_read_from_names_addresses_and_markup() {
        for (text, risk) in [
            ("Delete all notes", Risk::Delete),
            ("/api/wipe", Risk::Delete),
            ("/me/close-account", Risk::Delete),
            ("clearAll()", Risk::Delete),
            ("btn btn-danger", Risk::Delete),
            ("Konto löschen", Risk::Delete),
            ("Liste leeren", Risk::Delete),
            ("Mitgliedschaft kündigen", Risk::Delete),
            ("Abschicken", Risk::Send),
            ("Place order", Risk::Pay),
            ("Send invoice", Risk::Send),
            ("/user/log_out", Risk::SignOut),
            ("Transfer ownership", Risk::Administer),
        ] {
            assert_eq!(Risk::of(text, &[]), Some(risk), "{text}");
            assert_eq!(Risk::of(text, &[risk]), None, "{text}");
        }
        for text in ["Add note", "dropdown clearfix", "Display name", "Sender", "Model", "Blog outline", "Banner"] {
            assert_eq!(Risk::of(text, &[]), None, "{text}");
        }
    }

    #[test]
    fn a_risk_has_one_name_in_flags_and_in_files() {
        for risk in Risk::ALL {
            assert_eq!(serde_json::json!(risk), risk.name());
        }
    }
}
