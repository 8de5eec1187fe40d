//! Whether a flow's actions caused its declared effects.

use uiproof_core::flow::{DomChange, Effect, EffectKind};
use uiproof_core::observation::{ElementState, Matches, TextSighting};

use crate::prelude::*;
use crate::rules::write_refused;

/// What a DOM effect is about, at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DomState {
    /// How many times the text or the element is visible.
    pub count: usize,
    /// Whether the text has been visible since the last action, if only briefly.
    pub flashed: bool,
    /// The element's text.
    pub text: String,
    /// A place where it could be without being seen.
    pub blind_spot: Option<String>,
}

impl DomState {
    /// The state of the elements that are to `change`.
    pub fn of_elements(matches: Matches, change: DomChange) -> Self {
        let counts =
            |one: &&ElementState| if change == DomChange::Disappears { one.shows() } else { one.hidden.is_none() };
        let texts: Vec<_> = matches.elements.iter().filter(counts).map(|element| element.text.as_str()).collect();
        Self {
            count: texts.len(),
            flashed: false,
            text: texts.join(" "),
            blind_spot: matches.blind_spots.first().cloned(),
        }
    }

    /// The state of a text that is to `change`.
    pub fn of_text(seen: TextSighting, flashed: bool, change: DomChange) -> Self {
        // Text that a dialog lies over has not gone.
        let is_covered = change == DomChange::Disappears && seen.obstacle.is_some_and(|it| it.contains("covered"));
        let blind_spot = seen.blind_spots.into_iter().next();
        Self { count: seen.visible.max(is_covered.into()), flashed, text: String::new(), blind_spot }
    }
}

/// Whether a `text` that showed briefly after the clock stood at `since` is an effect. It is none if it showed only
/// until a write was refused.
pub fn flash_counts(text: &str, since: u64, activity: &Activity, rules: &RuleContext) -> bool {
    !requests::refused_writes(activity, rules).iter().any(|write| write.answered > Some(since))
        && write_refused::withdrawal(activity, text, since).is_none()
}

/// How things stood just before the flow's first action.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Baseline {
    /// The [`Activity::clock`].
    pub clock: u64,
    /// The address.
    pub url: String,
    /// The state of each effect, in their order. It is the default for those that are not about the DOM.
    pub dom: Vec<DomState>,
}

/// What `effect` asks for, for a message.
pub fn describe(effect: &EffectKind) -> String {
    match effect {
        EffectKind::Request { method, url, status } => {
            let status = status.as_ref().map_or("a status below 400".to_owned(), ToString::to_string);
            format!("{} {url} returns {status}", method.as_deref().unwrap_or("a request to"))
        }
        EffectKind::Dom { text, selector, change } => {
            let verb = match change {
                DomChange::Appears => "appears",
                DomChange::Disappears => "disappears",
                DomChange::Changes => "changes",
            };
            match (text, selector) {
                (Some(text), Some(selector)) => format!("\"{text}\" {verb} in {selector}"),
                (Some(text), None) => format!("\"{text}\" {verb}"),
                (None, selector) => format!("{} {verb}", selector.as_deref().unwrap_or_default()),
            }
        }
        EffectKind::Url(url) => format!("the address becomes {url}"),
        EffectKind::Console(text) => format!("\"{text}\" is logged"),
    }
}

/// Whether `request` is the one that `effect` declares, with the declared answer.
pub(crate) fn describes(effect: &EffectKind, request: &Request, base: &str) -> bool {
    let EffectKind::Request { method, url, status } = effect else { return false };
    let is_answered = |answer: u16| status.as_ref().map_or(answer < 400, |status| status.matches(answer));
    method.as_ref().is_none_or(|method| *method == request.method)
        && request.status.is_some_and(is_answered)
        && address::matches(url, &request.url, base)
}

/// Judges an effect on the network, the address or the console. `url` is the current address.
pub fn witness(effect: &EffectKind, before: &Baseline, activity: &Activity, url: &str, rules: &RuleContext) -> Outcome {
    let (base, unless_dropped) = (&rules.base_url, |seen: String| {
        if activity.dropped > 0 {
            Outcome::Unobserved(format!("{seen}, but the log overflowed"))
        } else {
            Outcome::Missing(seen)
        }
    });
    match effect {
        EffectKind::Request { url: wanted, .. } => {
            // A poll that the page's load set off would have been sent without the flow.
            let is_caused = |request: &&Request| {
                request.began > before.clock && (!request.background || request.trigger == Trigger::Input)
            };
            let caused: Vec<_> = activity.requests.iter().filter(is_caused).collect();
            if let Some(request) = caused.iter().find(|request| describes(effect, request, base)) {
                return Outcome::Held(rules.describe(request));
            }
            let near =
                caused.iter().filter(|request| request.is_write() || address::matches(wanted, &request.url, base));
            let near: Vec<_> = near.take(4).map(|request| rules.describe(request)).collect();
            unless_dropped(if near.is_empty() {
                "the flow's actions sent no such request".to_owned()
            } else {
                format!("the flow's actions sent only: {}", near.join("; "))
            })
        }
        EffectKind::Url(wanted) if !address::matches(wanted, url, base) => {
            Outcome::Wrong(format!("the address is {url}"))
        }
        EffectKind::Url(_) if before.url == url => {
            Outcome::Wrong(format!("the address was {url} before the first action too"))
        }
        EffectKind::Url(_) => Outcome::Held(url.to_owned()),
        EffectKind::Console(text) => {
            match activity.log.iter().rev().find(|entry| Matching::Words.finds(&entry.text, text)) {
                Some(entry) if entry.at > before.clock => Outcome::Held(entry.text.clone()),
                Some(_) => unless_dropped("it was logged only before the first action".to_owned()),
                None => unless_dropped("it was not logged".to_owned()),
            }
        }
        EffectKind::Dom { .. } => Outcome::Unobserved("the page was not looked at".to_owned()),
    }
}

/// Judges a DOM effect on two looks at the page.
pub fn witness_dom(change: DomChange, before: &DomState, now: &DomState) -> Outcome {
    match change {
        DomChange::Appears if now.count > before.count || now.flashed && before.count == 0 => {
            Outcome::Held("it appeared".to_owned())
        }
        DomChange::Appears if now.count > 0 => Outcome::Wrong("it was there before the first action too".to_owned()),
        DomChange::Appears => Outcome::Missing("it did not appear".to_owned()),
        DomChange::Disappears if before.count == 0 => {
            Outcome::Wrong("it was not there before the first action either".to_owned())
        }
        DomChange::Disappears if now.count > 0 => Outcome::Wrong("it is still visible".to_owned()),
        DomChange::Disappears => match &now.blind_spot {
            Some(spot) => Outcome::Unobserved(format!("it is gone from view, but {spot}")),
            None => Outcome::Held("it disappeared".to_owned()),
        },
        DomChange::Changes if now.count == 0 => Outcome::Missing("it is not visible".to_owned()),
        DomChange::Changes => Outcome::of(
            normalize(&now.text) != normalize(&before.text),
            format!("it shows \"{}\", and showed \"{}\" before", now.text, before.text),
        ),
    }
}

/// Fails unless the `outcome` of `effect` holds.
pub fn check(outcome: &Outcome, effect: &EffectKind) -> Checked {
    super::unless_held(outcome, Rule::EffectNotWitnessed, "an effect was not witnessed", describe(effect))
}

/// The finding on an effect whose prose cannot be read.
pub fn unreadable(effect: &Effect) -> Finding {
    let finding = Finding::new(Rule::Uncertain, "this effect cannot be read, and is not assumed");
    finding.cause(effect.example()).at(effect.span())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use uiproof_core::flow::StatusPattern;
    use uiproof_core::observation::{LogEntry, LogKind};

    fn holds(effect: &EffectKind, activity: Activity, url: &str) -> bool {
        let before = Baseline { clock: 10, url: "http://a.test/start".into(), dom: Vec::new() };
        witness(effect, &before, &activity, url, &crate::fixtures::rules()).holds()
    }

    #[test]
    fn a_request_counts_only_if_the_flow_caused_it_and_it_was_answered_as_declared() {
        let effect = EffectKind::Request {
            method: Some("POST".into()),
            url: "/api/orders".into(),
            status: StatusPattern::parse("2xx"),
        };
        let sound = Request {
            method: "POST".into(),
            url: "http://a.test/api/orders?x=1".into(),
            status: Some(201),
            began: 11,
            ..Request::default()
        };
        let seen = |request| holds(&effect, Activity { requests: vec![request], ..Activity::default() }, "");
        assert!(seen(sound.clone()));
        assert!(!seen(Request { began: 9, ..sound.clone() }));
        assert!(!seen(Request { background: true, ..sound.clone() }));
        assert!(
            !seen(Request { status: Some(409), ..sound.clone() }) && !seen(Request { status: None, ..sound.clone() })
        );
        assert!(!seen(Request { method: "GET".into(), ..sound.clone() }));
        assert!(!seen(Request { url: "http://a.test/api/orders/draft".into(), ..sound }));
    }

    #[test]
    fn an_address_or_a_log_line_from_before_does_not_count() {
        let to = |path: &str| EffectKind::Url(path.into());
        assert!(holds(&to("/done"), Activity::default(), "http://a.test/done"));
        assert!(!holds(&to("/start"), Activity::default(), "http://a.test/start"));
        let logged = |at| Activity {
            log: vec![LogEntry { step: 1, kind: LogKind::Log, text: "sent".into(), stack: vec![], at }],
            ..Activity::default()
        };
        assert_eq!([9, 11].map(|at| holds(&EffectKind::Console("sent".into()), logged(at), "")), [false, true]);
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn a_page_that_stays_the_same_witnesses_nothing(count in 0..3usize, text in "[ab]{0,2}") {
            let state = DomState { count, flashed: count > 0, text, blind_spot: None };
            for change in [DomChange::Appears, DomChange::Disappears, DomChange::Changes] {
                prop_assert!(!witness_dom(change, &state, &state).holds());
            }
        }
    }

    #[test]
    fn what_is_covered_has_not_gone_and_what_showed_until_a_refusal_has_not_come() {
        let covered = || TextSighting { obstacle: Some("it is covered by a dialog".into()), ..TextSighting::default() };
        let counts =
            [DomChange::Disappears, DomChange::Appears].map(|change| DomState::of_text(covered(), false, change).count);
        assert_eq!(counts, [1, 0]);
        let after = |status| Activity { requests: vec![crate::fixtures::sent("POST", status)], ..Activity::default() };
        assert_eq!(
            [200, 403].map(|status| flash_counts("Saved", 5, &after(status), &crate::fixtures::rules())),
            [true, false]
        );
    }
}
