//! What the npm package's launcher, `npm/uiproof/bin/uiproof.js`, tells the binary through its environment.

use crate::pattern;

/// The launcher's process id.
pub const PID: &str = "UIPROOF_LAUNCHER_PID";
/// The folder of the `playwright-core` that was installed with it.
pub const DRIVER: &str = "UIPROOF_LAUNCHER_DRIVER";
/// What the user types to start uiproof, such as `npx uiproof`.
pub const COMMAND: &str = "UIPROOF_LAUNCHER_COMMAND";
/// None of them may reach the app, or another uiproof that it starts.
pub const VARIABLES: [&str; 3] = [PID, DRIVER, COMMAND];

/// `text`, with `command` in place of `uiproof` in each command that it suggests.
pub fn with_command(text: &str, command: &str) -> String {
    let start = pattern!("(`|, then: )uiproof ([a-z]|-C )");
    start.replace_all(text, |found: &regex::Captures<'_>| format!("{}{command} {}", &found[1], &found[2])).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_suggested_command_changes() {
        let text = "added uiproof to `uiproof`; `uiproof -C web init`, `npx uiproof run`, then: uiproof run a";
        let meant = "added uiproof to `uiproof`; `npx uiproof -C web init`, `npx uiproof run`, then: npx uiproof run a";
        assert_eq!(super::with_command(text, "npx uiproof"), meant);
    }
}
