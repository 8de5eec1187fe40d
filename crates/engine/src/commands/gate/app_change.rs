//! What has changed in one app: its files, their units, and the pages that use them.

use std::collections::BTreeMap;

use uiproof_core::flow::Flow;
use uiproof_core::input::Diagnostic;
use uiproof_core::result::Exit;
use uiproof_judge::proof::literals::Literals;
use uiproof_strategy::impact::kind::{Kind, is_endpoint};
use uiproof_strategy::impact::markup::Markup;
use uiproof_strategy::impact::pages::{self, Page};
use uiproof_strategy::impact::route::opened_paths;
use uiproof_strategy::impact::units::{self, FileChange, Fired, Language, Unit};
use uiproof_strategy::path::{below, join};
use uiproof_strategy::plan::{self, Choice, Strategy};

use super::attempt::Attempt;
use super::result::{FileVerdict, MissingTestId};
use crate::Error;

#[derive(Default)]
pub(super) struct AppChange {
    /// The files that have no verdict yet.
    pub files: Vec<FileChange>,
    /// Those of them that a page or an endpoint is made of, so that they must be seen to load.
    pub of_pages: Vec<String>,
    /// For each file, the pages whose imports lead to it.
    pub pages_by_file: BTreeMap<String, Vec<Page>>,
    /// The addresses of deleted pages that a link still leads to.
    pub left_links: Vec<String>,
    /// The present text of the files.
    pub source: String,
}

impl AppChange {
    pub fn units(&self) -> impl Iterator<Item = (&FileChange, &Unit)> {
        self.files.iter().flat_map(|file| file.units.iter().map(move |unit| (file, unit)))
    }

    pub fn pages(&self) -> impl Iterator<Item = &Page> {
        self.pages_by_file.values().flatten()
    }

    /// The pages that import `file`, other than one that is around all.
    pub fn pages_with(&self, file: &FileChange) -> impl Iterator<Item = &Page> {
        self.pages_by_file.get(&file.file).into_iter().flatten().filter(|page| !page.is_shell())
    }

    pub fn is_touched(&self, fired: &Fired) -> bool {
        self.files.iter().any(|file| file.is_touched(fired))
    }

    /// Whether imports do not tell which pages use some changed file.
    pub fn has_unknown_pages(&self) -> bool {
        let is_unknown = |change: &FileChange| !self.of_pages.contains(&change.file) || is_endpoint(&change.file);
        self.pages().next().is_none() || self.files.iter().any(is_unknown)
    }

    /// Whether only comments, formatting and types have changed. An import may be one that the code still needs.
    pub fn is_inert(&self) -> bool {
        let mentions_import =
            |text: &str| ["import", "require", "from", "export"].iter().any(|word| text.contains(word));
        let lines = || self.files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
        self.files.iter().all(|file| file.is_inert) && !lines().any(|line| mentions_import(&line.text))
    }

    pub fn literals(&self) -> Literals {
        let lines = self.files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| &hunk.lines);
        let added_lines: String = lines.filter(|line| line.before.is_none()).map(|line| line.text.as_str()).collect();
        let added = self.files.iter().flat_map(|file| &file.added_texts).map(|literal| literal.text.as_str());
        let removed = self.files.iter().flat_map(|file| &file.removed_texts).map(|literal| literal.text.as_str());
        Literals::new(added, removed, &added_lines)
    }

    /// Whether `flow` says, or its addresses tell, that it is about the change.
    pub fn is_subject_of(&self, flow: &Flow) -> bool {
        let paths = opened_paths(flow);
        let is_opened = |page: &Page| !page.is_shell() && paths.iter().any(|path| page.shows_at(path));
        self.files.iter().any(|change| flow.covers.is_match(&change.file)) || self.pages().any(is_opened)
    }
}

impl<'a> Attempt<'a> {
    /// Reads the files of `choice`. One that is wrong on the face of it gets its verdict here.
    pub async fn read_change(&mut self, choice: &Choice) -> Result<AppChange, Error> {
        let (survey, app) = (self.survey, &choice.entry);
        let (project, diff) = (survey.project, &survey.diff);
        let is_gone = |file: &str| project.root.join(file).symlink_metadata().is_err();
        let started_in = project.config.start.as_ref().map(|start| join("", &start.root));
        let root = started_in.filter(|root| project.is_primary(app) && below(root, &app.path).is_some());
        let sources = project.sources(&diff.files).await;
        let pages = pages::of_app(&sources, root.as_ref().unwrap_or(&app.path), &app.framework);
        let (gone_pages, pages): (Vec<_>, Vec<_>) = pages.into_iter().partition(|page| is_gone(&page.file));

        let is_named = matches!(self.options.changes, super::changes::Changes::Files(_));
        let mut change = AppChange::default();
        for file in &choice.files {
            let before = self.engine.unless_cancelled(async { Ok(diff.before(project, file).await) }).await?;
            let after = crate::project::sources::read(&project.root.join(file));
            if before.is_none() && is_gone(file) {
                return Err(Diagnostic::error(format!("there is no file {file}, and was none")).into());
            }
            let mut refuse = |reason: String| {
                self.details.files.push(FileVerdict::unproven(
                    file,
                    &app.name,
                    survey.secrets.redact(&reason),
                    Exit::Finding,
                ));
            };
            if let Some(user) = sources.importers(file).find(|user| is_gone(file) && !is_gone(user)) {
                refuse(format!("it is deleted, but {user} still imports it"));
                continue;
            }
            // Of a file that is named as changed and equals the base's, any part may be meant.
            let before = before.filter(|before| !is_named || Some(before) != after.as_ref());
            let mut parsed = match FileChange::of(file, before.as_deref(), after.as_deref()) {
                Ok(parsed) => parsed,
                Err(error) => {
                    refuse(format!("it does not parse: {error}"));
                    continue;
                }
            };
            let kind = Kind::of(below(file, &app.path).unwrap_or(file));
            // Settings are read by a tool, and a shell is not what its web address serves. What they do is compared.
            let is_shell = choice.strategy == Strategy::VerifyWebUrl && below(file, &app.path).is_some();
            if kind == Kind::Setup || is_shell || survey.is_newly_ignored(file) {
                (parsed.language, parsed.units) = (Language::Other, Vec::new());
            }
            // A file that is too large to read, or is no text, may have changed in any way.
            parsed.is_inert &= after.as_deref().is_some_and(|text| !text.contains('\u{fffd}'));

            let users = sources.leading_to(file, |_| false);
            let own_pages = pages.iter().filter(|page| users.contains(&page.file.as_str()));
            let is_of_page = |user: &&str| Kind::of(user) == Kind::View || is_endpoint(user);
            if own_pages.clone().next().is_some() || users.iter().any(is_of_page) {
                change.of_pages.push(file.clone());
            }
            // A shell that imports the file only through a route shows it only there.
            let is_route = |user: &str| pages.iter().any(|page| page.file == user && !page.is_shell());
            let up_to_routes = if is_route(file) { Vec::new() } else { sources.leading_to(file, is_route) };
            let shows_it = |page: &&Page| !page.is_shell() || up_to_routes.contains(&page.file.as_str());
            change.pages_by_file.insert(file.clone(), own_pages.filter(shows_it).cloned().collect());
            let deleted = gone_pages.iter().filter(|page| page.file == *file);
            change
                .left_links
                .extend(deleted.flat_map(|page| pages::left_to(page, &pages, &sources)).map(|it| it.address));
            change.source.push_str(after.as_deref().unwrap_or_default());
            change.files.push(parsed);
            if survey.settings.strict && !self.details.missing_test_ids.iter().any(|known| known.file == *file) {
                let missing =
                    |(line, name): (usize, &str)| MissingTestId { file: file.clone(), line, element: name.into() };
                let lacking = Markup::of(file, sources.text(file)).without_test_id();
                self.details.missing_test_ids.extend(lacking.into_iter().map(missing));
            }
        }
        units::forget_moved_code(&mut change.files);
        if choice.strategy == Strategy::VerifyWebUrl {
            self.details.notes.push(format!("{}: its web address is tested, and its native shell is not", app.name));
        }
        Ok(change)
    }

    /// Whether `flow` is about the app of `choice`.
    pub fn is_of_app(&self, flow: &Flow, choice: &Choice) -> bool {
        let (project, app) = (self.survey.project, &choice.entry);
        let takes_any = project.is_primary(app) || app.web_content.as_deref() == Some("remote");
        let is_for = |name: &String| flow.tags.contains(name) || below(&flow.id, name).is_some_and(|id| !id.is_empty());
        is_for(&app.name)
            || choice.files.iter().any(|file| below(file, &app.path).is_some() && flow.covers.is_match(file))
            || takes_any && !plan::apps(&project.file).iter().any(|other| is_for(&other.name))
    }

    /// The flows of the suite that are about the app of `choice`. A manifest with errors blocks the gate, since it
    /// cannot say what it checks.
    pub fn flows_for(&mut self, choice: &Choice) -> Vec<&'a Flow> {
        let manifests = &self.survey.manifests;
        for manifest in manifests.iter().filter(|manifest| manifest.parsed.value.is_none()) {
            self.fail(&Error::Input(manifest.parsed.problems.clone()));
        }
        let flows = manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref());
        flows.filter(|flow| !flow.deprecated && self.is_of_app(flow, choice)).collect()
    }
}
