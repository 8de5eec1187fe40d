//! `authentication` in `project.json`.
