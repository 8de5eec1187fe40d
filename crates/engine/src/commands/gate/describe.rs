//! Puts what was observed into findings: the line that causes each, both values, the steps, and the check to paste.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use uiproof_core::flow::{Flow, Line};
use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::observation::survey::{Role, step_on};
use uiproof_core::text::excerpt;
use uiproof_judge::proof::paste::{absent, check_for, control_of, literal};
use uiproof_judge::proof::{Account, Difference, DifferenceKind, Reordered, StepKind, reordered_rows, route_of};
use uiproof_strategy::explore::change::Way;
use uiproof_strategy::impact::units::{FileChange, Fired, Unit, UnitKind, may_serve};

use super::app_change::AppChange;
use super::finding::{ChangeFinding, FindingKind};
use super::observe::{NewLayoutFault, Observed, Pair};
use super::ran::Watch;
use crate::files;
use crate::runner::context::CommandContext;
use crate::runner::replay::REPLAY_ID;

/// How many values of one place a finding shows.
const MAX_VALUES: usize = 4;
/// A screen that differs in more places than this gets one finding for them all.
const MAX_PLACES: usize = 4;

pub(super) struct Describer<'a> {
    pub command: &'a CommandContext<'a>,
    pub change: &'a AppChange,
    pub observed: &'a Observed,
    pub watch: &'a Watch,
    pub flows: &'a [&'a Flow],
}

/// As in `when "Like" is clicked on /cart`.
fn when(pair: &Pair, step: usize) -> String {
    let acted = (0..=step).rfind(|at| !pair.now.steps[*at].is_check()).unwrap_or(0);
    let (line, address) = (&pair.way.script.steps[acted], |at: usize| &pair.now.snapshots[at].address);
    let before = acted.saturating_sub(1);
    let named =
        pair.now.snapshots[before].controls.iter().find(|it| it.selector == line.text("target") && !it.name.is_empty());
    let target = excerpt(named.map_or(line.text("target"), |control| &control.name), 60);
    match line.text("action") {
        "click" => format!("when \"{target}\" is clicked on {}", address(before)),
        "reload" => format!("when {} is reloaded", address(step)),
        action if pair.now.steps[acted].kind == StepKind::Input => {
            format!("after {action} \"{target}\" on {}", address(before))
        }
        _ if address(step).starts_with('/') => format!("on {}", address(step)),
        _ => format!("on {}", Some(line.text("url")).filter(|url| !url.is_empty()).unwrap_or("/")),
    }
}

/// Whether it is a control that the diff names. What such a control does needs a flow of its own.
fn adds_control(difference: &Difference) -> bool {
    difference.kind == DifferenceKind::NewControl && difference.is_spelled
}

/// The steps that lead to a new control, and the one that works it.
fn way_to_use(pair: &Pair, new: &Difference) -> Way {
    let mut way = pair.way.first(new.step + 1).without_checks();
    let shown = control_of(new, &pair.now.snapshots[new.step]);
    let mut surveyed = pair.now.surveys.get(new.step).into_iter().flat_map(|page| &page.controls);
    if let Some(control) = surveyed.find(|it| shown.is_some_and(|shown| shown.selector == it.selector)) {
        let step = step_on(control.role.action(), control);
        let step = match control.role {
            Role::Field => step.with("value", "TEXT"),
            Role::Select => step.with("option", "OPTION"),
            Role::File => step.with("file", "PATH"),
            _ => step,
        };
        way.extend(&[step], false);
    }
    way
}

impl Describer<'_> {
    /// The file and the line that add the words of a difference which the diff spells out.
    fn literal_of(&self, difference: &Difference) -> Option<(&str, u32)> {
        let files = self.change.files.iter().filter(|_| difference.is_spelled);
        let mut added = files.flat_map(|file| file.added_texts.iter().map(move |literal| (file, literal)));
        added.find(|(_, literal)| literal.text == difference.subject).map(|(file, it)| (file.file.as_str(), it.line))
    }

    /// What to write in the step `number` of `flow`, if that expects a text which the diff has reworded.
    pub fn rewording(&self, flow: &Flow, number: usize) -> Option<String> {
        let pair = self.observed.pair_of(flow)?;
        let step = pair.way.script.steps.get(number.checked_sub(1)?).filter(|step| step.is(&["assert_text"]))?;
        let is_its = |it: &&Difference| it.is_spelled && !it.now.is_empty() && it.base.contains(step.text("expected"));
        let new = literal(&pair.differences.iter().filter(|it| it.kind == DifferenceKind::Text).find(is_its)?.now);
        let (file, check) = (flow.files.first()?, Line::new("assert_text").with("expected", new));
        Some(format!("step {number} of {file} expects a text that the change rewords; if meant, write: - {check}"))
    }

    /// The unit that ran last before the screen after `step`, or else the start of the change. Of several, it is the one
    /// whose edit has most of the words that differ.
    fn blame(&self, pair: &Pair, step: usize, finding: &mut ChangeFinding) {
        let is_of_looks = finding.kind == FindingKind::Layout;
        let [base, now] = [&finding.base, &finding.now].map(|it| it.clone().unwrap_or_default());
        let ran_in = |fired: Fired| {
            let units = self.change.units().filter(|(_, unit)| unit.ran(&fired));
            let unlikely = |(file, unit): &(&FileChange, &Unit)| {
                let shared_words = Reverse(file.edited_words_among(unit, &base, &now));
                ((unit.kind == UnitKind::Style) != is_of_looks, shared_words, unit.kind == UnitKind::Reader)
            };
            units.min_by_key(unlikely).map(|(file, unit)| (file, Some(unit.line)))
        };
        let first_changed = || {
            let file = self.change.files.iter().min_by_key(|file| (file.is_inert, !file.has_logic))?;
            let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines);
            Some((file, lines.filter(|line| line.before.is_none()).find_map(|line| line.after)))
        };
        let fired =
            (0..=step).rev().map(|step| pair.fired_in(step, self.watch)).chain([self.observed.at_start.clone()]);
        if let Some((file, line)) = fired.filter_map(ran_in).next().or_else(first_changed) {
            (finding.file, finding.line) = (Some(file.file.clone()), line);
        }
    }

    /// Gives `finding` the steps of `way`, which is a part of the flow `flow` if that is named.
    fn lead_by(&self, way: &Way, flow: Option<&String>, finding: &mut ChangeFinding) {
        finding.steps.clone_from(&way.script.steps);
        for step in finding.steps.iter_mut().skip(way.written) {
            step.0.remove("timeout");
        }
        let redactor = self.command.secrets.redactor();
        for value in finding.steps.iter_mut().flat_map(|step| step.0.values_mut()) {
            if let serde_json::Value::String(text) = value {
                redactor.clean(text);
            }
        }
        finding.requires_auth = way.signs_in();
        finding.flow_file =
            self.flows.iter().find(|it| Some(&it.id) == flow).and_then(|flow| flow.files.first().cloned());
    }

    fn keep_picture(&self, name: &str, png: Option<&Vec<u8>>) -> Option<String> {
        let evidence = &self.command.evidence;
        let path = evidence.dir(REPLAY_ID).join(format!("{name}.png"));
        files::write(&path, png?).ok().map(|()| evidence.cite(&path))
    }

    /// One finding for each place that differs, the gravest first. `app` names their pictures.
    pub fn differences(&self, app: &str) -> Vec<ChangeFinding> {
        let (mut findings, mut told) = (Vec::new(), BTreeSet::new());
        for (at, pair) in self.observed.pairs.iter().enumerate() {
            let mut open: Vec<_> = pair.open().collect();
            while let Some(first) = open.first().copied() {
                let is_of_screen = |it: &Difference| {
                    it.kind >= DifferenceKind::GoneControl || !it.is_spelled && it.kind == DifferenceKind::NewControl
                };
                let of_screen = open.iter().filter(|it| it.step == first.step && is_of_screen(it));
                let is_widespread = of_screen.map(|it| &it.place.group).collect::<BTreeSet<_>>().len() > MAX_PLACES;
                let is_beside = |other: &&Difference| {
                    let is_same_part = is_widespread
                        || other.place.group == first.place.group
                        || other.region.is_some() && other.region == first.region;
                    let is_same_write = other.subject == first.subject && other.kind == first.kind;
                    other.step == first.step
                        && if is_of_screen(first) { is_of_screen(other) && is_same_part } else { is_same_write }
                };
                let (group, rest): (Vec<_>, Vec<_>) = open.iter().copied().partition(is_beside);
                open = rest;
                // A place that differs mostly goes on differing, with other values.
                let place =
                    (route_of(&pair.now.snapshots[first.step].address), &first.place.group, first.kind, &first.subject);
                if !told.insert(place) {
                    continue;
                }
                let mut finding = of_differences(&group, pair);
                match self.literal_of(first) {
                    Some((file, line)) => (finding.file, finding.line) = (Some(file.to_owned()), Some(line)),
                    None => self.blame(pair, first.step, &mut finding),
                }
                if adds_control(first) {
                    self.lead_by(&way_to_use(pair, first), None, &mut finding);
                    let folder = self.command.project.name_of(&self.command.project.suite_dir);
                    finding.advice =
                        Some(format!("save these as a flow in {folder}/, and add a check such as `assert_text`"));
                } else {
                    self.lead_by(&pair.way.first(first.step + 1), pair.flow.as_ref(), &mut finding);
                }
                let name = |side: &str| uiproof_core::text::file_name(&format!("{app}-{at}-{}-{side}", first.step));
                finding.now_screen = self.keep_picture(&name("now"), pair.now.pictures.get(&first.step));
                finding.base_screen =
                    self.keep_picture(&name("base"), pair.base.as_ref().and_then(|it| it.pictures.get(&first.step)));
                findings.push(finding);
            }
        }
        for (number, NewLayoutFault { fault, at: (pair, step), way }) in self.observed.layout.iter().enumerate() {
            let pair = &self.observed.pairs[*pair];
            let mut finding =
                ChangeFinding::new(FindingKind::Layout, format!("breaks the layout {}", when(pair, *step)));
            finding.now = Some(fault.describe(&self.command.secrets.redactor()));
            self.blame(pair, *step, &mut finding);
            self.lead_by(way, None, &mut finding);
            let name = uiproof_core::text::file_name(&format!("{app}-layout-{number}"));
            finding.now_screen = self.keep_picture(&name, fault.picture.as_ref());
            findings.push(finding);
        }
        findings
    }

    /// The finding on `units` of `file`, which never ran. They are neighbours, and the first speaks for them.
    pub fn never_ran(&self, file: &FileChange, units: &[&Unit]) -> ChangeFinding {
        let unit = units[0];
        let what = match unit.kind {
            UnitKind::Style => "matches nothing on any screen that was seen",
            UnitKind::Template | UnitKind::Branch => "never showed",
            UnitKind::Reader => "reads a value that has changed, and never ran",
            UnitKind::Removal => "has lost code, and never ran",
            UnitKind::Statement | UnitKind::Function => "never ran",
        };
        let others = units[1..].iter().map(|unit| unit.line).filter(|line| *line != unit.line).collect::<BTreeSet<_>>();
        let others: Vec<_> = others.iter().take(8).map(u32::to_string).collect();
        let also = if others.is_empty() { String::new() } else { format!(" (nor did line {})", others.join(", ")) };
        let mut finding = ChangeFinding::new(FindingKind::NeverRan, format!("{what}{also}"));
        (finding.file, finding.line) = (Some(file.file.clone()), Some(unit.line));

        let steps =
            || self.observed.pairs.iter().flat_map(|pair| (0..pair.now.snapshots.len()).map(move |step| (pair, step)));
        let distance = |(pair, step): &(&Pair, usize)| unit.distance(&pair.fired_in(*step, self.watch));
        let nearest = steps().filter(|at| distance(at).is_some()).min_by_key(distance);
        let route = |(pair, step): (&Pair, usize)| route_of(&pair.now.snapshots[step].address);
        let is_held = |(pair, step): &(&Pair, usize)| {
            pair.now.first_held == Some(*step) && !pair.now.snapshots[*step].writes.is_empty()
        };
        let is_on_server = !self.change.of_pages.contains(&file.file) || nearest.is_none();
        let held = steps().filter(is_held).filter(|_| unit.kind != UnitKind::Style && unit.kind != UnitKind::Template);
        let held = held.filter(|at| nearest.map_or(is_on_server, |nearest| route(nearest) == route(*at)));
        let (served, is_of_start) = (file.route_around(unit), unit.distance(&self.observed.at_start).is_some());
        let is_visited = |route: &str| {
            let pages = steps().map(|(pair, step)| &pair.now.snapshots[step]);
            let mut paths = pages.flat_map(|page| page.writes.iter().map(|it| &it.path).chain([&page.address]));
            paths.any(|path| may_serve(route, path))
        };
        // A helper is more likely behind a changed handler that nothing has called than behind some other write.
        let has_idle_handler =
            self.change.units().any(|(file, unit)| file.route_around(unit).is_some_and(|route| !is_visited(route)));
        let held = held.filter(|(pair, step)| match served {
            Some(route) => pair.now.snapshots[*step].writes.iter().any(|write| may_serve(route, &write.path)),
            None => nearest.is_some() || !is_of_start && !has_idle_handler,
        });
        // Of several writes, the one whose own handler ran is the likeliest, and then the one with most filled in.
        let held = held.min_by_key(|at| (distance(at).unwrap_or(usize::MAX), std::cmp::Reverse(at.1)));
        let advice = match (held, nearest) {
            (Some((pair, step)), _) => {
                let write = &pair.now.snapshots[step].writes[0];
                finding.message += &format!(
                    "; it may be behind {} {}, which is sent {} and was held back",
                    write.method,
                    write.path,
                    when(pair, step)
                );
                "write a flow that sends it and checks the outcome"
            }
            (None, Some((pair, step))) => {
                finding.message += &format!("; the code around it ran {}", when(pair, step));
                "write a flow that leads there and checks the outcome; `mocks` can bring on an error or an empty list"
            }
            (None, None) if is_of_start && served.is_none() => {
                finding.message += "; the code around it ran as the server started";
                "give the app the setting that leads there, or list the file under `verify.ignore`"
            }
            (None, None) => {
                let page = self.change.pages_with(file).next();
                let of_page = page.map(|page| format!("; the page {} uses it", page.shown_route()));
                finding.message.extend(served.map(|route| format!("; it serves {route}")).or(of_page));
                "write a flow that reaches it and checks the outcome, or list the file under `verify.ignore`"
            }
        };
        if let Some((pair, step)) = held.or(nearest) {
            let way =
                pair.short_ways.range(step..).next().map_or_else(|| pair.way.first(step + 1), |(_, way)| way.clone());
            self.lead_by(&way, pair.flow.as_ref(), &mut finding);
        }
        finding.advice = Some(advice.to_owned());
        finding
    }

    /// What was seen of `file` that speaks for it, as in `shows "Town" on /profile`.
    pub fn accounted(&self, file: &FileChange) -> Option<String> {
        let mut accounted =
            self.observed.pairs.iter().flat_map(|pair| pair.differences.iter().map(move |it| (pair, it)));
        accounted.find_map(|(pair, difference)| {
            let (address, text) = (&pair.now.snapshots[difference.step].address, excerpt(&difference.now, 60));
            let is_its_text = file.added_texts.iter().any(|literal| difference.now.contains(&literal.text));
            let has_run = file.is_touched(&pair.fired_before(difference.step + 1, self.watch));
            match difference.account.as_ref()? {
                Account::Spelled if is_its_text => Some(format!("shows \"{text}\" on {address}")),
                Account::Checked(flow) if has_run => {
                    Some(format!("the flow {flow} checks what it changes on {address}"))
                }
                _ => None,
            }
        })
    }
}

/// The message, the values and the check for differences of one place.
fn of_differences(group: &[&Difference], pair: &Pair) -> ChangeFinding {
    let first = group[0];
    let (page, when) = (&pair.now.snapshots[first.step], when(pair, first.step));
    let (subject, now) = (&first.subject, &first.now);
    let (kind, message) = match first.kind {
        DifferenceKind::Fault if subject == "uncaught-error" => (FindingKind::Error, format!("throws {when}")),
        DifferenceKind::Fault => (FindingKind::Error, format!("fails {when} [{subject}]")),
        DifferenceKind::BadValue => (FindingKind::Error, format!("shows {subject} {when}")),
        DifferenceKind::DeadControl => (FindingKind::DeadControl, format!("does nothing {when}")),
        DifferenceKind::Blocked => (FindingKind::Difference, format!("keeps a step from being taken {when}")),
        _ if adds_control(first) => {
            (FindingKind::Difference, format!("adds the {now} {when}, and no flow checks what it does"))
        }
        DifferenceKind::NewWrite => {
            (FindingKind::Difference, format!("sends more {when}, and no flow sends {subject}"))
        }
        DifferenceKind::ChangedWrite => {
            (FindingKind::Difference, format!("changes what is sent {when} ({subject}), and no flow checks it"))
        }
        DifferenceKind::Address => (FindingKind::Difference, format!("leads elsewhere {when}, and no flow checks it")),
        DifferenceKind::Link if first.is_spelled => (
            FindingKind::Difference,
            format!("has a link \"{subject}\" {when} that was not seen to lead to a sound page"),
        ),
        _ => (FindingKind::Difference, format!("changes what shows {when}, and no flow checks it")),
    };
    let values = |side: fn(&Difference) -> &String| {
        let shown = |it: &&Difference| match it.kind {
            DifferenceKind::State | DifferenceKind::Link if !side(it).is_empty() => {
                format!("\"{}\": {}", it.subject, side(it))
            }
            _ => side(it).clone(),
        };
        listed(group.iter().map(shown).filter(|value| !value.is_empty()).collect())
    };
    let mut finding = ChangeFinding::new(kind, message);
    if adds_control(first) {
        return finding;
    }
    finding.now = Some(values(|it| &it.now));
    finding.base = (first.kind != DifferenceKind::Fault).then(|| values(|it| &it.base));
    let base = pair.comparison().base.get(first.step).cloned().unwrap_or_default();
    let has = |page: &Snapshot, text: &str| page.lines.iter().any(|line| line.text.contains(text));
    let texts = || group.iter().filter(|it| it.kind == DifferenceKind::Text);
    let new = texts().filter(|it| !has(&base, &it.now)).min_by_key(|it| std::cmp::Reverse(it.now.len().min(12)));
    let gone = texts().find(|it| !has(page, &it.base));
    let reordered = group.iter().find_map(|it| reordered_rows(&base.lines, &page.lines, &it.place));
    finding.check = match (new, gone, reordered) {
        _ if kind != FindingKind::Difference => None,
        (Some(new), ..) => check_for(new, page),
        (_, Some(gone), _) => Some(absent(&gone.base)),
        (_, _, Some(Reordered { base, now, swapped })) => {
            finding.message = format!("puts the rows in another order {when}, and no flow checks it");
            (finding.base, finding.now) = (Some(listed(base)), Some(listed(now)));
            Some(Line::new("assert_order").with("expected", swapped.map(|text| literal(&text)).to_vec()))
        }
        _ => check_for(first, page),
    };
    finding
}

fn listed(values: Vec<String>) -> String {
    let more = values.len().checked_sub(MAX_VALUES).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    values.into_iter().take(MAX_VALUES).chain(more).collect::<Vec<_>>().join(" | ")
}
