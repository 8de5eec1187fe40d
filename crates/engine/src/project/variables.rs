//! The variables that a login may use.

use std::collections::BTreeMap;

use uiproof_core::project::authentication::{Authentication, dotenv};

use super::Project;
use super::secrets::Secrets;

/// The weakest first.
const ENV_FILES: [&str; 4] = [".env", ".env.local", ".env.test", ".env.test.local"];
pub(crate) const PASSWORD_VARIABLES: [&str; 3] = ["UIPROOF_PASSWORD", "TEST_PASSWORD", "E2E_PASSWORD"];

/// The environment, with the project's `.env` files behind it.
#[derive(Default, Clone)]
pub(crate) struct Variables(BTreeMap<String, String>);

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
