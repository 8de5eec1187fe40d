//! What a message's links are for, and which of them a flow means.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use url::Url;

use super::BARE_URL;
use crate::prelude::*;

const MAX_LINKS: usize = 200;
/// A part of an address that is this long, and no phrase, is taken for a token.
const TOKEN_CHARS: usize = 16;

/// What a link is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// It deletes, cancels or declines.
    Destructive,
    /// It ends a subscription.
    Unsubscribe,
    /// It sets a new password.
    Reset,
    /// It accepts an invitation.
    Invite,
    /// It confirms an address.
    Verify,
    /// It signs in.
    SignIn,
    /// It is a calendar entry.
    Calendar,
    /// Any other web page.
    General,
    /// It writes a mail.
    Mailto,
    /// It stays in the message, or is no web address.
    Anchor,
}

/// Each purpose with its name and its words. The first that fits wins, so that `/invite/decline` accepts nothing.
const PURPOSES: [(Purpose, &str, &str); 10] = [
    (Purpose::Destructive, "destructive-action", "destructive|delete|remove|cancel|decline|revoke|reject"),
    (Purpose::Unsubscribe, "unsubscribe", "unsubscribe|opt ?out|preferences"),
    (Purpose::Reset, "password-reset", "reset|recovery?|forgot|passwords?"),
    (Purpose::Invite, "invite-accept", "invites?|invited|invitations?|accept|join"),
    (Purpose::Verify, "email-verification", "verify|verification|confirm|confirmation|activate|activation"),
    (Purpose::SignIn, "sign-in", "sign ?in|log ?in|magic(?: ?link)?"),
    (Purpose::Calendar, "calendar-event", "calendar|ics|events?"),
    (Purpose::General, "general-link", "general"),
    (Purpose::Mailto, "mailto", "mailto"),
    (Purpose::Anchor, "anchor", "anchor"),
];

impl Purpose {
    /// The name in evidence and in `follow`.
    pub fn name(self) -> &'static str {
        PURPOSES.iter().find(|(purpose, ..)| *purpose == self).map_or("", |(_, name, _)| name)
    }

    /// Whether such a link acts for whoever holds it.
    fn is_key(self) -> bool {
        matches!(self, Self::Reset | Self::Invite | Self::Verify | Self::SignIn)
    }

    fn is_web(self) -> bool {
        !matches!(self, Self::Mailto | Self::Anchor)
    }

    /// The purpose that `written` names, by its name or by one of its words.
    fn named(written: &str) -> Option<Self> {
        let said = words(written);
        let is_it = |name: &str, signs: &str| words(name) == said || pattern(&format!("^(?:{signs})$")).is_match(&said);
        PURPOSES.iter().find(|(_, name, signs)| is_it(name, signs)).map(|(purpose, ..)| *purpose)
    }

    fn of(text: &str) -> Self {
        static SIGNS: LazyLock<Vec<(Purpose, Regex)>> = LazyLock::new(|| {
            let signs = PURPOSES[..7].iter().map(|(purpose, _, signs)| (*purpose, *signs));
            // A weak sign: sign-up links confirm an address as often as they invite.
            let signs = signs.chain([(Purpose::Invite, "sign ?up")]);
            signs.map(|(purpose, signs)| (purpose, pattern(&format!("(?:^| )(?:{signs})(?: |$)")))).collect()
        });
        let said = words(text);
        SIGNS.iter().find(|(_, signs)| signs.is_match(&said)).map_or(Self::General, |(purpose, _)| *purpose)
    }
}

/// `/resetPassword?x` is `reset password x`.
fn words(text: &str) -> String {
    let text = pattern!("([a-z]{2})([A-Z][a-z]{2})").replace_all(text, "$1 $2").to_lowercase();
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A link of a message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// Its address.
    pub url: String,
    /// What it says.
    pub text: String,
    /// What it is for.
    pub purpose: Purpose,
}

impl Link {
    fn new(url: String, text: String) -> Self {
        let purpose = match Url::parse(&url) {
            Ok(parsed) if matches!(parsed.scheme(), "http" | "https") => {
                let modes = parsed.query_pairs().filter(|(key, _)| ["type", "mode", "action"].contains(&&**key));
                let modes: String = modes.map(|(_, mode)| format!(" {mode}")).collect();
                let route = parsed.fragment().and_then(|fragment| fragment.split('?').next()).unwrap_or_default();
                let said = if text.contains("://") { "" } else { &text };
                // The address knows better than "Confirm" on a button, unless the button warns.
                match (Purpose::of(&format!("{} {route}{modes}", parsed.path())), Purpose::of(said)) {
                    (Purpose::General, by_text) | (_, by_text @ (Purpose::Destructive | Purpose::Unsubscribe)) => {
                        by_text
                    }
                    (by_address, _) => by_address,
                }
            }
            Ok(parsed) if parsed.scheme() == "mailto" => Purpose::Mailto,
            _ => Purpose::Anchor,
        };
        Self { url, text, purpose }
    }

    /// The parts of its address that look like tokens.
    fn tokens(&self) -> impl Iterator<Item = &str> {
        let is_token = |part: &&str| {
            let is_phrase = part.contains(['-', '_']) && part.split(['-', '_']).all(|word| word.len() < 12);
            let is_phrase = is_phrase && !part.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
            part.len() >= TOKEN_CHARS && !is_phrase
        };
        self.url.split(['/', '?', '&', '=', '#']).skip(3).filter(is_token)
    }

    /// The tokens that would let a reader of the evidence act as the recipient.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.tokens().filter(|_| !matches!(self.purpose, Purpose::General | Purpose::Calendar))
    }

    fn describe(&self) -> String {
        let shown = if self.text.is_empty() || self.text.contains("://") { &self.url } else { &self.text };
        format!("\"{shown}\" ({})", self.purpose.name())
    }
}

fn unescape(html: &str) -> String {
    let decode = |found: &Captures<'_>| {
        let number = |digits: &str, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
        let named = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", ' ')];
        let c = match found[1].strip_prefix('#') {
            Some(digits) => digits.strip_prefix(['x', 'X']).map_or_else(|| number(digits, 10), |hex| number(hex, 16)),
            None => named.iter().find(|(name, _)| *name == &found[1]).map(|(_, c)| *c),
        };
        c.map_or_else(|| found[0].to_owned(), String::from)
    };
    pattern!("&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-z]{2,4});").replace_all(html, decode).into_owned()
}

/// The links of `letter`, each address once: those of its HTML, and then those that stand in its text.
pub fn links(letter: &Letter) -> Vec<Link> {
    let tag = pattern!(r#"<img\s[^>]*?alt="([^"]*)"[^>]*>|<[^>]*>"#);
    let anchor = pattern!(r#"(?is)<a\s(?:[^>]*?\s)?href\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))[^>]*>(.*?)</a\s*>"#);
    let html = pattern!("(?s)<!--.*?-->").replace_all(&letter.html, "");
    let of_html = anchor.captures_iter(&html).map(|found| {
        let href = (1..=3).find_map(|group| found.get(group)).map_or("", |href| href.as_str());
        (unescape(href.trim()), normalize(&unescape(&tag.replace_all(&found[4], " $1 "))))
    });
    let of_text = BARE_URL.find_iter(&letter.text).map(|url| (url.as_str().to_owned(), String::new()));
    let mut links: Vec<Link> = Vec::new();
    for (url, text) in of_html.chain(of_text).take(MAX_LINKS) {
        match links.iter_mut().find(|earlier| earlier.url == url) {
            Some(earlier) if earlier.text.is_empty() || earlier.text.contains("://") && !text.is_empty() => {
                *earlier = Link::new(url, text);
            }
            Some(_) => {}
            None => links.push(Link::new(url, text)),
        }
    }
    // The one link with a token is what the message is about, even if its address and its text do not say.
    let topic = Purpose::of(&letter.subject);
    let has_token = |link: &Link| link.tokens().next().is_some();
    if topic.is_key() && !links.iter().any(|link| link.purpose == topic && has_token(link)) {
        let is_open = |link: &&mut Link| link.purpose == Purpose::General && has_token(link);
        if let [only] = links.iter_mut().filter(is_open).collect::<Vec<_>>().as_mut_slice() {
            only.purpose = topic;
        }
    }
    links
}

/// The links that one entry of `follow` means: a purpose, a link's text or a part of its address, or `all`.
///
/// `all` keeps to `origins` and to links that undo nothing, and ends on those that the message is about.
pub fn to_follow<'l>(links: &'l [Link], wanted: &str, origins: &[String]) -> Result<Vec<&'l Link>, Box<Finding>> {
    let those = |keep: &dyn Fn(&Link) -> bool| -> Vec<_> {
        links.iter().filter(|link| link.purpose.is_web() && keep(link)).collect()
    };
    let list = |links: &[&Link]| links.iter().take(8).map(|link| link.describe()).collect::<Vec<_>>().join(", ");
    let is_all = wanted.trim().eq_ignore_ascii_case("all");
    let (purpose, said) = (Purpose::named(wanted), normalize(wanted).to_lowercase());
    let ways: [&dyn Fn(&Link) -> bool; 4] = [
        &|link| link.text.to_lowercase() == said,
        &|link| Some(link.purpose) == purpose && link.tokens().next().is_some(),
        &|link| Some(link.purpose) == purpose,
        // A word such as "accept" must not find "Do not accept", which is another purpose's.
        &|link| (purpose.is_none() || !undoes(link)) && (mentions(&link.text, wanted) || link.url.contains(wanted)),
    ];
    let mut found = if is_all {
        those(&|link| !undoes(link) && address::origin(&link.url).is_some_and(|origin| origins.contains(&origin)))
    } else {
        ways.into_iter().map(those).find(|found| !found.is_empty()).unwrap_or_default()
    };
    found.sort_by_key(|link| (link.purpose.is_key(), link.tokens().next().is_some()));
    match found.len() {
        0 => {
            let all: Vec<_> = links.iter().collect();
            let has = if all.is_empty() { "it has no links".to_owned() } else { format!("it has {}", list(&all)) };
            let wanted = if is_all { "a link into the app".to_owned() } else { format!("a link for \"{wanted}\"") };
            Err(Box::new(Finding::new(Rule::CheckFailed, "the mail lacks a link").expected(wanted).actual(has)))
        }
        2.. if !is_all => {
            let finding = Finding::new(Rule::TargetAmbiguous, format!("several links of the mail match \"{wanted}\""));
            Err(Box::new(
                finding.actual(list(&found)).cause("`follow` also takes a link's text or a part of its address"),
            ))
        }
        _ => Ok(found),
    }
}

fn undoes(link: &Link) -> bool {
    matches!(link.purpose, Purpose::Destructive | Purpose::Unsubscribe)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::letter;
    use proptest::prelude::*;

    const TOKEN: &str = "9f8e7d6c5b4a39281706";

    fn followed(letter: &Letter, wanted: &str) -> Result<Vec<String>, Rule> {
        let links = links(letter);
        let found = to_follow(&links, wanted, &["http://app.test".into()]).map_err(|finding| finding.rule)?;
        Ok(found.iter().map(|link| link.url.replace("http://app.test", "").replace(TOKEN, "T")).collect())
    }

    #[test]
    fn links_are_known_by_their_address_and_their_text() {
        let cases = [
            ("/user/recover_account?code=1", "", "password-reset"),
            ("/auth/v1/verify?type=recovery", "Go", "password-reset"),
            ("/__/auth/action?mode=verifyEmail", "", "email-verification"),
            ("/#/reset-password?next=/delete", "Confirm", "password-reset"),
            ("/invite/7", "Open", "invite-accept"),
            ("/invite/7/decline", "No", "destructive-action"),
            ("/invite/7?a=0", "Decline", "destructive-action"),
            ("/ls/click?u=1", "Confirm your address", "email-verification"),
            ("/signup/confirm", "", "email-verification"),
            ("/email/opt-out", "", "unsubscribe"),
            ("/meeting.ics", "", "calendar-event"),
            ("/presets", "Joinery", "general-link"),
        ];
        for (path, text, purpose) in cases {
            assert_eq!(Link::new(format!("https://reset.test{path}"), text.into()).purpose.name(), purpose, "{path}");
        }
        let others = ["mailto:a@b.test", "#top", "javascript:reset()", "file:///reset"];
        assert!(others.iter().all(|url| !Link::new((*url).into(), "Reset".into()).purpose.is_web()));
    }

    #[test]
    fn follow_picks_one_link_or_says_why_not() {
        let html = format!(
            "<!-- <a href='http://app.test/old/reset'>Reset</a> -->
            <A data-href=x HREF=\"http://app.test/reset?a=1&amp;t={TOKEN}\"><b>Choose</b>&nbsp;one</A>
            <a href='http://app.test/help/password'>Help</a> <a href=http://app.test/faq><img alt=\"More help\"></a>
            <a href='http://app.test/unsubscribe'>Stop</a> <a href='https://social.test/app'>News</a>"
        );
        let mail = letter("Hello", &format!("Choose one ( http://app.test/reset?a=1&t={TOKEN} )"), &html);
        for wanted in ["reset", "password-reset", "choose one", "/reset"] {
            assert_eq!(followed(&mail, wanted).unwrap(), ["/reset?a=1&t=T"]);
        }
        assert_eq!(followed(&mail, "Help").unwrap(), ["/help/password"]);
        assert_eq!(followed(&mail, "all").unwrap(), ["/faq", "/help/password", "/reset?a=1&t=T"]);
        assert_eq!(followed(&mail, "hel"), Err(Rule::TargetAmbiguous));
        assert_eq!(followed(&mail, "invite"), Err(Rule::CheckFailed));
    }

    #[test]
    fn the_subject_names_the_one_link_with_a_token() {
        let mail = letter("Confirm your address", &format!("Go to http://app.test/t/{TOKEN}.\nhttp://app.test/"), "");
        assert_eq!(followed(&mail, "verify").unwrap(), ["/t/T"]);
        assert_eq!(links(&mail)[0].secrets().collect::<Vec<_>>(), [TOKEN]);
        let named = letter(&mail.subject, &format!("{} http://app.test/verify/{TOKEN}", mail.text), "");
        assert_eq!(followed(&named, "verify").unwrap(), ["/verify/T"]);
    }

    #[test]
    fn a_purpose_finds_no_link_that_undoes_it() {
        let mail = letter("Hello", "", "<a href='http://app.test/invite/7/decline'>Do not accept</a>");
        assert_eq!(followed(&mail, "accept"), Err(Rule::CheckFailed));
        assert_eq!(followed(&mail, "do not").unwrap(), ["/invite/7/decline"]);
    }

    #[test]
    fn an_address_that_comes_twice_goes_by_its_first_words() {
        let url = "http://app.test/c/1";
        for (first, second, wanted) in
            [("", "Delete", "Delete"), (url, "Delete", "Delete"), ("Delete", "Open", "Delete"), (url, "", url)]
        {
            let html = format!("<a href='{url}'>{first}</a><a href='{url}'>{second}</a>");
            assert_eq!(links(&letter("", "", &html)), [Link::new(url.into(), wanted.into())]);
        }
    }

    #[test]
    fn a_long_part_is_a_secret_unless_it_is_a_phrase() {
        for (part, is_secret) in [
            ("abcdefghijklmnop", true),
            ("abcdefghijklmno", false),
            ("choose-a-new-passphrase", false),
            ("abcdefghijkl-mnop", true),
            ("abcdefgh-ijklmno7", true),
            ("abcdefgh_ijklmnoP", true),
        ] {
            let link = Link::new(format!("http://app.test/reset/{part}"), String::new());
            assert_eq!(link.secrets().eq([part]), is_secret, "{part}");
        }
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn all_follows_nothing_that_undoes_or_leaves(parts in prop::collection::vec("(app|ads)\\.test/(delete|reset|é|opt-out|&#x;)[/?é]{0,2}", 0..6)) {
            let html: String = parts.iter().map(|part| format!("<a href='http://{part}'>é</a>")).collect();
            let mail = letter("Reset", &html, &html);
            for url in followed(&mail, "all").unwrap_or_default() {
                prop_assert!(url.starts_with('/') && !url.contains("delete") && !url.contains("opt-out"));
            }
        }
    }
}
