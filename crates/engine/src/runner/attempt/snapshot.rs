//! The page after a step, in the form in which two are compared.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path};

use tokio::sync::Notify;
use uiproof_core::observation::snapshot::{Snapshot, TextLine};
use uiproof_core::observation::survey::Survey;
use uiproof_core::observation::{Activity, Alert, Resource};
use uiproof_judge::checks::address;
use uiproof_judge::rules::screen;
use uiproof_judge::values::wording::shows_progress;
use uiproof_probe::BrowserError;

use crate::runner::SLOW_ANSWER;
use crate::runner::prelude::*;

/// The wait for a blank page to draw. Only its pauses count, since a page on a busy machine may work for much longer.
#[derive(Default)]
struct BlankWait {
    requests: usize,
    waited: Duration,
}

impl BlankWait {
    const PAUSE: Duration = Duration::from_millis(200);

    /// Whether to pause once more. A page that has made further `requests` for code is still loading, and gets its `limit` anew.
    fn goes_on(&mut self, requests: usize, limit: Duration) -> bool {
        let is_loading = std::mem::replace(&mut self.requests, requests) < requests;
        self.waited = if is_loading { Self::PAUSE } else { self.waited + Self::PAUSE };
        self.waited <= limit
    }
}

/// The settled page. `wake` has the wait begin anew.
pub async fn settled(attempt: &FlowAttempt<'_>, wake: &Notify) -> Result<(Survey, Snapshot), BrowserError> {
    let (session, deadline) = (&attempt.session, Instant::now() + SLOW_ANSWER);
    let mut blank = BlankWait::default();
    loop {
        let settled = session.settle(Patience::Verdict, deadline.saturating_duration_since(Instant::now()));
        let seen = tokio::select! {
            seen = async { settled.await?; session.snapshot().await } => seen,
            () = wake.notified(), if Instant::now() < deadline => continue,
        };
        match seen {
            // The page has moved on by itself.
            Err(BrowserError::Gone) if Instant::now() < deadline && !session.tabs().0.is_empty() => {}
            // On a busy machine, a dev server may take long over a module.
            Ok(_) if Instant::now() < deadline && session.awaits_code(SLOW_ANSWER) => {
                tokio::time::sleep(BlankWait::PAUSE).await;
            }
            // A large app may be quiet for a moment before it draws its first screen.
            Ok((_, page))
                if is_blank(&page)
                    && !attempt.visit.asked.is_empty()
                    && attempt.final_failure().is_none()
                    && Instant::now() < deadline
                    && blank.goes_on(session.activity(code_requests), attempt.context.project.config.step_timeout) =>
            {
                tokio::time::sleep(BlankWait::PAUSE).await;
            }
            seen => return seen,
        }
    }
}

fn is_blank(page: &Snapshot) -> bool {
    page.controls.is_empty() && page.lines.iter().all(|line| line.place.group == "title")
}

fn code_requests(activity: &Activity) -> usize {
    activity.requests.iter().filter(|request| request.resource == Resource::Code).count()
}

/// The texts of the alerts of `step`. A page that loads data may first draw a status line without it, and whether that
/// is caught before the data comes is chance.
pub fn compared_alerts(activity: &Activity, step: usize, is_input: bool) -> impl Iterator<Item = &String> {
    let last_read =
        activity.requests.iter().rfind(|it| it.step == step && it.resource == Resource::Data && !it.background);
    let is_ahead = move |alert: &Alert| alert.is_loading || last_read.is_some_and(|read| alert.at < read.began);
    let is_chance =
        move |alert: &Alert| !is_input && is_ahead(alert) && alert.polite && !alert.marked && !alert.success;
    activity.alerts.iter().filter(move |alert| alert.step == step && !is_chance(alert)).map(|alert| &alert.text)
}

/// Adds the texts of alerts and dialogs as lines of their own, unless the page still shows them.
pub fn add_alerts<'t>(snapshot: &mut Snapshot, texts: impl Iterator<Item = &'t String>) {
    let shown: String = snapshot.lines.iter().map(|line| line.text.replace(' ', "")).collect();
    // A live region such as "Loading…" comes and goes, and which of its texts were caught is chance.
    let is_news = |text: &&String| !shown.contains(&text.replace([' ', '\n'], "")) && !shows_progress(text);
    for text in texts.filter(is_news).collect::<BTreeSet<_>>() {
        let mut line = TextLine { text: text.clone(), ..TextLine::default() };
        "alert".clone_into(&mut line.place.group);
        snapshot.lines.push(line);
    }
}

/// The rules that the screen breaks.
pub async fn screen_findings(attempt: &FlowAttempt<'_>) -> Vec<Finding> {
    let Ok(screen) = attempt.session.screen().await else { return Vec::new() };
    // A held write leaves a spinner that would otherwise go.
    let broken = screen::review(&screen, false).into_iter().map(|broken| broken.finding);
    broken.filter(|it| it.rule != Rule::StuckSpinner && !attempt.rules.lifts(it.rule, attempt.number())).collect()
}

/// Takes the project's `root` out of the paths in a dev server's error, since the base runs from a copy.
fn drop_folder(snapshot: &mut Snapshot, root: &Path) {
    // Vite writes forward slashes on any system. The space keeps a root such as `/app` from matching within a path.
    let folder = format!(" {}/", root.display()).replace(MAIN_SEPARATOR, "/");
    for fault in snapshot.faults.iter_mut().filter(|fault| fault.rule == Rule::ErrorOverlay) {
        fault.text = fault.text.replace(&folder, " ");
    }
}

/// Takes the secrets out of a snapshot, and the address of the server or the folder that it came from.
/// `aliases` are the origins of the app's other versions.
pub fn publish(snapshot: &mut Snapshot, attempt: &FlowAttempt<'_>, aliases: &[String]) {
    drop_folder(snapshot, &attempt.context.project.root);
    let (origin, redactor) = (address::origin(&attempt.rules.base_url), attempt.redactor());
    let home = attempt.session.home().filter(|home| home.starts_with("file:")).and_then(|home| home.split('#').next());
    let folder = home.and_then(|home| Some(home.split('?').next()?.rsplit_once('/')?.0));
    let Snapshot { address, lines, controls, writes, faults, failure, checked, .. } = snapshot;
    let mut texts = vec![address];
    texts.extend(lines.iter_mut().map(|line| &mut line.text).chain(checked));
    texts.extend(faults.iter_mut().chain(failure).map(|fault| &mut fault.text));
    for control in controls {
        redactor.clean_value(&control.name, &mut control.value);
        texts.extend([&mut control.name, &mut control.value, &mut control.target, &mut control.selector]);
        texts.extend(control.href.iter_mut().chain(&mut control.within).chain(&mut control.near));
    }
    for write in writes {
        write.fields.iter_mut().for_each(|(name, value)| redactor.clean_value(name, value));
        texts.extend(write.fields.iter_mut().map(|(_, value)| value).chain([&mut write.path]));
    }
    for text in texts {
        if let Some((home, folder)) = home.zip(folder) {
            *text = text.replace(home, "/").replace(folder, "");
        }
        for origin in origin.iter().chain(aliases) {
            let port = origin.rsplit_once(':').map(|(_, port)| port).filter(|port| port.parse::<u16>().is_ok());
            *text = text.replace(origin, "");
            for written in port.iter().flat_map(|port| [format!(":{port}"), format!("%3A{port}")]) {
                *text = text.replace(&written, "");
            }
        }
        redactor.clean(text);
    }
}

#[cfg(test)]
mod tests {
    use uiproof_core::observation::Request;
    use uiproof_core::observation::snapshot::PageFault;

    use super::*;

    #[test]
    fn a_page_with_only_a_title_is_blank() {
        let page = |groups: &[&str]| {
            let mut lines = vec![TextLine::default(); groups.len()];
            lines.iter_mut().zip(groups).for_each(|(line, group)| (*group).clone_into(&mut line.place.group));
            Snapshot { lines, ..Snapshot::default() }
        };
        assert_eq!([page(&[]), page(&["title"]), page(&["/h1", "title"])].map(|it| is_blank(&it)), [true, true, false]);
    }

    #[test]
    fn a_status_line_from_before_the_data_is_not_compared() {
        let status = |text: &str, at| Alert { text: text.into(), polite: true, step: 1, at, ..Alert::default() };
        let alerts = vec![
            status("No items", 1),
            Alert { marked: true, ..status("Offline", 1) },
            Alert { is_loading: true, ..status("Still none", 3) },
            status("Welcome back", 4),
        ];
        let requests = vec![Request { resource: Resource::Data, step: 1, began: 2, ..Request::default() }];
        let activity = Activity { alerts, requests, ..Activity::default() };
        assert_eq!(compared_alerts(&activity, 1, false).collect::<Vec<_>>(), ["Offline", "Welcome back"]);
        assert_eq!(compared_alerts(&activity, 1, true).count(), 4);
    }

    #[test]
    fn a_fault_reads_the_same_in_a_checkout_and_in_its_copy() {
        let text_in = |root: &str| {
            let text = format!("Failed to resolve import. Does the file exist? {root}/src/a.tsx:3:30");
            let mut page =
                Snapshot { faults: vec![PageFault { rule: Rule::ErrorOverlay, text }], ..Snapshot::default() };
            drop_folder(&mut page, Path::new(root));
            page.faults.remove(0).text
        };
        assert_eq!(text_in("/home/shop"), "Failed to resolve import. Does the file exist? src/a.tsx:3:30");
        assert_eq!(text_in("/home/shop"), text_in("/tmp/copy/shop"));
    }

    #[test]
    fn a_blank_page_is_waited_for_while_it_loads_code() {
        let (mut wait, limit) = (BlankWait::default(), BlankWait::PAUSE * 2);
        assert_eq!(
            [5, 5, 6, 7, 7, 7].map(|requests| wait.goes_on(requests, limit)),
            [true, true, true, true, true, false]
        );
    }
}
