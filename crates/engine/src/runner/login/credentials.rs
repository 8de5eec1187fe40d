//! Who signs in, and the variables that say so.

use std::collections::BTreeMap;

use uiproof_core::flow::template::{Bindings, Template};
use uiproof_core::project::authentication::{Authentication, configured_credentials, dotenv};

use crate::Project;
use crate::project::secrets::{PASSWORD, Secrets};
use crate::runner::context::CommandContext;

/// The weakest first.
const ENV_FILES: [&str; 4] = [".env", ".env.local", ".env.test", ".env.test.local"];
const USER_VARIABLES: [&str; 5] = ["UIPROOF_USERNAME", "TEST_EMAIL", "TEST_USERNAME", "E2E_EMAIL", "E2E_USERNAME"];
const PASSWORD_VARIABLES: [&str; 3] = ["UIPROOF_PASSWORD", "TEST_PASSWORD", "E2E_PASSWORD"];

/// The environment, with the project's `.env` files behind it.
#[derive(Default, Clone)]
pub(super) struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn of(project: &Project) -> Self {
        let app = project.file.web_app().map(|app| project.root.join(&app.path));
        let files = std::iter::once(&project.root).chain(&app).flat_map(|dir| ENV_FILES.map(|name| dir.join(name)));
        let sources = files.filter(|path| path.is_file()).filter_map(|path| project.source(&path).ok());
        Self(sources.flat_map(|source| dotenv(source.text())).collect())
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let is_set = |value: &String| !value.is_empty();
        std::env::var(name).ok().filter(is_set).or_else(|| self.0.get(name).cloned().filter(is_set))
    }

    /// The first of `names` that is set, which is a secret from now on.
    pub fn secret(&self, names: &[impl AsRef<str>], secrets: &Secrets) -> Option<String> {
        let (name, value) = names.iter().find_map(|name| Some((name.as_ref(), self.get(name.as_ref())?)))?;
        secrets.add(&value, &format!("${{{name}}}"));
        Some(value)
    }
}

/// Takes in the password that a login would use, for a command that does not sign in itself.
pub(crate) fn learn_password(project: &Project, secrets: &Secrets) {
    let described = Authentication::of(&project.file).and_then(|parsed| parsed.value).unwrap_or_default();
    let variables = Variables::of(project);
    variables.secret(described.password_variable.as_slice(), secrets);
    variables.secret(&PASSWORD_VARIABLES, secrets);
}

/// The user's name and password, or what to do about the lack of each.
#[derive(Clone)]
pub(super) struct Credentials {
    pub user: Result<String, String>,
    pub password: Result<String, String>,
}

impl Default for Credentials {
    fn default() -> Self {
        Self { user: Err(lack("username", "TEST_EMAIL")), password: Err(lack("password", "TEST_PASSWORD")) }
    }
}

fn lack(key: &str, variable: &str) -> String {
    format!("{variable} is not set, nor is `credentials.{key}`")
}

impl Credentials {
    /// From the variables that `testUser` names, or else the config, or else the usual variables.
    pub fn find(command: &CommandContext<'_>) -> Self {
        let (login, secrets) = (&command.login, &command.secrets);
        let described = login.authentication.clone().unwrap_or_default();
        let render = |template: Template| {
            let bind = |name: &str| Some((name.to_owned(), login.variables.secret(&[name], secrets)?));
            let env = template.env_names().map(bind).collect::<Option<_>>()?;
            Some(template.render(&Bindings { env, run: command.bindings.run.clone() }))
        };
        let find = |named: &Option<String>, configured: Option<Template>, usual: &[&str]| {
            // Where the project names a variable, the usual ones may well be another account's.
            let usual = if named.is_some() { &[] } else { usual };
            let from_named = login.variables.secret(named.as_slice(), secrets);
            from_named.or_else(|| configured.and_then(render)).or_else(|| login.variables.secret(usual, secrets))
        };
        let [user, password] = configured_credentials(&command.project.config);
        let user = find(&described.email_variable, user, &USER_VARIABLES).or(described.default_email);
        let password = find(&described.password_variable, password, &PASSWORD_VARIABLES);
        if let Some(password) = &password {
            secrets.add(password, PASSWORD);
        }
        Self {
            user: user.ok_or_else(|| lack("username", described.email_variable.as_deref().unwrap_or("TEST_EMAIL"))),
            password: password
                .ok_or_else(|| lack("password", described.password_variable.as_deref().unwrap_or("TEST_PASSWORD"))),
        }
    }
}
