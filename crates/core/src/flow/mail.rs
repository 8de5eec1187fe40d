//! The `mail` step: which message to wait for, and what to do with it.

use regex::Regex;

use super::texts::Texts;
use crate::flow::template::{MAIL_CODE, MAIL_LINK, Template};
use crate::input::{Key, Kind, Shape};

pub(super) const KEYS: Shape = &[
    Key::text("to", "The exact address, in To, Cc or Bcc.").required(),
    Key::text("subject", "A part of the subject.").checks(),
    Key::text("contains", "A text that the body must contain.").or(&["expected", "text"]).checks(),
    Key::new("follow", Kind::Texts, "The links to open: a purpose such as `reset`, a link's text, or `all`.").checks(),
    Key::text("code", "`true` reads a one-time code into `{mail.code}`. A regex gives its first group.").checks(),
];

/// A message that the flow's actions must have caused.
#[derive(Debug, Clone)]
pub struct Mail {
    /// The address of Mailpit.
    pub mailbox: Template,
    /// The address that the message goes to.
    pub to: Template,
    /// A text in its subject.
    pub subject: Option<Template>,
    /// A text in its body.
    pub contains: Option<Template>,
    /// The links to open, in order.
    pub follow: Vec<Template>,
    /// How to find its one-time code, if that is wanted.
    pub code: Option<CodeRule>,
}

/// How a one-time code is found.
#[derive(Debug, Clone)]
pub enum CodeRule {
    /// By its look and the words around it.
    Guess,
    /// As the first group of this pattern, or as its whole match.
    Pattern(Regex),
}

impl Mail {
    pub(super) fn read(texts: &Texts<'_>) -> Option<Self> {
        let (fields, scope) = (texts.fields, texts.scope);
        let wanted = "`true`, or a regular expression such as 'PIN: (\\d{4})'";
        let code = fields.parsed("code", wanted, |text| match text.to_lowercase().as_str() {
            "false" | "no" => Some(None),
            "true" | "yes" => Some(Some(CodeRule::Guess)),
            _ => Regex::new(text).ok().map(|pattern| Some(CodeRule::Pattern(pattern))),
        });
        let (to, subject, contains) = (texts.one("to"), texts.one("subject"), texts.one("contains"));
        let (follow, code) = (texts.many("follow"), code.flatten());
        let gives = [(MAIL_CODE, code.is_some()), (MAIL_LINK, !follow.is_empty())];
        scope.from_mail.borrow_mut().extend(gives.into_iter().filter_map(|(name, given)| given.then_some(name)));
        let Some(mailbox) = scope.mailpit_url.map(|node| scope.template(node)) else {
            let help =
                "write `mailpit_url: http://localhost:8025` in _config.yaml, and have the app send its mail there";
            return fields.problems.refuse(fields.span, "a `mail` step needs a Mailpit", help);
        };
        Some(Self { mailbox, to: to?, subject, contains, follow, code })
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::{NoIncludes, parse};
    use crate::input::Source;
    use crate::project::config::Config;

    fn problems(config: &str, flow: &str) -> Vec<String> {
        let config = Config::parse(&Source::new("_config.yaml", config)).value.unwrap();
        let parsed = parse("f", &Source::new("f.yaml", flow), &config, &NoIncludes);
        parsed.problems.into_iter().map(|problem| problem.message).collect()
    }

    #[test]
    fn a_code_is_known_only_after_the_step_that_reads_it() {
        let (mail, fill) =
            ("{action: mail, to: a@b.test, code: true}", "{action: fill, target: a, value: '{mail.code}'}");
        let config = "mailpit_url: localhost:8025";
        assert_eq!(problems(config, &format!("steps: [{mail}, {fill}]")), [""; 0]);
        assert_eq!(problems(config, &format!("steps: [{fill}, {mail}]")), ["`{mail.code}` has no value here"]);
        assert_eq!(problems("", &format!("steps: [{mail}]")), ["a `mail` step needs a Mailpit"]);
        assert_eq!(problems(config, "steps: [{action: mail, to: a, code: '(('}]"), ["`code` cannot be `((`"]);
    }

    #[test]
    fn only_a_mail_step_witnesses_a_captured_mail() {
        let effect = "effects: [{kind: network_request, value: email captured by Mailpit}]";
        let config = "mailpit_url: localhost:8025";
        assert_eq!(problems(config, &format!("steps: [{{action: mail, to: a}}]\n{effect}")), [""; 0]);
        assert!(problems(config, &format!("steps: [{{action: open, url: /}}]\n{effect}"))[0].contains("undecided"));
    }
}
