//! What uiproof keeps in a project between commands.

pub(crate) mod answers;
pub(crate) mod base_sessions;
pub(crate) mod clock;
pub(crate) mod coverage;
pub(crate) mod durations;
pub(crate) mod evidence;
pub(crate) mod outputs;
pub(crate) mod review_queue;
pub(crate) mod session_lock;
pub(crate) mod specs;
