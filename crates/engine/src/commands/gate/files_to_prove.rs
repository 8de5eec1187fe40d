//! What there is to prove in one app, and which flows may prove it.

use uiproof_core::flow::Flow;
use uiproof_core::input::Diagnostic;
use uiproof_core::result::Exit;
use uiproof_strategy::impact::imports::has_only_types;
use uiproof_strategy::impact::kind::{Kind, is_main_process};
use uiproof_strategy::impact::markup::Markup;
use uiproof_strategy::impact::pages;
use uiproof_strategy::impact::reach::{ChangedFile, Site};
use uiproof_strategy::path::{below, join};
use uiproof_strategy::plan::{self, Choice, Strategy};

use super::attempt::Attempt;
use super::result::{FileVerdict, MissingTestId};
use crate::Error;

impl<'a> Attempt<'a> {
    /// The files of `choice` that flows have to prove, and the folder that the app is served from.
    pub async fn subjects(&mut self, choice: &Choice) -> Result<(Vec<ChangedFile>, String), Error> {
        let (survey, app) = (self.survey, &choice.entry);
        let (project, diff) = (survey.project, &survey.diff);
        let is_gone = |file: &str| project.root.join(file).symlink_metadata().is_err();
        let started_in = project.config.start.as_ref().map(|start| join("", &start.root));
        let root = started_in.filter(|root| project.is_primary(app) && below(root, &app.path).is_some());
        let root = root.unwrap_or_else(|| app.path.clone());
        let sources = diff.sources(project).await;
        let pages = pages::of_app(&sources, &root, &app.framework);
        let (gone_pages, pages): (Vec<_>, Vec<_>) = pages.into_iter().partition(|page| is_gone(&page.file));
        let site = Site { sources: &sources, pages: &pages };

        let (mut texts, mut moved) = (Vec::new(), Vec::new());
        for file in &choice.files {
            let before = self.engine.unless_cancelled(async { Ok(diff.before(project, file).await) }).await?;
            match (&before, is_gone(file)) {
                (None, true) => return Err(Diagnostic::error(format!("there is no file {file}, and was none")).into()),
                (Some(before), true) => moved.extend(Markup::of(file, before).marks()),
                _ => {}
            }
            texts.push(before.unwrap_or_default());
        }

        let mut subjects = Vec::new();
        for (file, before) in choice.files.iter().zip(texts) {
            if let Some(user) = sources.importers(file).find(|user| is_gone(file) && !is_gone(user)) {
                let reason = format!("it is deleted, but {user} still imports it");
                self.details.files.push(FileVerdict::unproven(file, &app.name, reason, Exit::Finding));
                continue;
            }
            let own = below(file, &app.path);
            // No screen can show a type, so a file that has only those needs an app that still works.
            let is_of_types = file.ends_with(".ts")
                && (before.is_empty() || has_only_types(&before))
                && has_only_types(sources.text(file));
            let is_app_wide = is_gone(file)
                || is_of_types
                || own.is_some_and(|own| Kind::of(own) == Kind::Setup)
                || own.is_some_and(is_main_process) && choice.strategy.is_desktop()
                || own.is_some() && choice.strategy == Strategy::VerifyWebUrl;
            let mut subject = if is_app_wide { site.whole_app(file) } else { site.subject(file, &before, &moved) };
            let deleted = gone_pages.iter().filter(|page| page.file == *file);
            subject.links = deleted.flat_map(|page| pages::left_to(page, &pages, &sources)).collect();
            subjects.push(subject);
            if survey.settings.strict && !self.details.missing_test_ids.iter().any(|known| known.file == *file) {
                let missing =
                    |(line, name): (usize, &str)| MissingTestId { file: file.clone(), line, element: name.into() };
                let lacking = Markup::of(file, sources.text(file)).without_test_id();
                self.details.missing_test_ids.extend(lacking.into_iter().map(missing));
            }
        }
        if choice.strategy == Strategy::VerifyWebUrl {
            self.details.notes.push(format!("{}: its web address is tested, and its native shell is not", app.name));
        }
        Ok((subjects, root))
    }

    /// The flows of the suite that are about the app of `choice`. A manifest with errors blocks the gate, since it
    /// cannot say what it covers.
    pub fn flows_for(&mut self, choice: &Choice, subjects: &[ChangedFile]) -> Vec<&'a Flow> {
        let (survey, app) = (self.survey, &choice.entry);
        for manifest in survey.manifests.iter().filter(|manifest| manifest.parsed.value.is_none()) {
            self.fail(&Error::Input(manifest.parsed.problems.clone()));
        }
        let apps = plan::apps(&survey.project.file);
        let takes_any = survey.project.is_primary(app) || app.web_content.as_deref() == Some("remote");
        let is_ours = |flow: &&Flow| {
            let is_for =
                |name: &String| flow.tags.contains(name) || below(&flow.id, name).is_some_and(|id| !id.is_empty());
            let covers_own = |subject: &ChangedFile| {
                below(&subject.file, &app.path).is_some() && flow.covers.is_match(&subject.file)
            };
            is_for(&app.name)
                || subjects.iter().any(covers_own)
                || takes_any && !apps.iter().any(|other| is_for(&other.name))
        };
        let flows = survey.manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref());
        flows.filter(|flow| !flow.deprecated).filter(is_ours).collect()
    }
}
