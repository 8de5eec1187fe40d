//! The secrets of one command. All that it shows or stores passes through them.

use uiproof_core::flow::template::Template;
use uiproof_core::flow::{Properties, StartState};
use uiproof_core::input::Span;
use uiproof_core::redact::{MIN_SECRET_CHARS, Redactor};
use uiproof_core::text::mentions;

use crate::prelude::*;
use crate::project::Manifest;
use crate::{Error, Project};

/// The label of what is typed into a password field.
pub(crate) const PASSWORD: &str = "[password]";

/// A redactor that grows while flows run. Its clones share what they learn.
#[derive(Default, Clone)]
pub(crate) struct Secrets(Arc<Mutex<Arc<Redactor>>>);

impl Secrets {
    /// Those of the config, the login and all `manifests`, for a command that runs no flow itself.
    ///
    /// Problems with them are told by the flows that they stop.
    pub fn of_suite(project: &Project, manifests: &[Manifest], bindings: &mut Bindings) -> Self {
        let (secrets, login) = (Self::default(), project.login_flow().and_then(|login| login.value));
        secrets.learn_config(&project.config, bindings);
        super::variables::learn_password(project, &secrets);
        for flow in manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref()).chain(&login) {
            secrets.learn_flow(flow, bindings);
        }
        secrets
    }

    pub fn add(&self, secret: &str, label: &str) -> bool {
        uiproof_probe::mask_in_log(secret, label);
        Arc::make_mut(&mut locked(&self.0)).add(secret, label)
    }

    /// The secrets known so far.
    pub fn redactor(&self) -> Arc<Redactor> {
        Arc::clone(&locked(&self.0))
    }

    pub fn redact(&self, text: &str) -> String {
        self.redactor().redact(text)
    }

    pub fn publish(&self, mut problem: Diagnostic) -> Diagnostic {
        let redactor = self.redactor();
        let excerpt = problem.location.as_mut().map(|location| &mut location.excerpt);
        [&mut problem.message]
            .into_iter()
            .chain(&mut problem.help)
            .chain(excerpt)
            .for_each(|text| redactor.clean(text));
        problem
    }

    pub fn publish_error(&self, error: Error) -> Error {
        match error {
            Error::Input(problems) => Error::Input(problems.into_iter().map(|problem| self.publish(problem)).collect()),
            Error::Infrastructure(why) => Error::Infrastructure(self.redact(&why)),
            other => other,
        }
    }

    /// Takes in the credentials, and the variables that the config names. Gives the warnings about them.
    pub fn learn_config(&self, config: &Config, bindings: &mut Bindings) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for template in config.secrets.iter().map(|(_, secret)| secret).chain(&config.base_url) {
            // One that is unset is reported by the flows that need it.
            warnings.extend(
                template
                    .env_names()
                    .filter_map(|name| self.bind(name, template.span(), bindings))
                    .filter(|problem| !problem.is_error()),
            );
        }
        let of_state = config.state_env.iter().filter_map(|(name, span)| self.bind(name, span, bindings));
        warnings.extend(of_state.filter(|problem| !problem.is_error()));
        self.learn_state(&config.state, bindings);
        for (key, secret) in config.secrets.iter().filter(|(_, secret)| secret.is_constant()) {
            if !self.add(&secret.unbound(), &format!("[{key}]")) {
                let section = if key.starts_with("users.") { "" } else { "credentials." };
                warnings.push(too_short(&format!("`{section}{key}`")));
            }
        }
        warnings
    }

    /// Takes in the variables that `flow` names, and the passwords written in it. An unset variable is an error.
    pub fn learn_flow(&self, flow: &Flow, bindings: &mut Bindings) -> Vec<Diagnostic> {
        let problems = flow.env.iter().filter_map(|(name, span)| self.bind(name, span, bindings)).collect();
        self.learn_state(&flow.state, bindings);
        for step in &flow.steps {
            // Known in advance, so that it is masked even if the step fails before it finds its field.
            if let Properties { typed: Some(value), target: Some((target, _)), .. } = step.action.properties()
                && mentions(&target.name.unbound(), "password")
                && value.is_constant()
            {
                self.add(&value.unbound(), PASSWORD);
            }
        }
        problems
    }

    /// Takes in the variables that `template` names. An unset one is an error.
    pub fn learn_template(&self, template: &Template, bindings: &mut Bindings) -> Vec<Diagnostic> {
        template.env_names().filter_map(|name| self.bind(name, template.span(), bindings)).collect()
    }

    fn learn_state(&self, state: &StartState, bindings: &Bindings) {
        for (label, secret) in state.secrets() {
            self.add(&secret.render(bindings), &format!("[{label}]"));
        }
    }

    fn bind(&self, name: &str, span: &Span, bindings: &mut Bindings) -> Option<Diagnostic> {
        if bindings.env.contains_key(name) {
            return None;
        }
        let Some(value) = std::env::var(name).ok().filter(|value| !value.is_empty()) else {
            return Some(unset(name, span));
        };
        let is_masked = self.add(&value, &format!("${{{name}}}"));
        bindings.env.insert(name.to_owned(), value);
        (!is_masked).then(|| too_short(&format!("the value of {name}")))
    }
}

pub(crate) fn unset(name: &str, span: &Span) -> Diagnostic {
    let problem = Diagnostic::error(format!("the environment variable {name} is not set, or is empty")).at(span);
    problem.help(format!("export it, or write $${{{name}}} for the text itself"))
}

fn too_short(what: &str) -> Diagnostic {
    let warning = Diagnostic::warning(format!("{what} has fewer than {MIN_SECRET_CHARS} characters"));
    warning.help("it is kept out of password fields and step titles, but is not masked where a page repeats it")
}
