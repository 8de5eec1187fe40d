//! Sends the events of a run by e-mail.
