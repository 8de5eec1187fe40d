//! Logins that a program of the project makes: a command that prints a token, or a module that Node runs.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{LoginError, SavedLogin};
use crate::Toolchain;
use crate::process::Launch;

const MAX_OUTPUT_BYTES: usize = 8 << 20;

impl SavedLogin {
    /// What a shell command prints, run in `dir` with the further variables `env`.
    pub async fn token_command(
        command: &str,
        dir: &Path,
        env: Vec<(String, String)>,
        limit: Duration,
    ) -> Result<String, LoginError> {
        let output = Launch { project_env: env, ..Launch::shell(command, dir) }.output(limit, MAX_OUTPUT_BYTES).await;
        Ok(String::from_utf8_lossy(&output.map_err(LoginError::Command)?).into_owned())
    }

    /// Calls the function of a JavaScript module with a Playwright page and `user`, in a browser of its own.
    ///
    /// Gives the state that it returns or leaves in the page, and the token if it returns one.
    pub async fn from_helper(
        module: &Path,
        dir: &Path,
        user: &Json,
        limit: Duration,
    ) -> Result<(Self, Option<String>), LoginError> {
        let toolchain = Toolchain::prepare(&|_| {}).await?;
        let scratch = tempfile::Builder::new().prefix("uiproof-").tempdir()?;
        let browser = toolchain.browser()?;
        let paths = [module, &toolchain.driver, &browser].map(Path::to_string_lossy);
        let order = json!({"module": paths[0], "driver": paths[1], "browser": paths[2], "user": user});
        let mut env = ["TMPDIR", "TMP", "TEMP"].map(|name| (name, scratch.path().into())).to_vec();
        // In the environment, since other users can read a process's arguments.
        env.push(("UIPROOF_HELPER", order.to_string().into()));
        let script = ["--input-type=module", "--eval", include_str!("helper.js")].map(Into::into);
        let argv = std::iter::once(toolchain.node.clone().into()).chain(script).collect();
        let launch = Launch {
            argv,
            env,
            dir: Some(dir.to_owned()),
            scratch: Some(scratch.path().to_owned()),
            ..Launch::default()
        };
        let output = launch.output(limit, MAX_OUTPUT_BYTES).await.map_err(LoginError::Helper)?;
        // The module may print too; the answer is the last line.
        let last = output.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let answer: Json = serde_json::from_slice(last).map_err(|_| LoginError::HelperExited)?;
        if let Some(thrown) = answer["thrown"].as_str() {
            return Err(LoginError::HelperThrew(thrown.to_owned()));
        }
        let mut saved = Self::from_state(&answer["state"])?;
        saved.session_storage = answer["sessionStorage"].clone();
        Ok((saved, answer["token"].as_str().map(str::to_owned)))
    }
}
