//! Sends one notice to its subscribers, within a time limit.

use std::time::Duration;

use serde::Serialize;
use uiproof_core::project::notification::{NotifyConfig, Occasion, Provider};
use uiproof_core::redact::Redactor;
use uiproof_core::text::duration::display;
use uiproof_core::text::excerpt;

use crate::{Notice, sendgrid, smtp};

/// The longest that one notice may take.
const LIMIT: Duration = Duration::from_secs(10);

/// What came of a notice. A failure is told here, and is never an error of the caller's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Delivery {
    /// The addresses for which the provider has taken it.
    pub sent_to: Vec<String>,
    /// Why others did not get it. Free of secrets.
    pub failures: Vec<String>,
}

/// A notice as one provider gets it.
pub(crate) struct Letter<'a> {
    pub config: &'a NotifyConfig,
    pub secret: Option<&'a str>,
    pub occasion: Occasion,
    pub subject: String,
    pub body: String,
}

pub(crate) enum Failure {
    /// The provider has turned the mail down, perhaps for one of its recipients.
    Rejected(String),
    /// It would go no better for other recipients.
    General(String),
}

/// A provider with its secret.
pub struct Mailer {
    config: NotifyConfig,
    secret: Option<String>,
    redactor: Redactor,
}

impl Mailer {
    /// Takes the secret from the environment variable that `config` names.
    pub fn new(config: NotifyConfig) -> Self {
        let secret = config.secret_env.as_ref().and_then(|name| std::env::var(name).ok());
        let secret = secret.map(|secret| secret.trim_end_matches(['\r', '\n']).to_owned()).filter(|s| !s.is_empty());
        let mut redactor = Redactor::default();
        secret.iter().for_each(|secret| _ = redactor.add(secret, "[secret]"));
        Self { config, secret, redactor }
    }

    /// Whether anybody subscribes to `occasion`.
    pub fn is_wanted(&self, occasion: Occasion) -> bool {
        !self.config.subscribers(occasion).is_empty()
    }

    /// Sends `notice` to its subscribers, in ten seconds at most.
    pub async fn send(&self, notice: Notice) -> Delivery {
        let mut delivery = Delivery::default();
        if !self.is_wanted(notice.occasion()) {
            return delivery;
        }
        let notice = notice.redacted(&self.redactor);
        let (occasion, subject, body) = (notice.occasion(), notice.subject(), notice.body());
        let letter = Letter { config: &self.config, secret: self.secret.as_deref(), occasion, subject, body };
        if let Some(name) = self.config.secret_env.as_ref().filter(|_| self.secret.is_none()) {
            // Gmail's app passwords are lower-case letters, so one that was pasted there looks like a name.
            let name = if name.contains(char::is_lowercase) { "that the config names" } else { name };
            delivery.failures.push(format!("the environment variable {name} is not set, or is empty"));
        } else if tokio::time::timeout(LIMIT, letter.deliver(&mut delivery)).await.is_err() {
            delivery.failures.push(format!("{} did not answer within {}", letter.provider(), display(LIMIT)));
        }
        delivery.failures.iter_mut().for_each(|why| *why = excerpt(&self.redactor.redact(why), 400));
        delivery
    }
}

impl Letter<'_> {
    fn provider(&self) -> String {
        match &self.config.provider {
            Provider::Smtp(server) => format!("{}:{}", server.host, server.port),
            Provider::SendGrid(_) => "SendGrid".to_owned(),
        }
    }

    async fn deliver(&self, delivery: &mut Delivery) {
        let everybody = self.config.subscribers(self.occasion);
        let mut batches = vec![everybody.as_slice()];
        while let Some(to) = batches.pop() {
            let sent = match &self.config.provider {
                Provider::Smtp(server) => smtp::send(server, self, to).await,
                Provider::SendGrid(base) => sendgrid::send(base, self, to).await,
            };
            match sent {
                Ok(()) => delivery.sent_to.extend(to.iter().map(ToString::to_string)),
                // One stale address must not silence the others.
                Err(Failure::Rejected(_)) if to.len() > 1 => batches.extend(to.chunks(1).rev()),
                Err(Failure::Rejected(why)) => {
                    delivery.failures.push(format!("{} refused the mail to {}: {why}", self.provider(), to.concat()));
                }
                Err(Failure::General(why)) => return delivery.failures.push(format!("{}: {why}", self.provider())),
            }
        }
    }
}
