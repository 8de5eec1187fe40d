//! The login ladder.
