//! Answering requests in place of the server. All of a session's routing is here: add a [`RouteRule`] to change it.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use uiproof_core::observation::Request;

use super::{Result, Session};
use crate::driver::connection::Connection;
use crate::driver::protocol::{AbortRoute, ContinueRoute, FulfillRoute, Glob, Header, InterceptRequests};

/// Which requests never reach their server, and what they get instead.
#[derive(Clone)]
pub struct RouteRule {
    /// Whether it takes a request. Only the method, the address, the resource and the step are known by then.
    pub takes: Arc<dyn Fn(&Request) -> bool + Send + Sync>,
    /// What the request gets.
    pub reply: Reply,
    /// How long that takes.
    pub delay: Duration,
    /// How many requests it takes, if not all.
    pub times: Option<usize>,
}

/// What a request gets in place of its server's answer.
#[derive(Debug, Clone)]
pub enum Reply {
    /// An answer.
    Answer {
        /// Its status.
        status: u16,
        /// Its headers, by name.
        headers: Vec<(String, String)>,
        /// Its body.
        body: Arc<[u8]>,
    },
    /// Nothing: it stays open until its page goes.
    Never,
    /// A network error.
    Abort,
    /// The network error of a machine that is offline.
    Offline,
}

impl RouteRule {
    pub(crate) fn always(reply: Reply) -> Self {
        Self { takes: Arc::new(|_| true), reply, delay: Duration::ZERO, times: None }
    }
}

impl Session {
    /// Puts `rule` into force in all windows, ahead of the earlier rules. Gives its number: the requests that it takes
    /// have that as their `mock`, and `Activity::mock_uses` counts them there.
    pub async fn route(&self, rule: RouteRule) -> Result<usize> {
        let number = {
            let mut journal = self.journal();
            journal.routes.push(rule);
            journal.activity.mock_uses.push(0);
            journal.routes.len() - 1
        };
        for context in self.contexts().iter().filter(|_| number == 0) {
            self.intercept(context).await?;
        }
        Ok(number)
    }

    /// From now on each request waits for [`answer`], and the browser's cache is off.
    pub(super) async fn intercept(&self, context: &str) -> Result<()> {
        self.connection.call(context, InterceptRequests { patterns: [Glob { glob: "**/*" }] }).await
    }
}

/// The number of the rule that takes `request`: the latest that fits and is not used up. It is counted in `uses`.
pub(crate) fn choose(rules: &[RouteRule], uses: &mut [usize], request: &Request) -> Option<usize> {
    let takes =
        |(rule, used): (&RouteRule, &usize)| rule.times.is_none_or(|times| *used < times) && (rule.takes)(request);
    let number = rules.iter().zip(&*uses).rposition(takes)?;
    uses[number] += 1;
    Some(number)
}

/// Answers the request that waits at `route` as `rule` says, or lets it through.
pub(crate) async fn answer(connection: &Connection, route: &str, rule: Option<RouteRule>) -> Result<()> {
    let Some(RouteRule { reply, delay, .. }) = rule else {
        return connection.call(route, ContinueRoute { is_fallback: true }).await;
    };
    connection.dead.run_until_cancelled(tokio::time::sleep(delay)).await;
    match reply {
        Reply::Never => Ok(()),
        Reply::Abort => connection.call(route, AbortRoute { error_code: "failed" }).await,
        Reply::Offline => connection.call(route, AbortRoute { error_code: "internetdisconnected" }).await,
        Reply::Answer { status, headers, body } => {
            let headers =
                headers.into_iter().map(|(name, value)| Header { name: name.to_lowercase(), value }).collect();
            let body = base64::engine::general_purpose::STANDARD.encode(body);
            connection.call(route, FulfillRoute { status, headers, body, is_base64: true }).await
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_rule_wins_until_it_is_used_up() {
        let rule = |method: &'static str, times| RouteRule {
            takes: Arc::new(move |request| request.method == method),
            reply: Reply::Abort,
            delay: Duration::ZERO,
            times,
        };
        let (rules, mut uses) = ([rule("GET", Some(2)), rule("GET", Some(1)), rule("PUT", None)], [0; 3]);
        let get = Request { method: "GET".into(), ..Request::default() };
        assert_eq!([(); 4].map(|()| choose(&rules, &mut uses, &get)), [Some(1), Some(0), Some(0), None]);
        assert_eq!(uses, [2, 1, 0]);
    }
}
