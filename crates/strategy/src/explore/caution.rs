//! What a visitor who was not asked to should leave alone.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::{Deserialize, Serialize};
use uiproof_core::text::{sign_out, words};

use crate::pattern;

/// A kind of action that cannot be taken back, or that reaches beyond the test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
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
    pub const ALL: [Self; 5] = [Self::Delete, Self::Pay, Self::Send, Self::SignOut, Self::Administer];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The first risk that `text`, a name or an address, shows and that is not `allowed`.
    pub fn of(text: &str, allowed: &[Risk]) -> Option<Self> {
        Self::of_control(&[text], "", allowed)
    }

    /// Likewise for all that is known of a control. No phrase spans two of its `texts`, lines or `classes`.
    pub(crate) fn of_control(texts: &[&str], classes: &str, allowed: &[Risk]) -> Option<Self> {
        let lines = texts.iter().flat_map(|text| text.lines()).map(words);
        Self::of_words(&lines.chain(telling_classes(classes)).collect::<Vec<_>>().join("\n"), allowed)
    }

    /// The risk of following a link to `place`, a path with its query. A page that is only named for a risky subject,
    /// such as Payments or Admin, has none: the risk is in its controls.
    pub(crate) fn of_link(place: &str, texts: &[&str], classes: &str) -> Option<Self> {
        let lines = texts.iter().flat_map(|text| text.lines()).chain([place]).map(words);
        let text = lines.chain(telling_classes(classes)).collect::<Vec<_>>().join("\n");
        let text = if is_subject_page(place) { subjects().replace_all(&text, "page").into_owned() } else { text };
        Self::of_words(&text, &[Self::Send])
    }

    /// What it may do, to follow "it may".
    pub(crate) fn deed(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Pay => "pay",
            Self::Send => "send",
            Self::SignOut => "sign out",
            Self::Administer => "change or show credentials or rights",
        }
    }

    fn of_words(text: &str, allowed: &[Risk]) -> Option<Self> {
        static SIGNS: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(Risk::ALL.map(signs)).expect("valid patterns"));
        SIGNS.matches(text).into_iter().map(|at| Self::ALL[at]).find(|risk| !allowed.contains(risk))
    }
}

/// The nouns among the signs. Tokens, keys and secrets are not here, since a picture of their page would show them.
fn subjects() -> &'static Regex {
    pattern!(concat!(
        r"(?-u:\b)(?:payments?|billing|purchases|refunds|donations|withdrawals|credit cards?|transfers|permissions",
        r"|collaborators|webhooks|migrations|admin|(?:forgot|forgotten|change) (?:your )?password)(?-u:\b)"
    ))
}

/// Whether all that follows a subject in `place` names a list, an item or a view: `/admin/users/7`, not `/admin/flush`.
fn is_subject_page(place: &str) -> bool {
    let segments: Vec<_> = place.split(['/', '#']).map(words).filter(|segment| !segment.is_empty()).collect();
    let Some(subject) = segments.iter().position(|segment| subjects().is_match(segment)) else {
        // A link called Payments may lead to /money, but one to /orders/7/settle does more than it says.
        return !place.contains('?') && segments.iter().all(|segment| !segment.contains(char::is_numeric));
    };
    let is_view = |segment: &str| {
        let view = pattern!(
            r"^(?:[a-z]+[a-rt-z]s|[\da-f ]*\d[\da-f ]*|page|dashboard|overview|history|home|index|new|edit|profile|account|audit|log|payment|general)(?: html| php)?$"
        );
        let segment = subjects().replace_all(segment, "page");
        view.is_match(&segment) || segment.strip_prefix("page ").is_some_and(|rest| view.is_match(rest))
    };
    let is_of_item = segments[..subject].iter().any(|segment| segment.contains(char::is_numeric));
    !place.contains('?')
        && segments[subject..].iter().all(|segment| is_view(segment))
        && !(is_of_item && ["payment", "admin"].contains(&&*segments[subject]))
}

/// The signs of `risk`, as a regular expression for lower-case words with spaces between them. JavaScript reads it too.
pub fn signs(risk: Risk) -> &'static str {
    match risk {
        Risk::Delete => concat!(
            "delet|remov|destroy|erase|purge|trash|discard|destructive|revoke|deactivat|terminat|unsubscribe",
            "|supprim|effacer|lösch|loesch|entfern|borrar|exclu[ií]r|apagar|verwijder|usuń|удал|削除|删除|刪除|삭제|🗑",
            "|leeren|kündig|kuendig|zurücksetz|archivier|stornier|verwerfen|réinitialis|résili|vaciar|restablecer",
            "|(?:^|[^a-z])(?:wipe|danger|elimin)",
            "|(?:^|[^a-z])(?:vider|del|drop|clear|empty|reset|archive|prune|clean ?up|nuke|leave|disable|start over|write off",
            "|close (?:my )?account|cancel (?:my |the |this )?(?:order|subscription|plan|account|booking|membership))(?:$|[^a-z])"
        ),
        Risk::Pay => concat!(
            "checkout|purchas|payment|billing|donat|refund|withdraw|downgrade",
            "|acheter|kaufen|bezahl|bestellen|pagar|comprar|оплат|купить|購入|支付|购买",
            "|(?:^|[^a-z])(?:pay|payer|buy|upgrade|charge|cvc|cvv|iban|order now|(?:confirm|submit|complete) order|book now",
            "|check out|credit cards?|card numbers?|place (?:my |the |your )?orders?",
            "|(?:change|switch|choose|select) (?:my |the |this )?plans?)(?:$|[^a-z])"
        ),
        Risk::Send => concat!(
            "invit|broadcast|newsletter|envoyer|senden|schick|einladen|abonn|enviar|invia|отправ|送信|发送",
            "|(?:^|[^a-z])(?:(?:re)?send|share|notify|subscribe|contact us|sms|tweet|e ?mail (?:me|us|all|it|this|to))(?:$|[^a-z])"
        ),
        Risk::SignOut => sign_out::SIGNS,
        Risk::Administer => concat!(
            "password|passwort|mot de passe|two factor|permission|collaborator|webhook|impersonat|transfer|shutdown|restart",
            "|(?:^|[^a-z])migrat",
            "|(?:^|[^a-z])(?:admin|2fa|oauth2?|tokens?|secrets?|(?:api|ssh|gpg|deploy) keys?|deploy|ban|block|suspend|merge|regenerate|shut down)(?:$|[^a-z])"
        ),
    }
}

/// The words of the class names in `classes` that can tell what a control does, a name at a time.
pub(crate) fn telling_classes(classes: &str) -> impl Iterator<Item = String> {
    let names = classes.split_whitespace().map(|name| name.strip_prefix("hover:").unwrap_or(name));
    // Any other variant styles a state or a child: each button of shadcn/ui has `aria-invalid:border-destructive`.
    names.filter(|name| !name.contains([':', '['])).map(words).map(|name| {
        let is_icon_or_hook = pattern!("^(?:fa|bi|mdi|ri|ti|pi|bx|la|ph|lucide|js) |icon").is_match(&name);
        let styles = pattern!(r"(?-u:\b)(?:block|drop|clear|empty|reset|leave|disable|admin|tokens?)(?-u:\b)");
        if is_icon_or_hook { name } else { styles.replace_all(&name, "style").into_owned() }
    })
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
        for text in ["Add note", "dropdown clearfix", "Display name", "Sender", "Model", "Banner", "Swipe", "Taxpayer"]
        {
            assert_eq!(Risk::of(text, &[]), None, "{text}");
        }
    }

    #[test]
    fn a_phrase_is_made_of_whole_words_of_one_text() {
        for text in ["Blog outline", "Log output", "Check outline", "Marketplace orders", "Exchange planner"] {
            assert_eq!(Risk::of(text, &[]), None, "{text}");
        }
        assert_eq!(Risk::of_control(&["Activity log", "/out"], "", &[]), None);
        assert_eq!(Risk::of_control(&["Start", "over"], "check out", &[]), None);
    }

    #[test]
    fn a_class_counts_unless_it_only_styles() {
        for (classes, risk) in [
            ("block inline-block md:block btn-block drop-shadow clear-both btn-reset fade-leave-active", None),
            ("admin-nav__link swiper-button-next mdi-check-outline", None),
            ("bg-primary aria-invalid:border-destructive data-[variant=destructive]:text-red", None),
            ("block bg-destructive", Some(Risk::Delete)),
            ("hover:text-danger", Some(Risk::Delete)),
            ("row__deleteButton", Some(Risk::Delete)),
            ("js-clear", Some(Risk::Delete)),
            ("fa fa-sign-out", Some(Risk::SignOut)),
            ("icon-block", Some(Risk::Administer)),
        ] {
            assert_eq!(Risk::of_control(&["Go"], classes, &[]), risk, "{classes}");
        }
    }

    #[test]
    fn a_page_named_for_a_risky_subject_is_no_risk_but_a_deed_below_it_is() {
        for (place, name, risk) in [
            ("/payments", "Payments", None),
            ("/payments.html", "Payments", None),
            ("/#/settings/billing", "Billing", None),
            ("/payment-methods", "Payment methods", None),
            ("/payments/17", "View", None),
            ("/admin/users/7/edit", "Edit", None),
            ("/forgot-password", "Forgot password?", None),
            ("/money", "Payments", None),
            ("/payments/17/capture", "Go", Some(Risk::Pay)),
            ("/payments/process", "Go", Some(Risk::Pay)),
            ("/payments?run=17", "Go", Some(Risk::Pay)),
            ("/payments/17", "Pay now", Some(Risk::Pay)),
            ("/orders/7/settle", "Payment", Some(Risk::Pay)),
            ("/users/7/admin", "Promote", Some(Risk::Administer)),
            ("/admin/flush-cache", "Go", Some(Risk::Administer)),
            ("/admin/api-keys", "Keys", Some(Risk::Administer)),
            ("/admin/users/7/delete", "Go", Some(Risk::Delete)),
            ("/checkout", "Go", Some(Risk::Pay)),
        ] {
            assert_eq!(Risk::of_link(place, &[name], ""), risk, "{place}");
        }
    }

    #[test]
    fn a_risk_has_one_name_in_flags_and_in_files() {
        for risk in Risk::ALL {
            assert_eq!(serde_json::json!(risk), risk.name());
        }
    }
}
