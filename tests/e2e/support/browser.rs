use std::process::Command;

use super::{Outcome, Project, ROOT};

impl Project {
    /// Runs a script below `tests/e2e` that drives a browser, in this folder. `UIPROOF` names the binary to it.
    #[track_caller]
    pub fn browse(&self, script: &str) {
        let mut node = Command::new("node");
        node.arg(format!("{ROOT}/tests/e2e/{script}")).current_dir(self.path()).env_remove("GITHUB_ACTIONS");
        node.env("UIPROOF", self.command(&[]).get_program()).env("TEST_BROWSER", crate::export::browser());
        Outcome::from(node.output().unwrap()).exits(0);
    }
}
