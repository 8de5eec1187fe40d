//! Mail through an SMTP server.

use std::hash::{BuildHasher, RandomState};

use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::authentication::Credentials;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use uiproof_core::project::notification::{Encryption, SmtpServer};
use uiproof_core::text::cause;

use crate::mailer::{Failure, Letter};

type Transport = AsyncSmtpTransport<Tokio1Executor>;

pub(crate) async fn send(server: &SmtpServer, letter: &Letter<'_>, to: &[&str]) -> Result<(), Failure> {
    let transport = match server.encryption {
        Encryption::None => Ok(Transport::builder_dangerous(&server.host)),
        Encryption::StartTls => Transport::starttls_relay(&server.host),
        Encryption::Tls => Transport::relay(&server.host),
    };
    let mut transport = transport.map_err(|error| Failure::General(cause(&error)))?.port(server.port);
    if let Some(password) = letter.secret {
        transport = transport.credentials(Credentials::new(server.username.clone(), password.to_owned()));
    }
    transport.build::<Tokio1Executor>().send(message(letter, to)?).await.map(drop).map_err(|error| {
        match error.status().map(u16::from) {
            Some(code @ (450..=452 | 501 | 550..=553)) => Failure::Rejected(format!("{code} {}", cause(&error))),
            Some(code) => Failure::General(format!("{code} {}", cause(&error))),
            None => Failure::General(cause(&error)),
        }
    })
}

fn message(letter: &Letter<'_>, to: &[&str]) -> Result<Message, Failure> {
    let sender = &letter.config.from_address;
    let sender: lettre::Address = sender.parse().map_err(|error| Failure::General(format!("{sender}: {error}")))?;
    let header = |name, value: &str| HeaderValue::new(HeaderName::new_from_ascii_str(name), value.to_owned());
    let unique = RandomState::new().hash_one(std::time::SystemTime::now());
    let mut message = Message::builder()
        .message_id(Some(format!("<uiproof.{unique:016x}@{}>", sender.domain())))
        .from(Mailbox::new(letter.config.from_name.clone(), sender))
        .subject(&letter.subject)
        .header(ContentType::TEXT_PLAIN)
        // Keeps out-of-office replies from coming back.
        .raw_header(header("Auto-Submitted", "auto-generated"))
        .raw_header(header("X-Uiproof-Event", letter.occasion.name()));
    for address in to {
        let address = address.parse::<lettre::Address>().map_err(|error| Failure::Rejected(error.to_string()))?;
        message = message.to(Mailbox::new(None, address));
    }
    message.body(letter.body.clone()).map_err(|error| Failure::General(error.to_string()))
}
