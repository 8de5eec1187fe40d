//! `export`: flows as Playwright specs, without a browser.

use uiproof_core::project::folder_inside;

use super::run::{Selection, select};
use crate::commands::prelude::*;
use crate::store::specs::{Export, SpecContext, SpecFolder};

/// Which flows to export, and where to.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Ids, folders, tags or words of names. Without any, every flow is exported.
    pub filter: Vec<String>,
    /// A folder inside the project, in place of the one that its settings name.
    pub out: Option<String>,
}

/// What `export` has written. Paths are relative to the project.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct ExportResult {
    /// The folder of the specs.
    pub dir: String,
    /// The specs.
    pub specs: Vec<String>,
    /// What they do not check, and what they need.
    pub notes: Vec<String>,
    /// Why a flow has no spec.
    pub errors: Vec<String>,
}

impl ExportResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        if self.errors.is_empty() { Exit::Proven } else { Exit::BadInput }
    }
}

impl Display for ExportResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (label, lines) in [("spec", &self.specs), ("note", &self.notes), ("error", &self.errors)] {
            lines.iter().try_for_each(|line| writeln!(f, "{label}: {}", excerpt(line, 400)))?;
        }
        let dir = uiproof_core::text::quoting::shell_word(&self.dir);
        writeln!(f, "exported {}, for `npx playwright test {dir}`", counted(self.specs.len(), "flow"))
    }
}

impl Engine {
    /// Writes flows of `project` as specs that stock Playwright Test runs. No flow is run.
    pub async fn export(&self, project: &Project, options: &ExportOptions) -> Result<ExportResult> {
        let (settings, manifests) = (project.verification()?, project.manifests());
        let dir = match &options.out {
            Some(out) => folder_inside(out)
                .ok_or_else(|| Diagnostic::error(format!("--out `{out}` must be a folder inside the project")))?,
            None => settings.test_dir.clone(),
        };
        let selection =
            if options.filter.is_empty() { Selection::All } else { Selection::Filter(options.filter.clone()) };
        let selected = select(project, &manifests, &selection, &Ok(Vec::new()), None).await?;
        let mut bindings = Bindings::default();
        let secrets = Secrets::of_suite(project, &manifests, &mut bindings);
        let parsed: Vec<_> = selected.order.iter().map(|at| &manifests[*at].parsed).collect();
        if let Some(broken) = parsed.iter().find(|parsed| parsed.value.is_none()) {
            return Err(secrets.publish_error(Error::Input(broken.problems.clone())));
        }
        let base_url = match project.site(None, &bindings) {
            Ok(Site::Electron(_)) => {
                return Err(Diagnostic::error("a spec would open a browser, and this project is a desktop app").into());
            }
            Ok(Site::Web(plan)) => plan.base_url.filter(|url| !url.contains("{port}")),
            // A spec can be given its address when it runs.
            Err(_) => None,
        };
        let (folder, redactor) = (SpecFolder::new(project, &dir), secrets.redactor());
        let context =
            SpecContext { settings: &settings, secrets: &redactor, base_url: base_url.as_deref(), proves: None };
        let mut result = ExportResult { dir, ..ExportResult::default() };
        for flow in parsed.iter().filter_map(|parsed| parsed.value.as_ref()).filter(|flow| !flow.deprecated) {
            match folder.write(flow, &context)? {
                Export::Written { name, unexported } => {
                    result.notes.extend(unexported.iter().map(|part| format!("{name} does not check {part}")));
                    result.specs.push(name);
                }
                Export::Taken(name) => result
                    .errors
                    .push(format!("{} is not exported, because {name} was not written by uiproof", flow.id)),
            }
        }
        if base_url.is_none() {
            let note = "the app has no fixed address: start it, and set UIPROOF_BASE_URL or Playwright's `baseURL`";
            result.notes.push(note.to_owned());
        }
        Ok(result)
    }
}
