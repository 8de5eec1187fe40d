//! `_results/review`: for each flow, the questions of its latest run, with the pictures that they are about.
//!
//! Pictures are named by their pixels. So no later run can change one under a reviewer, and no name tells a judge
//! which frame is the control.

use sha2::{Digest, Sha256};
use uiproof_core::result::detail::Outline;
use uiproof_core::text::json;
use uiproof_judge::compare::pixels::Picture;

use crate::Project;
use crate::files::{self, WriteError};
use crate::prelude::*;

const VERSION: u32 = 1;
/// A picture that no packet names is left alone for this long, since another command may be about to name it.
const UNCLAIMED_LIFE: Duration = Duration::from_secs(6 * 3600);

/// Twenty hexadecimal digits that stand for `parts`.
pub(crate) fn digest(parts: &[impl AsRef<[u8]>]) -> String {
    let mut hash = Sha256::new();
    for part in parts.iter().map(AsRef::as_ref) {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize()[..10].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Ties `judgement` to the picture with these pixels.
pub(crate) fn identify(judgement: &mut Judgement, pixels: String) {
    judgement.id = digest(&[&json(&judgement.question), &pixels]);
    judgement.pixels = pixels;
}

/// A flow's id as one file name, which no other id has.
pub(crate) fn slug(flow: &str) -> String {
    let name = file_name(flow);
    if name == flow.to_lowercase() { name } else { format!("{name}-{}", &digest(&[flow])[..6]) }
}

/// What a reviewer has made of a changed screenshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BaselineDecision {
    /// It is the baseline now.
    Accepted,
    /// It is wrong.
    Rejected,
}

/// A screenshot that differs from its baseline, or has none. Its pictures are named by their pixels.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct BaselineChange {
    /// The baseline's file name.
    pub name: String,
    pub candidate: String,
    pub difference: Option<String>,
    /// Where it differs.
    #[serde(default)]
    pub regions: Vec<Outline>,
    /// What its step has found, before any decision.
    pub finding: Option<Finding>,
    pub decision: Option<BaselineDecision>,
    /// The baseline that it has replaced by being accepted.
    pub replaced: Option<String>,
}

impl BaselineChange {
    /// What decisions and stored rejections name it by.
    pub fn id(&self, flow: &str) -> String {
        digest(&[flow, &self.name, &self.candidate])
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Packet {
    version: u32,
    pub flow: String,
    /// The flow's name.
    #[serde(default)]
    pub name: String,
    /// Whether every step has held, so that the verdict hangs on `questions` alone.
    #[serde(default)]
    pub is_complete: bool,
    pub questions: Vec<Judgement>,
    pub baselines: Vec<BaselineChange>,
}

impl Packet {
    pub fn take_questions(&mut self, flow: &FlowResult) {
        self.name.clone_from(&flow.name);
        self.questions.clone_from(&flow.judgements);
        self.is_complete = flow.steps.iter().filter(|step| step.held).count() == flow.planned_steps;
    }

    /// The lines of the flow that it cites.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        let of_baselines = self.baselines.iter().filter_map(|it| it.finding.as_ref()?.location.as_ref());
        self.questions.iter().filter_map(|it| it.location.as_ref()).chain(of_baselines)
    }

    fn pictures(&self) -> impl Iterator<Item = &String> {
        let of_baselines =
            self.baselines.iter().flat_map(|it| it.difference.iter().chain(&it.replaced).chain([&it.candidate]));
        self.questions.iter().map(|question| &question.pixels).chain(of_baselines)
    }
}

/// The folder.
#[derive(Clone)]
pub(crate) struct ReviewQueue(PathBuf);

impl ReviewQueue {
    pub fn of(project: &Project) -> Self {
        Self(project.results_dir().join("review"))
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    pub fn picture(&self, pixels: &str) -> PathBuf {
        self.0.join("screens").join(format!("{}.png", file_name(pixels)))
    }

    /// Keeps `picture`, whose file is `png`, and gives the digest of its pixels.
    pub fn keep(&self, picture: &Picture, png: &[u8]) -> Result<String, WriteError> {
        let pixels = digest(&[picture.size().0.to_string().as_bytes(), picture.bytes()]);
        files::write(&self.picture(&pixels), png).map(|()| pixels)
    }

    fn path(&self, flow: &str) -> PathBuf {
        self.0.join(format!("{}.json", slug(flow)))
    }

    /// Forgets the questions of a flow's earlier run.
    pub fn clear(&self, flow: &str) {
        fs::remove_file(self.path(flow)).ok();
    }

    /// Takes over a flow's packet and its pictures from the results folder of a shard.
    pub fn fetch(&self, flow: &str, results: &Path) -> Result<(), WriteError> {
        let theirs = Self(results.join("review"));
        self.clear(flow);
        let Ok(packet) = read(&theirs.path(flow)) else { return Ok(()) };
        for pixels in packet.pictures().filter(|pixels| !theirs.picture(pixels).is_symlink()) {
            fs::read(theirs.picture(pixels)).map_or(Ok(()), |png| files::write(&self.picture(pixels), png))?;
        }
        files::write(&self.path(flow), json(&packet))
    }

    pub fn add_baseline(&self, flow: &FlowResult, change: BaselineChange) -> Result<(), WriteError> {
        self.change(&flow.id, |packet| {
            packet.name.clone_from(&flow.name);
            packet.baselines.retain(|earlier| earlier.name != change.name);
            packet.baselines.push(change);
        })
    }

    pub(crate) fn change(&self, flow: &str, change: impl FnOnce(&mut Packet)) -> Result<(), WriteError> {
        let path = self.path(flow);
        let mut packet = Packet { version: VERSION, flow: flow.to_owned(), ..read(&path).unwrap_or_default() };
        change(&mut packet);
        files::write(&path, json(&packet))
    }

    pub(crate) fn packet(&self, flow: &str) -> Option<Packet> {
        read(&self.path(flow)).ok()
    }

    /// Every packet by its flow's id, or why it cannot be read.
    pub(crate) fn packets(&self) -> Vec<Result<Packet, (PathBuf, files::ReadError)>> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|file| file.path());
        let paths = paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "json"));
        paths.sorted().map(|path| read(&path).map_err(|why| (path, why))).collect()
    }

    /// Removes the old pictures that no packet names.
    pub(crate) fn sweep(&self) {
        let is_old = |file: &fs::DirEntry| files::is_older(file, UNCLAIMED_LIFE);
        let files = fs::read_dir(self.0.join("screens")).into_iter().flatten().flatten();
        let mut old: HashSet<_> = files.filter(is_old).map(|file| file.path()).collect();
        for packet in if old.is_empty() { Vec::new() } else { self.packets() }.into_iter().flatten() {
            for pixels in packet.pictures() {
                old.remove(&self.picture(pixels));
            }
        }
        for path in old {
            fs::remove_file(path).ok();
        }
    }
}

fn read(path: &Path) -> Result<Packet, files::ReadError> {
    let packet: Packet = files::read_stored(path)?;
    if packet.version > VERSION { Err(files::ReadError::Newer) } else { Ok(packet) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flows_with_like_names_have_files_of_their_own() {
        let slugs: HashSet<_> = ["a-b", "a/b", "a b", "A-b", "../a-b"].map(|id| slug(id).to_lowercase()).into();
        assert!(slugs.len() == 5 && slugs.contains("a-b") && slugs.iter().all(|slug| !slug.contains(['/', '.'])));
    }
}
