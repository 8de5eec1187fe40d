//! Restoring the app's data with `app.reset`.

use uiproof_core::text::quoting::shell_word;
use uiproof_probe::Shell;

use crate::runner::interrupted;
use crate::runner::prelude::*;

const LIMIT: Duration = Duration::from_secs(300);

impl RunContext<'_> {
    /// Whether `flow` starts from restored data, and so must have the app to itself.
    pub fn resets_for(&self, flow: &Flow) -> bool {
        self.project.config.reset.is_some() && flow.may_write()
    }

    /// Runs `app.reset`, if the config has it. No flow may be running.
    pub async fn reset_app(&self) -> Result<(), Box<Finding>> {
        let Some(reset) = &self.project.config.reset else { return Ok(()) };
        let port = url::Url::parse(&self.app.base_url).ok().and_then(|url| url.port_or_known_default());
        let command = reset.command.replace("{port}", &port.unwrap_or_default().to_string());
        let command = command.replace("{base_url}", &shell_word(&self.app.base_url));
        let folder = self.project.root.join(&reset.root);
        let outcome = self.engine.cancel.run_until_cancelled(Shell(&folder).run(&command, None, LIMIT)).await;
        let failed = |error| Finding::new(Rule::ResetFailed, "`app.reset` failed").actual(format!("it {error}")).into();
        outcome.ok_or_else(interrupted)?.map_err(failed)
    }
}
