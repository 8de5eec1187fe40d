//! What the `uiproof` binary needs beyond the API. Any release may change it.

pub use uiproof_core::lock::locked;
pub use uiproof_core::text::duration::parse as parse_duration;
pub use uiproof_core::text::{json, word};

pub use crate::commands::gate::hook::StopDecision;
pub use crate::commands::judging::serve::ReviewPage;
pub use crate::project::agent::{has_other_worktrees, project_dir, unset_variables};
pub use crate::report::preview::Preview;
pub use crate::report::text::time;
