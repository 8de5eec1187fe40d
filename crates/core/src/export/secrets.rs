//! The secrets that are written out in a flow or its config, and the variables that stand for them in a spec.

use crate::flow::template::{Part, Template};
use crate::flow::{Action, DataSource, Flow};
use crate::input::fold;
use crate::redact::{MIN_SECRET_CHARS, Redactor};

use super::SpecOptions;

const PASSWORD_WORDS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "passwort",
    "kennwort",
    "motdepasse",
    "contraseña",
    "pwd",
    "secret",
    "token",
    "apikey",
];

/// A stretch of a text.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Stretch<'t> {
    Open(&'t str),
    /// The name of the variable that holds it.
    Withheld(String),
}

pub(super) struct Withheld {
    redactor: Redactor,
    /// Each secret, with its variable.
    known: Vec<(String, String)>,
    /// The templates that are a secret as a whole, however short.
    whole: Vec<Template>,
    flow: String,
}

impl Withheld {
    pub fn of(flow: &Flow, options: &SpecOptions) -> Self {
        let mut withheld =
            Self { redactor: options.secrets.clone(), known: Vec::new(), whole: Vec::new(), flow: flow.id.clone() };
        for (key, secret) in options.config.secrets.iter().filter(|(_, secret)| secret.is_constant()) {
            withheld.learn(&secret.unbound(), key);
        }
        for (what, secret) in options.config.state.secrets().into_iter().filter(|(_, secret)| secret.is_constant()) {
            withheld.learn(&secret.unbound(), what);
        }
        let login = options.login.iter().filter(|_| flow.requires_auth || flow.users().next().is_some());
        for flow in login.chain(options.user_logins.iter().map(|(_, login)| login)).chain([flow]) {
            let of_state = flow.state.secrets().into_iter().map(|(what, template)| (template, what));
            for (template, what) in flow.steps.iter().flat_map(|step| written_secrets(&step.action)).chain(of_state) {
                let name = format!("{}_{what}", flow.id);
                if template.is_constant() {
                    withheld.learn(&template.unbound(), &name);
                    withheld.whole.push(template.clone());
                } else if what == "password" {
                    // The fixed part of `hunter2-{session_id}` is as good as the whole.
                    for part in template.parts() {
                        if let Part::Literal(text) | Part::Value(text) = part {
                            withheld.learn(text, &name);
                        }
                    }
                }
            }
        }
        withheld
    }

    fn learn(&mut self, secret: &str, name: &str) -> String {
        if let Some((_, variable)) = self.known.iter().find(|(known, _)| known == secret) {
            return variable.clone();
        }
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = format!("UIPROOF_{}", words.collect::<Vec<_>>().join("_").to_ascii_uppercase());
        let mut variable = stem.clone();
        for number in 2.. {
            if self.known.iter().all(|(_, taken)| *taken != variable) {
                break;
            }
            variable = format!("{stem}_{number}");
        }
        self.redactor.add(secret, &format!("${{{variable}}}"));
        self.known.push((secret.to_owned(), variable.clone()));
        variable
    }

    /// The variable for `template`, if all of it is a secret that is too short to be found in other texts.
    pub fn as_whole(&self, template: &Template) -> Option<String> {
        let text = template.unbound();
        let is_short = !text.is_empty() && text.trim().chars().count() < MIN_SECRET_CHARS;
        let is_secret = self.whole.contains(template) || matches!(template.parts(), [Part::Value(_)]);
        let known = self.known.iter().find(|(secret, _)| is_short && is_secret && *secret == text);
        known.map(|(_, variable)| variable.clone())
    }

    /// Cuts `text` at its secrets. An encoded form of a secret gets a variable of its own.
    pub fn split<'t>(&mut self, mut text: &'t str) -> Vec<Stretch<'t>> {
        let (found, mut stretches) = (self.redactor.found_in(text), Vec::new());
        let first = |text: &str| {
            let places = found.iter().filter_map(|secret| Some((text.find(secret)?, *secret)));
            places.min_by_key(|(at, secret)| (*at, std::cmp::Reverse(secret.len())))
        };
        while let Some((at, secret)) = first(text) {
            let variable = self.learn(secret, &format!("{}_secret", self.flow));
            stretches.extend([Stretch::Open(&text[..at]), Stretch::Withheld(variable)]);
            text = &text[at + secret.len()..];
        }
        stretches.push(Stretch::Open(text));
        stretches.retain(|stretch| *stretch != Stretch::Open(""));
        stretches
    }

    /// `text` for a title or a comment.
    pub fn redact(&self, text: &str) -> String {
        self.redactor.redact(text)
    }
}

/// The values of `action` that are secrets by their place, each with what it is.
fn written_secrets(action: &Action) -> Vec<(&Template, &'static str)> {
    let names_secret = |name: &str| {
        let is_short_name = |word: &str| ["pin", "pw", "pass", "cvv", "cvc"].contains(&word.to_lowercase().as_str());
        let folded = fold(name);
        PASSWORD_WORDS.iter().any(|word| folded.contains(word))
            || name.split(|c: char| !c.is_alphanumeric()).any(is_short_name)
    };
    match (action, action.properties().typed.zip(action.target())) {
        (_, Some((value, target))) if names_secret(&target.name.unbound()) => vec![(value, "password")],
        (Action::ReadBack(read_back), _) => match &read_back.source {
            DataSource::Http { headers, .. } => {
                let is_credential =
                    |name: &str| names_secret(name) || ["authorization", "cookie"].contains(&fold(name).as_str());
                headers.iter().filter(|(name, _)| is_credential(name)).map(|(_, value)| (value, "header")).collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
