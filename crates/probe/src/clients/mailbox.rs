//! Reads what Mailpit has caught. Nothing there is ever deleted.

use uiproof_core::observation::Letter;

use crate::clients::data::{DataError, read_http};
use crate::driver::connection::text;
use crate::prelude::*;

/// Twice what Mailpit keeps by default, so that no old message can come into view later and pass for a new one.
const LISTED: &str = "1000";
const LIMIT: Duration = Duration::from_secs(10);

/// Mailpit could not be read. The cause is kept as text, without the address's user and password.
#[derive(Debug, thiserror::Error)]
#[error("Mailpit at {origin}: {why}")]
pub struct MailboxError {
    origin: String,
    why: String,
}

/// A Mailpit.
#[derive(Debug, Clone)]
pub struct Mailbox(Url);

impl Mailbox {
    /// The one whose web page is at `url`, which may hold a user and a password.
    pub fn at(url: Url) -> Self {
        Self(url)
    }

    /// The messages, the newest first and without their bodies.
    pub async fn list(&self) -> Result<Vec<Letter>, MailboxError> {
        let list = self.get(&["messages"], Some(&format!("limit={LISTED}"))).await?;
        let messages = list["messages"].as_array().ok_or_else(|| self.failed("it gave no list of messages"))?;
        Ok(messages.iter().map(letter).collect())
    }

    /// One message in full.
    pub async fn read(&self, id: &str) -> Result<Letter, MailboxError> {
        self.get(&["message", id], None).await.map(|message| letter(&message))
    }

    async fn get(&self, path: &[&str], query: Option<&str>) -> Result<Json, MailboxError> {
        let mut url = self.0.clone();
        let unfit = |()| self.failed("that is no web address");
        url.path_segments_mut().map_err(unfit)?.pop_if_empty().extend(["api", "v1"]).extend(path);
        url.set_query(query);
        read_http(&url, &[], LIMIT).await.map_err(|(DataError::Refused(why) | DataError::Unreadable(why))| {
            self.failed(&why.replace(url.as_str(), url.path()))
        })
    }

    fn failed(&self, why: &str) -> MailboxError {
        MailboxError { origin: self.0.origin().ascii_serialization(), why: why.to_owned() }
    }
}

fn letter(message: &Json) -> Letter {
    let recipients = ["To", "Cc", "Bcc"].into_iter().filter_map(|header| message[header].as_array()).flatten();
    let field = |name: &str| text(&message[name]).to_owned();
    Letter {
        id: field("ID"),
        from: text(&message["From"]["Address"]).to_owned(),
        to: recipients.map(|recipient| text(&recipient["Address"]).to_owned()).collect(),
        subject: field("Subject"),
        text: field("Text"),
        html: field("HTML"),
    }
}
