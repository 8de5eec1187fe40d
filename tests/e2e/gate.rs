//! `plan` and `verify`.
