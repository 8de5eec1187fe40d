//! `expected_user_effects`: what a flow's actions must cause, in prose or in keys.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::texts::Texts;
use crate::flow::template::{Bindings, Template};
use crate::input::{Diagnostic, Key, Kind, Shape, Span};
use crate::text::quoting::Dialect;

const KINDS: &[&str] = &["network_request", "dom_state_change", "url_change", "console_sentinel"];

pub(super) const KEYS: Shape = &[
    Key::new("kind", Kind::Choice(KINDS), "The kind of effect.").required(),
    Key::text("value", "The effect in words, in place of the keys below.").checks(),
    Key::text("method", "The request's method.").checks(),
    Key::text("url", "The request's address, or the page's new one. It may contain `*`.").or(&["path"]).checks(),
    Key::text("status", "The request's status, such as 201 or 2xx.").checks(),
    Key::text("text", "The text on the page or in the console.").checks(),
    Key::text("selector", "The element that changes.").or(&["in"]).checks(),
    Key::new("change", Kind::Choice(&["appears", "disappears", "changes"]), "What happens to it.").checks(),
    Key::text("description", "A comment."),
];

/// Something that a flow's actions must cause.
#[derive(Debug, Clone)]
pub struct Effect {
    kind: &'static str,
    form: Form,
    span: Span,
}

#[derive(Debug, Clone)]
enum Form {
    Prose(Template),
    Keys(Box<Keys>),
}

#[derive(Debug, Clone)]
struct Keys {
    method: Option<String>,
    url: Option<Template>,
    status: Option<StatusPattern>,
    text: Option<Template>,
    selector: Option<Template>,
    change: DomChange,
}

/// An effect with its variables filled in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EffectKind {
    /// A request was sent and answered.
    Request {
        /// In upper case; any if `None`.
        method: Option<String>,
        /// A path or an address.
        url: String,
        /// Any status below 400 if `None`.
        status: Option<StatusPattern>,
    },
    /// A text, an element, or a text in an element, changed.
    Dom {
        /// The text.
        text: Option<String>,
        /// The element.
        selector: Option<String>,
        /// What happened to it.
        change: DomChange,
    },
    /// The page ended on this path or address.
    Url(String),
    /// The page logged this text.
    Console(String),
}

/// What happens to a text or an element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DomChange {
    /// It becomes visible, or one more does.
    Appears,
    /// It was visible, and no longer is.
    Disappears,
    /// Its visible text becomes another.
    Changes,
}

/// A status such as `201`, or a class such as `2xx`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatusPattern(String);

impl StatusPattern {
    /// Reads `201` or `2xx`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let valid =
            matches!(text.as_bytes(), [b'1'..=b'5', b'x', b'x'] | [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9' | b'x']);
        valid.then_some(Self(text))
    }

    /// Whether `status` is one of these.
    pub fn matches(&self, status: u16) -> bool {
        (100..1000).contains(&status)
            && self.0.chars().zip(status.to_string().chars()).all(|(p, digit)| p == 'x' || p == digit)
    }
}

impl fmt::Display for StatusPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Effect {
    pub(super) fn read(texts: &Texts<'_>) -> Option<Self> {
        let fields = texts.fields;
        let kind = fields.choice("kind")?;
        let (needs, may_have): (&str, &[&str]) = match kind {
            "network_request" => ("`url`", &["method", "url", "status"]),
            "dom_state_change" => ("`text` or `selector`", &["text", "selector", "change"]),
            "url_change" => ("`url`", &["url"]),
            _ => ("`text`", &["text"]),
        };
        let prose = texts.one("value");
        let is_stray = |key: &&Key| {
            key.checks && fields.raw(key.name).is_some() && (prose.is_some() || !may_have.contains(&key.name))
        };
        if let Some(stray) = KEYS[2..].iter().find(is_stray) {
            let help = format!("give either `value`, or keys from: {}", may_have.join(", "));
            return fields.problems.refuse(
                fields.span,
                format!("`{}` would be ignored in this effect", stray.name),
                help,
            );
        }
        let span = prose.as_ref().map_or(fields.span, Template::span).clone();
        let form = prose.map(Form::Prose).unwrap_or_else(|| {
            Form::Keys(Box::new(Keys {
                method: fields.text("method").map(|method| method.to_uppercase()),
                url: texts.one("url"),
                status: fields.parsed("status", "a status such as 201 or 2xx", StatusPattern::parse),
                text: texts.one("text"),
                selector: texts.one("selector"),
                change: fields.choice("change").and_then(dom_change).unwrap_or(DomChange::Appears),
            }))
        });
        let effect = Self { kind, form, span };
        match (&effect.form, effect.resolve(&Bindings::default())) {
            (_, Some(_)) => {}
            (Form::Prose(_), None) => {
                let warning = Diagnostic::warning("this effect cannot be read, so the flow will end undecided");
                fields.problems.report(&effect.span, warning.help(effect.example()));
            }
            (Form::Keys(_), None) => {
                return fields.problems.refuse(
                    &effect.span,
                    format!("a `{kind}` effect needs `value`, or {needs}"),
                    effect.example(),
                );
            }
        }
        Some(effect)
    }

    /// Where it was written.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// How an effect of this kind is written.
    pub fn example(&self) -> String {
        let prose = match self.kind {
            "network_request" => "POST /api/orders returned 2xx",
            "dom_state_change" => "'Order saved' appears in #status",
            "url_change" => "URL matches /orders/*",
            _ => "'checkout-done' is logged",
        };
        format!("write it as in: {prose}")
    }

    /// What must happen, or `None` for prose that cannot be read. Such an effect is never assumed.
    pub fn resolve(&self, bindings: &Bindings) -> Option<EffectKind> {
        let keys = match &self.form {
            Form::Prose(prose) => return from_prose(self.kind, prose.render(bindings).trim()),
            Form::Keys(keys) => keys,
        };
        let render = |text: &Option<Template>| text.as_ref().map(|text| text.render(bindings));
        match self.kind {
            "network_request" => Some(EffectKind::Request {
                method: keys.method.clone(),
                url: render(&keys.url)?,
                status: keys.status.clone(),
            }),
            "dom_state_change" => dom(
                render(&keys.text),
                keys.selector.as_ref().map(|s| s.render_as(Dialect::Selector, bindings)),
                keys.change,
            ),
            "url_change" => render(&keys.url).map(EffectKind::Url),
            _ => render(&keys.text).map(EffectKind::Console),
        }
    }
}

fn dom(text: Option<String>, selector: Option<String>, change: DomChange) -> Option<EffectKind> {
    let complete = if change == DomChange::Changes {
        selector.is_some() && text.is_none()
    } else {
        text.is_some() || selector.is_some()
    };
    complete.then_some(EffectKind::Dom { text, selector, change })
}

fn dom_change(verb: &str) -> Option<DomChange> {
    match verb.to_lowercase().rsplit(' ').next()? {
        "appears" | "appear" | "shown" | "shows" | "visible" | "displayed" | "added" => Some(DomChange::Appears),
        "disappears" | "disappear" | "removed" | "hidden" | "gone" => Some(DomChange::Disappears),
        "changes" | "updates" => Some(DomChange::Changes),
        _ => None,
    }
}

/// Each form must match the whole text, so that a "not" or an "and" never goes unread.
fn from_prose(kind: &str, prose: &str) -> Option<EffectKind> {
    const URL: &str = r#"['"`]?(?<url>(?:/|https?://|\{base_url\})[^\s'"`]*?)['"`]?"#;
    const QUOTED: &str = r#"['"‘“`](?<text>.+)['"’”`]"#;
    const SELECTOR: &str = r"(?<selector>(?:[#.\[]\S.*?|[a-z][a-z0-9-]*(?:[#.\[:]\S.*?)?))";
    const NOUN: &str =
        r"(?:(?:the|a|an|new) )*(?:(?:file|text|message|row|item|note|toast|label|heading|element|entry|title|name) )?";
    fn whole(pattern: &str) -> Regex {
        Regex::new(&format!(r"(?i)^(?:{pattern})\.?$")).expect("a valid pattern")
    }
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        let answered = r"(?:returned|returns|responded|responds|answered|answers|gave|->|→|=>)? ?(?:with )?(?:a )?(?:status |HTTP )?";
        let method = "(?<method>GET|HEAD|POST|PUT|PATCH|DELETE)";
        whole(&format!(
            r"(?:an? )?(?:{method} (?:request )?(?:to )?)?{URL}(?: (?:was|is) (?:called|sent))?(?: (?:and )?{answered}(?<status>[1-5][0-9x]{{2}})(?: OK)?)?"
        ))
    });
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let verb = "matches|is|equals|becomes|changes to|changed to|lands? (?:on|at)|landed (?:on|at)|navigates to|redirects to|redirected to";
        whole(&format!(r"(?:(?:the )?(?:[a-z-]+ )?(?:URL|page|user|route) )?(?:(?:{verb}) )?{URL}"))
    });
    static DOM: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let verb = "(?<verb>(?:dis)?appears?|changes|updates|shows|(?:is|becomes) (?:shown|visible|displayed|added|removed|hidden|gone))";
        [
            whole(&format!(
                "{NOUN}{QUOTED} {verb}(?: (?:on|in|from) the (?:page|screen)| (?:in|inside|from|to|on) {SELECTOR})?"
            )),
            whole(&format!("{NOUN}{SELECTOR} (?:shows|contains|displays|reads|changes to) {QUOTED}")),
            whole(&format!("{NOUN}{SELECTOR} {verb}")),
        ]
    });
    static LOGGED: LazyLock<Regex> = LazyLock::new(|| {
        whole(&format!(
            "(?:(?:the )?console (?:logs|shows|prints) |(?:the )?sentinel )?{QUOTED}(?: (?:is |was )?logged)?(?: (?:to|in) the console)?"
        ))
    });
    let group = |found: &regex::Captures<'_>, name| found.name(name).map(|part| part.as_str().to_owned());
    match kind {
        "network_request" => {
            let found = REQUEST.captures(prose)?;
            let status = match group(&found, "status") {
                Some(status) => Some(StatusPattern::parse(&status)?),
                None => None,
            };
            Some(EffectKind::Request {
                method: group(&found, "method").map(|m| m.to_uppercase()),
                url: group(&found, "url")?,
                status,
            })
        }
        "url_change" => group(&ADDRESS.captures(prose)?, "url").map(EffectKind::Url),
        "dom_state_change" => {
            let found = DOM.iter().find_map(|form| form.captures(prose))?;
            let selector = group(&found, "selector");
            let is_sentence = |selector: &String| {
                selector.split(' ').any(|word| ["and", "not", "never", "but", "or", "is"].contains(&word))
            };
            // A bare word such as "toast" is prose more often than it is a tag.
            let is_bare_word = |selector: &String| {
                selector.chars().all(char::is_alphabetic)
                    && !["main", "table", "tbody", "nav", "header", "footer", "dialog", "form", "ul", "ol", "body"]
                        .contains(&selector.as_str())
            };
            if selector.iter().any(|selector| is_sentence(selector) || is_bare_word(selector)) {
                return None;
            }
            dom(
                group(&found, "text"),
                selector,
                group(&found, "verb").map_or(Some(DomChange::Appears), |verb| dom_change(&verb))?,
            )
        }
        _ => match LOGGED.captures(prose) {
            Some(found) => group(&found, "text").map(EffectKind::Console),
            // An unquoted value is the sentinel itself, which can only be witnessed to the letter.
            None => Some(EffectKind::Console(prose.trim_end_matches(" logged").trim_end_matches(" is").to_owned())),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn prose_forms() {
        let cases = [
            ("network_request", "POST /api/files/upload returned 2xx"),
            ("network_request", "a DELETE request to /api/notes/* returns 204."),
            ("network_request", "/api/ping was called"),
            ("network_request", "POST /api/orders is never sent"),
            ("network_request", "the order reaches the server"),
            ("dom_state_change", "file 'invoice-2024.pdf' appears in #uploaded-files-list"),
            ("dom_state_change", "'Ada's order' disappears from ul.orders > li"),
            ("dom_state_change", "\"Saved\" is shown"),
            ("dom_state_change", ".spinner disappears"),
            ("dom_state_change", "#total changes"),
            ("dom_state_change", "#total shows '42'"),
            ("dom_state_change", "'Saved' appears in #out and the form closes"),
            ("dom_state_change", "no 'Error' appears"),
            ("dom_state_change", "toast appears"),
            ("dom_state_change", "the page feels finished"),
            ("url_change", "post-signup URL matches /dashboard"),
            ("url_change", "/orders/*"),
            ("url_change", "URL is not /login"),
            ("console_sentinel", "'done: 3' is logged"),
            ("console_sentinel", "CHECKOUT_DONE"),
        ];
        insta::assert_snapshot!(
            cases.map(|(kind, prose)| format!("{prose}\n    {:?}", from_prose(kind, prose))).join("\n")
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_quoted_text_is_read_to_the_letter(text in "[a-z0-9é.#/ ]{1,20}", id in "[a-z]{1,8}") {
            let read = from_prose("dom_state_change", &format!("'{text}' appears in #{id}"));
            prop_assert_eq!(read, dom(Some(text), Some(format!("#{id}")), DomChange::Appears));
        }

        #[test]
        fn a_class_matches_its_statuses_alone(class in 1..=5u16, status in 0..1200u16) {
            prop_assert_eq!(StatusPattern::parse(&format!("{class}xx")).unwrap().matches(status), status / 100 == class);
        }
    }
}
