//! Learns what the literal flow does, and makes the data that it creates unique to each run.

use uiproof_core::result::finding::Finding;
use uiproof_judge::consensus::CheckTrust;

use super::Exchange;
use super::paging::may_come_later;
use super::prelude::*;

/// The word that is added to what the flow creates.
const TAG: &str = "ux{session_id}";
/// On how many pages the created item is sought, and on how many if it has not shown on any.
const PAGES_SEARCHED: (usize, usize) = (12, 40);

/// The literal flow, and what its rehearsals have shown.
#[derive(Debug, Clone, Default)]
pub struct Literal {
    /// The flow that the executors run.
    pub proposal: Proposal,
    /// Why the explorers cannot build on it, if they cannot.
    pub obstacle: Option<String>,
    /// Why it did not hold as it is written.
    pub failure: Option<Finding>,
    /// What it names, and what the objectives do.
    pub(super) topics: Vec<String>,
    pub(super) form: Option<MainForm>,
    pub(super) item: Option<Item>,
}

/// The form that the literal flow is about.
#[derive(Debug, Clone, Default)]
pub(super) struct MainForm {
    pub url: String,
    pub signature: String,
    pub button: String,
    pub field_keys: Vec<String>,
    /// The index of the first step that fills it.
    pub first_step: usize,
    /// The step that presses Enter in its first field.
    pub enter: Option<Line>,
}

/// What the literal flow creates.
#[derive(Debug, Clone, Default)]
pub(super) struct Item {
    /// Its text in a flow.
    pub text: String,
    /// A word of that which no other item has.
    pub word: String,
    /// The page on which the flow ended, and the item as it showed there.
    pub landing: Survey,
    pub shown: String,
    pub survives_reload: bool,
    /// Whether it may stand on a later page of the list that it showed in.
    pub is_paged_away: bool,
    /// The pages of the map that show it, the likeliest list first.
    pub places: Vec<(String, Survey)>,
    pub write: Option<Exchange>,
}

impl Item {
    /// Whether the site was seen to keep it where the persona can get at it.
    pub fn is_kept(&self) -> bool {
        !self.places.is_empty() || self.survives_reload && route_of(&self.landing.url).contains(":id")
    }
}

/// A step that typed something.
#[derive(Default)]
struct TypedField {
    step: usize,
    /// Whether it is free text that may name something new.
    is_name: bool,
    was_filled: bool,
    is_long: bool,
    room: usize,
    form: Option<MainForm>,
}

#[derive(Default)]
struct LiteralRun {
    fields: Vec<TypedField>,
    writes: Vec<Exchange>,
    last: StepObservation,
    error: Option<String>,
    refusal: Option<String>,
}

impl LiteralRun {
    fn held(&self) -> bool {
        self.last.failure.is_none() && self.error.is_none()
    }
}

async fn run(driver: &mut impl PageDriver, script: &Script) -> LiteralRun {
    driver.restart(&script.keys, false).await;
    let (mut run, mut index, mut filled) = (LiteralRun::default(), 0, Survey::default());
    let types = |line: &Line| line.is(&["fill", "type"]);
    for batch in script.steps.chunk_by(|a, b| !types(a) && !types(b)) {
        let observation = driver.take(batch).await;
        if types(&batch[0]) {
            let typed = normalize(&driver.render(batch[0].text("value")));
            run.fields.push(describe_typing(index, &typed, &run.last.page, &observation.page, run.fields.last()));
            filled = observation.page.clone();
        } else if !run.fields.is_empty() {
            run.refusal = observation.refusal(&filled).filter(|_| observation.failure.is_some());
        }
        let is_login = filled.has_login_form;
        run.writes.extend(observation.write().filter(|_| !is_login).cloned());
        (run.error, run.last, index) =
            (run.error.or(observation.errors.first().cloned()), observation, index + batch.len());
        if run.last.failure.is_some() {
            break;
        }
    }
    run
}

fn describe_typing(
    step: usize,
    typed: &str,
    before: &Survey,
    after: &Survey,
    previous: Option<&TypedField>,
) -> TypedField {
    let mut field = TypedField { step, room: usize::MAX, ..TypedField::default() };
    let holds_it = |form: &FormView<'_>| form.fields.iter().position(|(_, input)| normalize(&input.value) == typed);
    let Some((form, at)) = forms_of(after).find_map(|form| holds_it(&form).map(|at| (form, at))) else { return field };
    let (control, input) = form.fields[at];
    if form.search_field().is_some() || form.fields.iter().any(|(_, input)| input.kind == "password") {
        return field;
    }
    let earlier = before.controls.iter().find(|other| other.selector == control.selector);
    field.was_filled = earlier.and_then(|other| other.input.as_ref()).is_some_and(|input| !input.value.is_empty());
    field.is_long = input.kind != "text";
    field.is_name = matches!(input.kind.as_str(), "text" | "textarea" | "div")
        && input.pattern.is_none()
        && typed.contains(char::is_alphabetic)
        && !typed.contains(['@', '/']);
    field.room = input.max_length.map_or(usize::MAX, |max| max.saturating_sub(typed.chars().count()));
    let same = previous.and_then(|field| field.form.clone()).filter(|main| main.signature == form.signature());
    field.form = same.or_else(|| {
        Some(MainForm {
            url: after.url.clone(),
            signature: form.signature(),
            button: form.button().to_owned(),
            field_keys: form.fields.iter().map(|(_, input)| input.key.clone()).filter(|key| !key.is_empty()).collect(),
            first_step: step,
            enter: (input.kind == "text" && form.submit.is_some_and(|submit| submit.submits))
                .then(|| act("press", control).with("key", "Enter")),
        })
    });
    field
}

/// `text` with `new` for each `old` that is not part of a longer word. Some scripts have no spaces, so only ASCII joins.
fn replace_words(text: &str, old: &str, new: &str) -> String {
    let joins = |c: char| c.is_ascii_alphanumeric();
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        if !text[..at].ends_with(joins) && !text[at + old.len()..].starts_with(joins) {
            replaced.extend([&text[done..at], new]);
            done = at + old.len();
        }
    }
    replaced + &text[done..]
}

/// Replaces `old` in what a later step or an effect says of it.
fn replace_in(value: &mut Json, key: &str, old: &str, new: &str) {
    match value {
        // "Add note" is no mention of a note that is called "note".
        Json::String(text) if key == "target" && text != old && !text.contains("text") && !old.contains([' ', '{']) => {
        }
        Json::String(text) if key != "action" && key != "kind" => *text = replace_words(text, old, new),
        Json::Array(items) => items.iter_mut().for_each(|item| replace_in(item, key, old, new)),
        Json::Object(fields) => fields.iter_mut().for_each(|(key, field)| replace_in(field, key, old, new)),
        _ => {}
    }
}

/// `script` with [`TAG`] added to the name that each form gets. Gives the index of the last such step too.
fn tagged(script: &Script, first: &LiteralRun, driver: &impl PageDriver) -> Option<(Script, usize)> {
    let (mut script, mut last) = (script.clone(), None);
    let form_of = |field: &TypedField| field.form.as_ref().map(|form| form.first_step);
    for fields in first.fields.chunk_by(|a, b| form_of(a) == form_of(b)) {
        let is_checked = |field: &&TypedField| {
            let typed = driver.render(script.steps[field.step].text("value"));
            script.steps[field.step + 1..].iter().any(|later| mentions(&driver.render(later.text("expected")), &typed))
        };
        let names = || fields.iter().filter(|field| field.is_name && field.room > 11);
        let Some(field) = names().filter(is_checked).min_by_key(|field| field.is_long).or(names().next()) else {
            continue;
        };
        let old = script.steps[field.step].text("value").to_owned();
        let typed = driver.render(&old);
        last = Some(field.step);
        if typed.contains(&driver.render("{session_id}")) || old.contains("${") {
            continue;
        }
        let new = format!("{old}{}{TAG}", if typed.contains(' ') { ' ' } else { '-' });
        script.steps[field.step].0.insert("value".to_owned(), new.as_str().into());
        let later = script.steps[field.step + 1..].iter_mut().flat_map(|line| line.0.iter_mut());
        let effects = script.keys.iter_mut().filter(|(key, _)| *key == "expected_user_effects");
        later.chain(effects).for_each(|(key, value)| replace_in(value, key, &old, &new));
    }
    last.map(|step| (script, step))
}

/// Rehearses `script` as it is written, and then with data of its own. `standing` says who wrote it.
pub async fn study(
    driver: &mut impl PageDriver,
    facts: SiteFacts<'_>,
    script: &Script,
    standing: CheckTrust,
) -> Literal {
    let first = run(driver, script).await;
    let mut literal = Literal { topics: facts.topics.to_vec(), ..Literal::default() };
    literal.proposal = Proposal { flow: script.clone(), standing, ..Proposal::default() };
    (literal.proposal.failed_rehearsal, literal.proposal.suspicion) = (first.error.is_some(), first.error.clone());
    literal.failure = first.last.failure.clone();
    literal.form = first.fields.iter().rev().find_map(|field| field.form.clone());
    let button = literal.form.as_ref().map_or("", |form| &form.button).to_owned();
    literal.topics.extend(says::topics(&button));

    // A field without a button, as in many to-do lists, stores on Enter.
    let is_bare = literal.form.is_some() && button.is_empty();
    let stores = is_bare
        || !first.writes.is_empty()
        || says::creates(&button)
        || says::saves(&button)
        || first.refusal.is_some();
    let variant = tagged(script, &first, driver).filter(|_| stores);
    let second = match &variant {
        Some((variant, _)) if variant != script => Some(run(driver, variant).await),
        _ => None,
    };
    let last = second.as_ref().unwrap_or(&first);
    let unique = variant.filter(|(variant, step)| {
        // The text as written may have been on the page from an earlier run. But a site may also cut a long one short.
        let (written, missed) = (driver.render(script.steps[*step].text("value")), last.last.missed());
        let is_cut =
            [" u", "-u", "…", "...", " …"].iter().any(|end| mentions(&last.last.page.text, &format!("{written}{end}")));
        let is_lost = missed.is_some_and(|missed| missed.contains(&driver.render(variant.steps[*step].text("value"))));
        last.held() || first.held() && (last.error.is_some() || is_lost && last.refusal.is_none() && !is_cut)
    });
    let proposal = &mut literal.proposal;
    (proposal.writes, proposal.may_not_repeat) = (stores, stores && unique.is_none() && first.held());
    proposal.runs_alone = stores && (unique.is_none() || last.fields.iter().any(|field| field.was_filled));
    if let Some((variant, _)) = &unique {
        proposal.flow = variant.clone();
        proposal.failed_rehearsal |= last.error.is_some();
        proposal.suspicion = proposal.suspicion.take().or(last.error.clone());
    }
    let kept = if unique.is_some() { last } else { &first };
    let risk = script
        .steps
        .iter()
        .filter(|line| line.is(&["click"]))
        .filter(|click| script.steps.iter().all(|line| line.text("value") != click.text("target")))
        .find_map(|line| Risk::of(line.text("target"), facts.allowed));
    literal.obstacle = match (kept.last.go_on().err().map(|why| why.to_string()).or(kept.error.clone()), risk) {
        (Some(why), _) => Some(format!("it did not hold in its rehearsal: {why}")),
        (_, Some(risk)) => Some(format!("repeating it needs --allow {}", risk.name())),
        _ => None,
    };
    if let Some((variant, step)) = unique.filter(|_| literal.obstacle.is_none()) {
        let text = variant.steps[step].text("value").to_owned();
        let item = find_item(driver, facts, &literal, text, last).await;
        // A page that shows only the latest one would have the executors take it from each other.
        let stem = driver.render(script.steps[step].text("value")).to_lowercase();
        let lists_both = |(_, page): &(String, Survey)| page.text.to_lowercase().matches(&stem).count() > 1;
        let has_own_page = route_of(&item.landing.url).contains(":id");
        literal.proposal.runs_alone |= second.is_some() && !has_own_page && !item.places.iter().any(lists_both);
        literal.item = Some(item);
    }
    literal
}

async fn find_item(
    driver: &mut impl PageDriver,
    facts: SiteFacts<'_>,
    literal: &Literal,
    text: String,
    run: &LiteralRun,
) -> Item {
    let word = if text.contains(TAG) { TAG } else { "{session_id}" }.to_owned();
    let (landing, shown, write) = (run.last.page.clone(), driver.render(&text), run.writes.last().cloned());
    let reloaded = driver.take(&[reload()]).await;
    let survives_reload = reloaded.shows(driver, &text);
    let is_paged_away = !survives_reload && may_come_later(driver, &reloaded.page, &text).await;
    let mut places = Vec::new();
    for (count, page) in literal.likely_lists(facts, &landing).into_iter().enumerate() {
        if count >= if places.is_empty() && !survives_reload { PAGES_SEARCHED.1 } else { PAGES_SEARCHED.0 } {
            break;
        }
        let observation = driver.take(&open_anew(&page.address)).await;
        if observation.shows(driver, &text) && (observation.page.url != landing.url || !page.route.contains(":id")) {
            places.push((page.address.clone(), observation.page));
        }
    }
    Item { text, word, landing, shown, survives_reload, is_paged_away, places, write }
}

impl Literal {
    /// The sound pages of the map, those first that are likeliest to list what was made on the way to `landing`.
    pub(super) fn likely_lists<'m>(&self, facts: SiteFacts<'m>, landing: &Survey) -> Vec<&'m Page> {
        let here = route_of(&landing.url);
        let mut pages: Vec<_> = facts.map.pages.iter().filter(|page| page.is_sound()).collect();
        pages.retain(|page| facts.stands_alone(page));
        pages.sort_by_cached_key(|page| {
            let is_above = page.route != "/" && here.starts_with(&page.route);
            let last = page.route.rsplit('/').next().unwrap_or_default();
            let is_form = says::creates(last) || says::is_settings(&page.route) || last == ":id";
            let is_feed = page.route == "/" || pattern!("activity|dashboard|recent|feed|all$").is_match(last);
            (page.route != here || last == ":id", is_form, !says::is_about(last, &self.topics), !is_feed, !is_above)
        });
        pages
    }

    /// Whether a form with this `context` sends its data off to staff. "Contact" says no such thing in an address book.
    pub(super) fn is_one_way(&self, context: &str) -> bool {
        let is_kept = self.item.as_ref().is_some_and(Item::is_kept);
        let words = uiproof_core::text::words(context);
        let others: Vec<_> = words.split(' ').filter(|word| !is_kept || !says::is_about(word, &self.topics)).collect();
        says::is_one_way(&others.join(" "))
    }

    /// Its steps without those that only keep evidence or ask a judge.
    pub(super) fn steps_from(&self, first: usize) -> Vec<Line> {
        let is_aside = |line: &&Line| line.is(&["screenshot", "assert_screenshot", "llm-check", "read_back"]);
        self.proposal.flow.steps.iter().skip(first).filter(|line| !is_aside(line)).cloned().collect()
    }

    /// The keys of a flow that repeats its steps.
    pub(super) fn keys(&self) -> Map<String, Json> {
        let mut keys = self.proposal.flow.keys.clone();
        keys.retain(|key, _| {
            ["data", "requires_auth", "viewport", "allow", "allow_browser_errors"].contains(&key.as_str())
        });
        keys
    }

    pub(super) fn upload(&self) -> Option<&Json> {
        self.proposal.flow.steps.iter().find(|line| line.is(&["upload"]))?.0.get("file")
    }

    /// The address of the page that its form is on.
    pub(super) fn form_address(&self, facts: SiteFacts<'_>) -> Option<String> {
        self.form.as_ref().map(|form| address_of(&form.url, &facts.map.base_url))
    }
}

/// The steps with which `script` signs in by itself, if it does.
pub fn sign_in_prefix(script: &Script) -> Option<Script> {
    let is_password = |line: &Line| line.is(&["fill", "type"]) && mentions(line.text("target"), "password");
    let at = script.steps.iter().position(is_password)?;
    let sent = at + script.steps[at..].iter().position(|line| line.is(&["click", "press"]))?;
    let steps = script.steps[..=sent].to_vec();
    let registers = |line: &Line| {
        pattern!("(?i)sign.?up|regist|join|creat|reset|new|confirm").is_match(&format!(
            "{} {}",
            line.text("url"),
            line.text("target")
        ))
    };
    let keys = script.keys.iter().filter(|(key, _)| *key == "data").map(|(key, data)| (key.clone(), data.clone()));
    (!steps.iter().any(registers)).then(|| Script { keys: keys.collect(), steps })
}

/// The steps that sign in on `page`, if it has a plain sign-in form. `user` and `password` are texts of a flow.
pub fn login_steps(page: &Page, user: Option<&str>, password: &str) -> Option<Script> {
    let form = forms_of(&page.survey).find(|form| form.fields.iter().any(|(_, input)| input.kind == "password"))?;
    let mut steps = vec![open(&page.address)];
    match form.fields.iter().filter(|(control, _)| control.role == Role::Field).collect::<Vec<_>>()[..] {
        [(only, _)] => steps.push(act("fill", only).with("value", password)),
        [(name, _), (secret, input)] if input.kind == "password" => {
            steps.extend([act("fill", name).with("value", user?), act("fill", secret).with("value", password)]);
        }
        _ => return None,
    }
    steps.push(form.sending()?);
    page.survey.has_login_form.then(|| Script { keys: Map::from_iter([("name".to_owned(), json!("Sign in"))]), steps })
}
