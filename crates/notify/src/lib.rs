//! Tells people of a run by e-mail, through Gmail, SendGrid or any SMTP server.
//!
//! A [`Notice`] says what has happened. A [`Mailer`] sends one to its subscribers, and an [`Outbox`] does that in the
//! background, so that a slow or dead server costs a run nothing.
//!
//! ```
//! use uiproof_notify::{Notice, Occasion};
//!
//! let notice = Notice::new(Occasion::IssueDiscovered).project("Shop").summary("Orders are lost");
//! assert_eq!(notice.subject(), "[Shop] Issue found: Orders are lost");
//! ```

mod mailer;
mod notice;
mod outbox;
mod sendgrid;
mod smtp;

pub use mailer::{Delivery, Mailer};
pub use notice::Notice;
pub use outbox::Outbox;
pub use uiproof_core::project::notification::{CONFIG_FILE, NotifyConfig, Occasion};
