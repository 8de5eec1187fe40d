//! Who is told of what by e-mail, and through which server: `.architect-team-notify.json`.

use std::str::FromStr;

use url::{Host, Url};

use crate::input::alternatives;
use crate::prelude::*;
use crate::text::excerpt;

/// The file in a project's root that turns notifications on.
pub const CONFIG_FILE: &str = ".architect-team-notify.json";

const GMAIL: Shape = &[
    Key::text("username", "The account. `from_address` by default."),
    Key::text("app_password_env", "The environment variable that holds the account's app password.").required(),
];

const SENDGRID: Shape = &[
    Key::text("api_key_env", "The environment variable that holds the API key.").required(),
    Key::text("base_url", "https://api.sendgrid.com by default; https://api.eu.sendgrid.com for the EU.").checks(),
];

const SMTP: Shape = &[
    Key::text("host", "The server's name or address.").required(),
    Key::new("port", Kind::Number, "By default 587 with `starttls`, 465 with `tls` and 25 with `none`.").checks(),
    Key::new("tls", Kind::Choice(&["starttls", "tls", "none"]), "`starttls` by default; `tls` on port 465.").checks(),
    Key::text("username", "The account, if the server wants one. `from_address` by default."),
    Key::text("password_env", "The environment variable that holds the account's password.").checks(),
];

const RECIPIENT: Shape = &[
    Key::text("email", "The address.").required(),
    Key::new("events", Kind::Texts, "The events that it gets, or `all`.").required(),
    Key::text("name", "A comment."),
];

pub(crate) const KEYS: Shape = &[
    Key::new("provider", Kind::Choice(&["gmail", "sendgrid", "smtp"]), "How mail is sent.").required(),
    Key::text("from_address", "The sender's address.").required(),
    Key::text("from_name", "The sender's name."),
    Key::new("gmail", Kind::Object(GMAIL), "For the provider `gmail`."),
    Key::new("sendgrid", Kind::Object(SENDGRID), "For the provider `sendgrid`."),
    Key::new("smtp", Kind::Object(SMTP), "For the provider `smtp`."),
    Key::new("recipients", Kind::List(RECIPIENT), "Who is told of what.").required(),
];

/// An event that people can subscribe to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Occasion {
    /// A run has its plan.
    RunStart,
    /// A phase of a run begins.
    PhaseStart,
    /// A phase has ended.
    PhaseComplete,
    /// Work has been handed out.
    WaitingOnAgents,
    /// All of it has come back.
    AgentsComplete,
    /// A bug was found.
    IssueDiscovered,
    /// A commit was made.
    GitCommit,
    /// An environment was brought up.
    Deploy,
    /// A run has ended.
    RunComplete,
    /// A long run is still going.
    Heartbeat,
}

impl Occasion {
    /// Every one.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The name in the config and on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A name that is no [`Occasion`]. It is shown as the names that would do instead.
#[derive(Debug, thiserror::Error)]
#[error("{}", alternatives(.0, Occasion::ALL.iter().map(|occasion| occasion.name())))]
pub struct UnknownOccasion(String);

impl FromStr for Occasion {
    type Err = UnknownOccasion;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().copied().find(|occasion| fold(occasion.name()) == fold(written));
        found.ok_or_else(|| UnknownOccasion(written.to_owned()))
    }
}

/// How the line to an SMTP server is protected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encryption {
    /// Not at all.
    None,
    /// By STARTTLS. A server that does not offer it gets nothing.
    StartTls,
    /// By TLS from the first byte.
    Tls,
}

/// An SMTP server. Gmail is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SmtpServer {
    /// Its name or address.
    pub host: String,
    /// Its port.
    pub port: u16,
    /// How the line is protected.
    pub encryption: Encryption,
    /// The account to sign in as, if there is a [`NotifyConfig::secret_env`].
    pub username: String,
}

/// What takes the mail.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Provider {
    /// An SMTP server.
    Smtp(SmtpServer),
    /// SendGrid's API, at this base address.
    SendGrid(Url),
}

/// A project's settings for notifications.
#[derive(Debug, Clone)]
pub struct NotifyConfig {
    /// What takes the mail.
    pub provider: Provider,
    /// The environment variable that holds the provider's password or key.
    pub secret_env: Option<String>,
    /// The sender's address.
    pub from_address: String,
    /// The sender's name, on one line.
    pub from_name: Option<String>,
    recipients: Vec<(String, Vec<Occasion>)>,
}

impl NotifyConfig {
    /// Reads the file, and reports all its problems at once. A slip in one recipient does not cost the others.
    pub fn parse(source: &Arc<Source>) -> Parsed<Self> {
        let mut parsed = Parsed::of(read_json(source), |root, problems| {
            Self::read(&Fields::read(root, "the notify config", &[KEYS], problems)?)
        });
        // People paste the secret itself where the name of its variable belongs.
        for location in parsed.problems.iter_mut().filter_map(|problem| problem.location.as_mut()) {
            if ["pass", "key", "secret", "token"].iter().any(|word| location.excerpt.to_lowercase().contains(word)) {
                location.excerpt.clear();
            }
        }
        parsed
    }

    fn read(fields: &Fields<'_>) -> Option<Self> {
        let from_address = fields.parsed("from_address", ADDRESS, |text| is_address(text).then(|| text.to_owned()));
        let from_name = fields.text("from_name").map(|name| excerpt(&name, 80)).filter(|name| !name.is_empty());
        let recipients: Vec<_> = fields.objects("recipients").iter().filter_map(recipient).collect();
        if let Some(node) = fields.node("recipients").filter(|node| node.items().is_some_and(<[_]>::is_empty)) {
            fields.problems.report(&node.span, Diagnostic::warning("`recipients` is empty, so nothing is sent"));
        }
        let name = fields.choice("provider")?;
        if fields.node(name).is_none() {
            let help = format!("add it, as in \"{name}\": {{…}}; `uiproof schema notify` lists its keys");
            let message = format!("the provider `{name}` needs a section `{name}`");
            return fields.problems.refuse(&fields.node("provider")?.span, message, help);
        }
        let section = fields.object(name)?;
        let username = section.text("username").or_else(|| from_address.clone()).unwrap_or_default();
        let (provider, secret_env) = match name {
            "gmail" => {
                let gmail =
                    SmtpServer { host: "smtp.gmail.com".into(), port: 587, encryption: Encryption::StartTls, username };
                (Some(Provider::Smtp(gmail)), variable(&section, "app_password_env"))
            }
            "sendgrid" => (sendgrid(&section), variable(&section, "api_key_env")),
            _ => (smtp(&section, username).map(Provider::Smtp), variable(&section, "password_env")),
        };
        Some(Self { provider: provider?, secret_env, from_address: from_address?, from_name, recipients })
    }

    /// The addresses that want to hear of `occasion`, each once.
    pub fn subscribers(&self, occasion: Occasion) -> Vec<&str> {
        let wanting = self.recipients.iter().filter(|(_, wanted)| wanted.contains(&occasion));
        wanting.map(|(address, _)| address.as_str()).unique_by(|address| address.to_ascii_lowercase()).collect()
    }
}

const ADDRESS: &str = "one bare address, as in ci@example.test";

fn is_address(text: &str) -> bool {
    let is_plain = |part: &str| {
        part.split('.').all(|atom| !atom.is_empty())
            && !part.contains(|c: char| c.is_whitespace() || c.is_control() || "@<>()[],;:\\\"".contains(c))
    };
    text.len() <= 254 && text.split_once('@').is_some_and(|(user, domain)| is_plain(user) && is_plain(domain))
}

fn recipient(fields: &Fields<'_>) -> Option<(String, Vec<Occasion>)> {
    let skip = |node: &Node, what: &str, help: String| {
        let message = format!("`{}` is no {what}, and is left out", excerpt(node.text().unwrap_or_default(), 60));
        fields.problems.report(&node.span, Diagnostic::warning(message).help(help));
    };
    let mut wanted = Vec::new();
    for node in fields.text_nodes("events") {
        match node.text()?.trim() {
            all if all.eq_ignore_ascii_case("all") => wanted.extend(Occasion::ALL),
            name => wanted.extend(name.parse::<Occasion>().map_err(|help| skip(node, "event", help.to_string())).ok()),
        }
    }
    let node = fields.text_node("email")?;
    let address = node.text()?.trim();
    if !is_address(address) {
        skip(node, "e-mail address", format!("use {ADDRESS}"));
        return None;
    }
    Some((address.to_owned(), wanted))
}

/// The name of an environment variable. What stands there instead is never repeated, since it may be the secret.
fn variable(fields: &Fields<'_>, key: &str) -> Option<String> {
    let node = fields.text_node(key)?;
    let name = node.text()?.trim().trim_start_matches(['$', '{']).trim_end_matches('}');
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let message = format!("`{key}` must be the name of an environment variable");
        return fields.problems.refuse(&node.span, message, "keep the secret in that variable, not in this file");
    }
    Some(name.to_owned())
}

fn is_this_machine(host: &Host<impl AsRef<str>>) -> bool {
    match host {
        Host::Domain(name) => name.as_ref() == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

fn sendgrid(fields: &Fields<'_>) -> Option<Provider> {
    let safe = |text: &str| {
        let url = Url::parse(text).ok()?;
        (url.scheme() == "https" || url.scheme() == "http" && is_this_machine(&url.host()?)).then_some(url)
    };
    let own = fields.parsed("base_url", "an https address, as in https://api.eu.sendgrid.com", safe);
    own.or_else(|| safe("https://api.sendgrid.com")).map(Provider::SendGrid)
}

fn smtp(fields: &Fields<'_>, username: String) -> Option<SmtpServer> {
    let port = fields.parsed("port", "a number from 1 to 65535", |text| text.parse().ok().filter(|port| *port > 0));
    let (encryption, usual_port) = match (fields.choice("tls"), port) {
        (Some("none"), _) => (Encryption::None, 25),
        (Some("tls"), _) | (None, Some(465)) => (Encryption::Tls, 465),
        _ => (Encryption::StartTls, 587),
    };
    let host = fields.parsed("host", "a name or an address, without a scheme or a port", |text| {
        text.parse().map(Host::Ipv6).or_else(|_| Host::parse(text)).ok()
    })?;
    match (fields.node("username"), fields.node("password_env")) {
        (Some(node), None) => {
            fields.problems.refuse::<()>(&node.span, "`username` needs `password_env`", "add it, or drop `username`");
        }
        (_, Some(node)) if encryption == Encryption::None && !is_this_machine(&host) => {
            let warning = Diagnostic::warning("with \"tls\": \"none\", the password crosses the network as plain text");
            fields.problems.report(&node.span, warning.help("use `starttls` or `tls`"));
        }
        _ => {}
    }
    let host = host.to_string().trim_matches(['[', ']']).to_owned();
    Some(SmtpServer { host, port: port.unwrap_or(usual_port), encryption, username })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn parse(provider: &str, section: serde_json::Value) -> Parsed<NotifyConfig> {
        let recipients = json!([
            {"email": "all@example.test", "events": ["all"]},
            {"email": "ALL@example.test", "events": "deploy"},
            {"email": "ops@example.test", "events": ["deploy", "Run-Complete"]},
        ]);
        let config = json!({"provider": provider, "from_address": "ci@example.test", provider: section, "recipients": recipients});
        NotifyConfig::parse(&Source::new(CONFIG_FILE, &format!("{config:#}")))
    }

    fn server(provider: &str, section: serde_json::Value) -> (String, u16, Encryption) {
        let Provider::Smtp(server) = parse(provider, section).value.unwrap().provider else { panic!("not SMTP") };
        (server.host, server.port, server.encryption)
    }

    #[test]
    fn mail_is_encrypted_unless_the_config_says_otherwise() {
        let gmail = server("gmail", json!({"app_password_env": "PW"}));
        assert_eq!(gmail, ("smtp.gmail.com".into(), 587, Encryption::StartTls));
        assert_eq!(server("smtp", json!({"host": "mx.test"})), ("mx.test".into(), 587, Encryption::StartTls));
        assert_eq!(server("smtp", json!({"host": "::1", "port": 465})), ("::1".into(), 465, Encryption::Tls));
        assert!(parse("sendgrid", json!({"api_key_env": "K", "base_url": "http://api.test"})).value.is_none());
    }

    #[test]
    fn each_subscriber_is_named_once() {
        let config = parse("sendgrid", json!({"api_key_env": "K"})).value.unwrap();
        assert_eq!(config.subscribers(Occasion::Deploy), ["all@example.test", "ops@example.test"]);
        assert_eq!(config.subscribers(Occasion::RunComplete), ["all@example.test", "ops@example.test"]);
        assert_eq!(config.subscribers(Occasion::Heartbeat), ["all@example.test"]);
    }

    #[test]
    fn every_problem_is_reported_and_no_pasted_secret_is_repeated() {
        let text = r#"{
  "provider": "smtp",
  "from_address": "CI <ci@example.test>",
  "smtp": {"host": "smtp://mx.test:25", "port": 70000,
    "password_env":"hunter two", "password":"hunter3"},
  "recipients": [
    {"email": "a@example.test\r\nBcc: b@example.test", "events": ["deplyo"]},
    {"email": "c@example.test"}
  ]
}"#;
        let problems = NotifyConfig::parse(&Source::new(CONFIG_FILE, text)).problems;
        let shown = problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
        assert!(!shown.contains("hunter"));
        insta::assert_snapshot!(shown);
    }
}
