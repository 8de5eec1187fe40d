//! Who signs in.

use uiproof_core::flow::template::{Bindings, Template};
use uiproof_core::project::authentication::configured_credentials;

use crate::project::secrets::PASSWORD;
use crate::project::variables::PASSWORD_VARIABLES;
use crate::runner::context::CommandContext;

const USER_VARIABLES: [&str; 5] = ["UIPROOF_USERNAME", "TEST_EMAIL", "TEST_USERNAME", "E2E_EMAIL", "E2E_USERNAME"];

/// The user's name and password.
#[derive(Clone, smart_default::SmartDefault)]
pub(super) struct Credentials {
    #[default(Err(Unset::OfDefault { key: "username", variable: "TEST_EMAIL".into() }))]
    pub user: Result<String, Unset>,
    #[default(Err(Unset::OfDefault { key: "password", variable: "TEST_PASSWORD".into() }))]
    pub password: Result<String, Unset>,
}

#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Unset {
    #[error("{variable} is not set, nor is `credentials.{key}`")]
    OfDefault { key: &'static str, variable: String },
    #[error("this user has no `password` under `users`")]
    OfUser,
}

impl Credentials {
    pub fn of_user(user: String, password: Option<String>) -> Self {
        Self { user: Ok(user), password: password.ok_or(Unset::OfUser) }
    }

    /// From the variables that `testUser` names, or else the config, or else the usual variables.
    pub fn find(command: &CommandContext<'_>) -> Self {
        let (login, secrets) = (&command.login, &command.secrets);
        let described = login.authentication.clone().unwrap_or_default();
        let render = |template: Template| {
            let bind = |name: &str| Some((name.to_owned(), login.variables.secret(&[name], secrets)?));
            let env = template.env_names().map(bind).collect::<Option<_>>()?;
            Some(template.render(&Bindings { env, ..command.bindings.clone() }))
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
            user: user.ok_or_else(|| Unset::OfDefault {
                key: "username",
                variable: described.email_variable.as_deref().unwrap_or("TEST_EMAIL").into(),
            }),
            password: password.ok_or_else(|| Unset::OfDefault {
                key: "password",
                variable: described.password_variable.as_deref().unwrap_or("TEST_PASSWORD").into(),
            }),
        }
    }
}
