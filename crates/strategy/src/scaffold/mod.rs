//! What `init` proposes for a new project.

pub mod first_suite;
pub mod framework;
pub mod starter;
