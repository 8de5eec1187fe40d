//! What a server for a coding agent has to know of a project, since it does not share the agent's shell.

use uiproof_core::judging::Provider;

use crate::Project;
use crate::prelude::*;

/// The project that an agent in `place` means, for a server that was started in `first`.
///
/// That is `place` if it is set up, and otherwise the folder of `first` in the worktree that `place` lies in.
pub async fn project_dir(first: &Path, place: &Path) -> PathBuf {
    let place = first.join(place);
    if Project::read(&place).is_ok_and(|project| project.is_set_up()) {
        return place;
    }
    Git(first).in_worktree_of(&place).await.unwrap_or(place)
}

/// `dir`, or else the nearest folder around it in its repository that is set up. Codex may be started in any of them.
pub fn project_around(dir: &Path) -> PathBuf {
    let whole = dunce::canonicalize(dir).unwrap_or_else(|_| dir.to_owned());
    let depth = whole.ancestors().position(|outer| outer.join(".git").exists()).filter(|_| whole.is_dir());
    let is_set_up = |outer: &&Path| Project::read(outer).is_ok_and(|project| project.is_set_up());
    whole.ancestors().take(depth.unwrap_or(0) + 1).find(is_set_up).unwrap_or(dir).to_owned()
}

/// Whether the repository around `dir` is checked out elsewhere too.
pub async fn has_other_worktrees(dir: &Path) -> bool {
    Git(dir).has_other_worktrees().await
}

/// The environment variables that the project in `dir` names, and that this process lacks.
pub fn unset_variables(dir: &Path) -> Vec<String> {
    let names = Project::read(dir).map(|project| named_variables(&project)).unwrap_or_default();
    names.into_iter().filter(|name| std::env::var_os(name).is_none_or(|value| value.is_empty())).collect()
}

/// The environment variables that the config, the flows and the judge of `project` name.
pub(crate) fn named_variables(project: &Project) -> BTreeSet<String> {
    let config = &project.config;
    let templates = config.secrets.iter().map(|(_, secret)| secret).chain(&config.base_url);
    let mut names: BTreeSet<_> = templates.flat_map(|template| template.env_names()).map(str::to_owned).collect();
    let flows = project.manifests().into_iter().map(|manifest| manifest.parsed).chain(project.login_flow());
    names.extend(flows.filter_map(|parsed| parsed.value).flat_map(|flow| flow.env).map(|(name, _)| name));
    if let Some(Provider::Model(endpoint)) = config.judge.as_ref().map(|judge| &judge.provider) {
        names.extend(endpoint.key_variable.clone());
    }
    names
}
