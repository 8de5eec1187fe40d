//! How a rehearsal acts on a page, and what it observes there.

use uiproof_core::result::finding::Finding;
use uiproof_judge::consensus;

use super::prelude::*;

/// Takes steps on the live site, a few at a time.
pub trait PageDriver: Send {
    /// Starts over in a fresh session, with a fresh `{session_id}`. `keys` are those of a manifest. With `is_wary`, the
    /// page is kept from sending writes that look risky.
    fn restart(&mut self, keys: &Map<String, Json>, is_wary: bool) -> impl Future<Output = ()> + Send;

    /// Takes `steps` up to the first that does not hold, lets the page settle, and looks.
    fn take(&mut self, steps: &[Line]) -> impl Future<Output = StepObservation> + Send;

    /// `text` with its variables filled in.
    fn render(&self, text: &str) -> String;
}

/// A request to the app that a step caused.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exchange {
    /// In upper case.
    pub method: String,
    /// The address, with `*` for the session's id.
    pub url: String,
    /// The answer's status.
    pub status: u16,
}

impl Exchange {
    pub(super) fn is_write(&self) -> bool {
        !matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS")
    }

    pub(super) fn route(&self) -> String {
        route_of(self.url.split(['?', '#']).next().unwrap_or_default()).replace(['\'', '"', '{', '}'], "*")
    }

    pub(super) fn as_effect(&self) -> Json {
        let value = format!("{} {} returned {}xx", self.method, self.route(), self.status / 100);
        json!({"kind": "network_request", "value": value})
    }

    fn describe(&self) -> String {
        format!("{} {} returned {}", self.method, self.route(), self.status)
    }
}

/// What some steps led to.
#[derive(Debug, Clone, Default)]
pub struct StepObservation {
    /// The page afterwards.
    pub page: Survey,
    /// Why a step did not hold.
    pub failure: Option<Finding>,
    /// The pages and the data that they asked the app for.
    pub requests: Vec<Exchange>,
    /// The site's own errors: 5xx answers, exceptions, requests that were never answered.
    pub errors: Vec<String>,
    /// The texts of the alerts that showed, native ones too.
    pub alerts: Vec<String>,
    /// The texts that appeared, if only briefly.
    pub flashes: Vec<String>,
    /// Whether they opened a tab or a native dialog, or began a download.
    pub left_page: bool,
    /// Whether a `mail` step among them found its message.
    pub got_mail: bool,
    /// The risky write or the confirmation that was held back.
    pub held_back: Option<String>,
}

impl StepObservation {
    /// Whether the page shows `text`, a text of a flow.
    pub(super) fn shows(&self, driver: &impl PageDriver, text: &str) -> bool {
        mentions(&self.page.text, &driver.render(text))
    }

    /// What a check expected, if that is the step that did not hold.
    pub(super) fn missed(&self) -> Option<&str> {
        self.failure.as_ref().filter(|failure| consensus::is_miss(failure.rule))?.expected.as_deref()
    }

    /// What the page's fields hold.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.page.controls.iter().filter_map(|control| control.input.as_ref())
    }

    /// The first write that the app took.
    pub(super) fn write(&self) -> Option<&Exchange> {
        let is_taken = |request: &&Exchange| request.is_write() && (200..400).contains(&request.status);
        self.requests.iter().filter(is_taken).find(|request| !says::is_telemetry(&request.url))
    }

    /// The request whose method the app does not serve.
    pub(super) fn unserved(&self) -> Option<&Exchange> {
        self.requests.iter().find(|request| matches!(request.status, 405 | 501))
    }

    /// What is wrong here, whatever was asked of the site.
    pub(super) fn fault(&self) -> Option<String> {
        let alert = self.alerts.iter().find(|alert| says::breakdown(alert) && !says::refusal(alert));
        let alert = alert.map(|alert| format!("an alert says \"{}\"", excerpt(alert, 120)));
        self.error().or(alert)
    }

    /// The fault that does not rest on the page's own words.
    pub(super) fn error(&self) -> Option<String> {
        self.errors.first().cloned().or(self.unserved().map(Exchange::describe))
    }

    /// The request that met with nothing at its address.
    pub(super) fn dead_end(&self) -> Option<String> {
        let is_meant = |request: &&Exchange| request.is_write() || self.page.status == Some(404);
        self.requests.iter().filter(is_meant).find(|request| request.status == 404).map(Exchange::describe)
    }

    /// How the site turned the input down, if it did. `before` is the page that was filled in.
    pub(super) fn refusal(&self, before: &Survey) -> Option<String> {
        let is_refused = |request: &&Exchange| request.is_write() && (400..500).contains(&request.status);
        let mut news = self.alerts.iter().chain(&self.flashes).cloned().chain([self.news(before)]);
        // A form that has done its job is often empty again, and so invalid.
        let is_invalid =
            self.inputs().any(|input| input.invalid && (!input.value.is_empty() || self.write().is_none()));
        (self.requests.iter().find(is_refused).map(Exchange::describe))
            .or_else(|| Some(format!("the page says \"{}\"", excerpt(&news.find(|text| says::refusal(text))?, 120))))
            .or_else(|| is_invalid.then(|| "a field is marked as invalid".to_owned()))
            .or_else(|| (self.page.has_login_form && !before.has_login_form).then(|| "it needs a login".to_owned()))
    }

    /// The words that `before` lacks, if this is still much the same page.
    pub(super) fn news(&self, before: &Survey) -> String {
        let mut old: Vec<_> = before.text.split(' ').take(5000).collect();
        let is_new = |word: &&str| old.iter().position(|other| other == word).map(|at| old.swap_remove(at)).is_none();
        let news: Vec<_> = self.page.text.split(' ').take(5000).filter(is_new).collect();
        if news.len() <= 60 { news.join(" ") } else { String::new() }
    }

    /// What the site answered, unless that is a word of success. It may be a refusal in words that are not known here.
    /// `usual` is text that other flows may have added to the page meanwhile.
    pub(super) fn remark(&self, before: &Survey, usual: &str) -> Option<String> {
        let known = format!("{} {usual} {}", before.text, super::values::PROSE);
        let is_new =
            |word: &&str| !word.contains(|c: char| c.is_ascii_digit()) && !known.split(' ').any(|old| old == *word);
        let is_here = route_of(&self.page.url) == route_of(&before.url);
        let news: Vec<_> =
            self.page.text.split(' ').take(if is_here { 5000 } else { 0 }).filter(is_new).take(30).collect();
        let remark = self.alerts.first().cloned().unwrap_or_else(|| news.join(" "));
        let is_success = says::succeeds(&remark) && !mentions(&remark, "not ");
        (remark.contains(char::is_alphabetic) && !is_success)
            .then(|| format!("the site answers \"{}\"", excerpt(&remark, 120)))
    }

    /// Whether nothing at all has happened since `before`.
    pub(super) fn is_still(&self, before: &Survey) -> bool {
        let place = |page: &Survey| page.url.trim_end_matches(['#', '!']).to_owned();
        self.requests.is_empty()
            && !self.left_page
            && self.page.state == before.state
            && place(&self.page) == place(before)
    }

    /// A message that appeared, and that will read the same the next time.
    pub(super) fn message(&self, before: &Survey) -> Option<&str> {
        let is_steady = |text: &&String| {
            (3..=60).contains(&text.len())
                && !text.contains(|c: char| c.is_ascii_digit() || "{}…".contains(c))
                && !mentions(&before.text, text)
                && mentions(&self.page.text, text)
        };
        self.alerts.iter().chain(&self.flashes).chain(&self.page.headings).find(is_steady).map(String::as_str)
    }

    /// Why a rehearsal cannot go on from here.
    pub(super) fn go_on(&self) -> Result<()> {
        match (&self.held_back, &self.failure) {
            (Some(risky), _) => Err(NoFlow::LeftAlone(risky.to_string())),
            (_, Some(failure)) => Err(NoFlow::Fruitless(failure.reason())),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(path: &str, text: &str) -> Survey {
        serde_json::from_value(json!({"url": format!("http://a.test{path}"), "text": text})).unwrap()
    }

    #[test]
    fn an_answer_in_unknown_words_may_be_a_refusal() {
        let remark = |path, text| {
            StepObservation { page: page(path, text), ..StepObservation::default() }
                .remark(&page("/new", "ISBN"), "Milk")
        };
        assert!(
            remark("/new", "That has the wrong check digit ISBN").is_some()
                && remark("/new", "ISBN not saved").is_some()
        );
        for (path, text) in
            [("/new", "ISBN"), ("/new", "Book added ISBN"), ("/new", "ISBN Milk ux12"), ("/", "All books")]
        {
            assert_eq!(remark(path, text), None, "{text}");
        }
    }
}
