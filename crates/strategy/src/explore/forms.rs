//! Rehearses a form that makes something, and looks for what it made.

use super::expecting_a_change;
use super::paging::may_come_later;
use super::prelude::*;
use super::values::{Effort, Filling};

/// On how many pages a thing is sought before it is called lost, and on how many if nothing says that it must show.
const PAGES_SEARCHED: (usize, usize) = (45, 3);
const WIZARD_PAGES: usize = 3;

/// A form that has been filled in and sent.
struct Sent {
    /// The steps before the one that sent it.
    steps: Vec<Line>,
    sending: Line,
    filling: Filling,
    filled: Survey,
    observation: StepObservation,
    title: String,
    button: String,
    /// Whether what it makes must show somewhere.
    must_show: bool,
    is_alike: bool,
}

/// Where something that a form made has turned up.
#[derive(PartialEq)]
enum Found {
    /// `is_here` if on the page that the form led to.
    By {
        checks: Vec<Line>,
        is_here: bool,
    },
    /// Or it may be there. No check can say on which, since the list grows.
    OnALaterPage,
    Nowhere,
}

impl Rehearsal<'_> {
    /// Whether `form` does what the literal flow's form does.
    pub(super) fn is_alike(&self, form: &FormView<'_>) -> bool {
        let (literal, button) = (self.literal, form.button());
        let is_about = says::is_about(&format!("{button} {}", form.form.name), &literal.topics);
        let shares_field = literal
            .form
            .as_ref()
            .is_some_and(|main| form.fields.iter().any(|(_, input)| main.field_keys.contains(&input.key)));
        let has_its_button = literal.form.as_ref().is_some_and(|main| !button.is_empty() && main.button == button);
        let names_another =
            says::topics(button).iter().any(|topic| !literal.topics.contains(topic) && topic != "quick");
        form.search_field().is_none()
            && !form.is_setting()
            && (has_its_button && (shares_field || is_about)
                || is_about && !names_another && says::creates(&form.context()))
    }

    pub(super) async fn try_form(&self, driver: &mut impl PageDriver, setup: &Setup, signature: &str) -> Result {
        let (mut tried, mut outcome) = (Vec::new(), Err("there is nothing to fill in".into()));
        for effort in [Effort::Least, Effort::Most] {
            let page = self.arrive(driver, setup).await?.page;
            let form = forms_of(&page).find(|form| form.signature() == signature).ok_or("the form is gone")?;
            let form = setup.meets(form);
            let fill = |effort| form.filling(effort, 0, self.literal.upload());
            if fill(effort).steps.is_empty() || fill(effort).steps == tried {
                continue;
            }
            tried = fill(effort).steps;
            let is_last = tried == fill(Effort::Most).steps;
            outcome = match self.send(driver, setup, form, effort).await {
                Ok(sent) => self.judge(driver, setup, sent, is_last).await,
                Err(why) => Err(why),
            };
            if is_last || matches!(outcome, Ok(_) | Err(NoFlow::LeftAlone(_))) {
                break;
            }
        }
        outcome
    }

    /// Fills and sends `form`, and those that follow it in a wizard.
    async fn send(
        &self,
        driver: &mut impl PageDriver,
        setup: &Setup,
        form: FormView<'_>,
        effort: Effort,
    ) -> Result<Sent> {
        let (is_alike, context, is_new) = (self.is_alike(&form), form.context(), form.is_new);
        let (mut steps, mut all, mut page, mut signature) =
            (setup.steps(), Filling::default(), form.page.clone(), form.signature());
        for series in 0..WIZARD_PAGES {
            let form = forms_of(&page).find(|form| form.signature() == signature).ok_or("the form is gone")?;
            let form = setup.meets(form);
            form.objection(self.facts.allowed).map_or(Ok(()), Err)?;
            let (filling, sending) =
                (form.filling(effort, series, self.literal.upload()), form.sending().ok_or("nothing sends it")?);
            let filled = driver.take(&filling.steps).await;
            filled.go_on()?;
            let observation = driver.take(std::slice::from_ref(&sending)).await;
            if observation.fault().is_none() {
                observation.go_on()?;
            }
            steps.extend(filling.steps);
            all.markers.extend(filling.markers);
            all.address = all.address.or(filling.address);
            let is_next = |other: &FormView<'_>| forms_of(&page).all(|old| old.signature() != other.signature());
            let next = forms_of(&observation.page).find(is_next).map(|next| next.signature());
            if let Some(next) = next.filter(|_| says::goes_on(form.button()) && observation.fault().is_none()) {
                steps.push(sending);
                (signature, page) = (next, observation.page);
                continue;
            }
            let button = form.button().to_owned();
            let is_kept =
                says::creates(&button) || says::saves(&button) && (setup.is_own || is_new || says::creates(&context));
            let is_listed = self.literal.item.as_ref().is_some_and(|item| !item.places.is_empty());
            let must_show =
                !all.markers.is_empty() && (is_alike && is_listed || is_kept && !self.literal.is_one_way(&context));
            let (title, filled) = (form.title().to_owned(), filled.page);
            return Ok(Sent { steps, sending, filling: all, filled, observation, title, button, must_show, is_alike });
        }
        Err("it has too many pages".into())
    }

    /// Nothing is held against the site until `is_last`: an empty field may have been the reason.
    async fn judge(&self, driver: &mut impl PageDriver, setup: &Setup, sent: Sent, is_last: bool) -> Result {
        let Sent { observation, filled, title, filling, .. } = &sent;
        let name = format!("\"{title}\" {}", setup.place);
        let flow = |goal: &str, checks: &[Line]| {
            let steps = [&sent.steps[..], std::slice::from_ref(&sent.sending), checks].concat();
            Proposal::new(name.clone(), format!("{name} {goal}"), steps).ending(format!("\"{title}\" takes its input"))
        };
        let goal = "keeps what was entered, and shows it";
        let first = filling.markers.first().filter(|_| sent.must_show);
        let home = self.literal.item.as_ref().and_then(|item| item.places.first()).filter(|_| sent.is_alike);
        let back = home.map_or_else(|| vec![reload()], |(address, _)| open_anew(address));
        let must_show: Vec<_> = first.map(|marker| [back, vec![see(marker)]].concat()).unwrap_or_default();
        if observation.fault().is_some() {
            return Ok(flow("is taken without an error", &[]).erring(observation));
        }
        if let Some(dead_end) =
            observation.dead_end().filter(|_| sent.must_show && is_last && observation.alerts.is_empty())
        {
            return Ok(Proposal { writes: true, ..flow(goal, &must_show).suspecting(dead_end) });
        }
        if observation.is_still(filled) {
            // A list that was not understood, or a field that was not filled, may be what it waits for.
            if let Some(why) =
                observation.refusal(filled).or((!is_last || sent.button.is_empty()).then(|| "nothing happened".into()))
            {
                return Err(NoFlow::Fruitless(why));
            }
            let mut proposal = flow("does something", &[]).suspecting(format!("\"{title}\" does nothing"));
            proposal.flow.steps = [sent.steps.clone(), expecting_a_change(sent.sending.clone())].concat();
            return Ok(proposal);
        }

        let shown = filling.markers.iter().find(|marker| observation.shows(driver, marker));
        let refusal = observation.refusal(filled);
        let is_turned_down = observation.requests.iter().any(|request| request.is_write() && request.status >= 400);
        // A refusal may quote the input, so the form must be rid of it too.
        let has_marker =
            |input: &Input| filling.markers.iter().any(|marker| mentions(&input.value, &driver.render(marker)));
        let still_holds = observation.inputs().any(has_marker);
        if let Some(why) = refusal.as_ref().filter(|_| is_turned_down || still_holds) {
            return Err(NoFlow::TurnedDown(why.to_owned()));
        }
        let (now, write): (Vec<_>, _) = (shown.map(|marker| see(marker)).into_iter().collect(), observation.write());
        if let Some(proposal) = self.mail(driver, &sent, |goal, checks| flow(goal, checks)).await {
            return Ok(proposal.causing(write));
        }
        if write.is_none() && shown.is_some_and(|marker| observation.page.url.contains(&driver.render(marker))) {
            return Ok(flow("answers with what was entered", &now).guessed());
        }
        let found = self.seek(driver, setup, &sent, is_last).await;
        if let Found::By { checks, is_here } = found {
            let proposal = Proposal { writes: true, ..flow(goal, &[now, checks].concat()).causing(write) };
            return Ok(if is_here || sent.is_alike { proposal } else { proposal.guessed() });
        }
        if let Some(why) = refusal {
            return Err(NoFlow::TurnedDown(why.to_owned()));
        }
        let told = format!(
            "{} {} {}",
            observation.news(filled),
            observation.alerts.join(" "),
            observation.page.headings.join(" ")
        );
        let awaits_more = observation.page.controls.iter().any(|control| {
            control.role == Role::Button
                && says::confirms(&control.name)
                && filled.controls.iter().all(|old| old.name != control.name)
        });
        let is_taken = write.is_some() || shown.is_some() || !still_holds;
        if sent.must_show && found == Found::Nowhere && is_taken && !says::defers(&told) && !awaits_more {
            let usual = self.literal.item.as_ref().map(|item| format!("{} {}", item.landing.text, item.shown));
            // What showed at first was taken, whatever else the page says.
            if let Some(remark) =
                observation.remark(filled, &usual.unwrap_or_default()).filter(|_| shown.is_none() || still_holds)
            {
                return Err(NoFlow::Fruitless(remark));
            }
            let lost = format!("\"{title}\" took the input without complaint, but no page shows it afterwards");
            let proposal = Proposal { writes: true, ..flow(goal, &must_show).causing(write).suspecting(lost) };
            return if is_last { Ok(proposal) } else { Err("what was entered does not show".into()) };
        }
        let checks: Vec<_> = now.into_iter().chain(observation.message(filled).map(see)).take(1).collect();
        if checks.is_empty() && write.is_none() {
            return Err("it has no effect that could be checked".into());
        }
        Ok(flow("takes what was entered", &checks).causing(write).guessed())
    }

    /// The flow of a form that sends mail to the address that it was given.
    async fn mail(
        &self,
        driver: &mut impl PageDriver,
        sent: &Sent,
        flow: impl Fn(&str, &[Line]) -> Proposal,
    ) -> Option<Proposal> {
        let address = sent.filling.address.as_deref().filter(|_| self.facts.has_mailbox)?;
        let is_promised = says::promises_mail(&format!(
            "{} {}",
            sent.observation.news(&sent.filled),
            sent.observation.alerts.join(" ")
        ));
        if !is_promised && !says::invites(&sent.button) {
            return None;
        }
        let wait = Line::new("mail").with("to", address);
        let goal = "sends a mail to the address that was entered";
        // One step waits and follows, since a second step would wait for a second mail.
        let follow = wait.clone().with("follow", "all");
        let followed = driver.take(std::slice::from_ref(&follow)).await;
        if !followed.got_mail {
            // A site that resets passwords says "sent" for every address, so as not to tell which it knows.
            let missing =
                || flow(goal, std::slice::from_ref(&wait)).suspecting("the promised mail never arrives".into());
            return (is_promised && says::invites(&sent.button)).then(missing);
        }
        let goal_with_link = "sends a mail whose link works";
        Some(match followed.dead_end() {
            _ if followed.fault().is_some() => flow(goal_with_link, &[follow]).suspecting_fault_in(&followed),
            Some(dead_end) => flow(goal_with_link, &[follow]).suspecting(dead_end),
            None if followed.failure.is_none() => flow(goal_with_link, &[follow]),
            None => flow(goal, &[wait]),
        })
    }

    /// Looks for what `sent` made.
    async fn seek(&self, driver: &mut impl PageDriver, setup: &Setup, sent: &Sent, is_last: bool) -> Found {
        let (markers, landing) = (&sent.filling.markers, &sent.observation.page);
        if markers.is_empty() {
            return Found::Nowhere;
        }
        let base = &self.facts.map.base_url;
        let listed = self.literal.item.iter().flat_map(|item| &item.places).filter(|_| sent.is_alike);
        let mut addresses: Vec<_> = listed.map(|(address, _)| address.clone()).collect();
        let mut pages = self.literal.likely_lists(self.facts, landing);
        let topics = says::topics(&format!("{} {}", sent.title, setup.place));
        pages.sort_by_key(|page| !says::is_about(page.route.rsplit('/').next().unwrap_or_default(), &topics));
        addresses.extend(pages.iter().map(|page| page.address.clone()));
        let links = landing.controls.iter().filter_map(|link| {
            let href = safe_href(link).filter(|href| origin_of(href) == origin_of(base))?;
            let is_unmapped = pages.iter().all(|page| page.survey.url != *href) && !route_of(href).contains(":id");
            is_unmapped.then(|| address_of(href, base))
        });
        addresses.splice(
            addresses.len().min(PAGES_SEARCHED.1)..addresses.len().min(PAGES_SEARCHED.1),
            links.take(8).collect::<Vec<_>>(),
        );
        addresses.truncate(if sent.must_show && is_last { PAGES_SEARCHED.0 } else { PAGES_SEARCHED.1 });
        let elsewhere = addresses.iter().map(|address| open_anew(address));
        // The likeliest page comes once more at the end, since a write may take a moment to show.
        let late = [vec![wait("2s")], open_anew(&address_of(&landing.url, base))].concat();
        let ways = [vec![reload()]].into_iter().chain(elsewhere).chain((sent.must_show && is_last).then_some(late));
        for (index, steps) in ways.collect::<Vec<_>>().into_iter().enumerate() {
            let observation = driver.take(&steps).await;
            if let Some(marker) = markers.iter().find(|marker| observation.shows(driver, marker)) {
                return Found::By { checks: [steps, vec![see(marker)]].concat(), is_here: index == 0 };
            }
            // Only the list of its kind: some other list of a large site always has more pages.
            let is_its_list = index == 0 || says::is_about(&route_of(&observation.page.url), &topics);
            if sent.must_show && is_its_list && may_come_later(driver, &observation.page, &markers[0]).await {
                return Found::OnALaterPage;
            }
        }
        Found::Nowhere
    }
}
