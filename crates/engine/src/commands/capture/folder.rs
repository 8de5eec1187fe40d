//! The evidence folder of a capture, which knows what in it is ours.

use crate::commands::prelude::*;

/// Written before anything else, so that even a capture that is killed can be rolled back.
const MARKER: &str = ".uiproof-capture.json";
const VERSION: u32 = 1;

/// All that a capture may write beside its marker. The last is a folder, for what the steps leave.
const NAMES: [&str; 11] = [
    "before.png",
    "before.dom.html",
    "before.console.json",
    "after.png",
    "after.dom.html",
    "after.console.json",
    "diff.png",
    "steps.json",
    "capture.json",
    report::CAPTURE_PAGE,
    "evidence",
];

#[derive(Serialize, Deserialize)]
struct Marker {
    version: u32,
    /// How many folders, counted upwards from this one, the capture had to create.
    created_folders: usize,
    /// The files that it wrote; `None` while it is under way.
    files: Option<Vec<String>>,
}

pub(super) struct Folder {
    pub dir: PathBuf,
    root: PathBuf,
}

impl Folder {
    /// `written` as a folder below `root`, links followed.
    pub fn inside(root: &Path, written: &Path) -> Result<Self> {
        let wanted = files::tidy(&root.join(written));
        let existing = wanted.ancestors().find(|dir| dir.symlink_metadata().is_ok()).unwrap_or(root);
        let dir = dunce::canonicalize(existing)
            .map(|real| real.join(wanted.strip_prefix(existing).unwrap_or(&wanted)).components().collect::<PathBuf>());
        match dir {
            Ok(dir) if dir.starts_with(root) && dir != root && existing.is_dir() => {
                Ok(Self { dir, root: root.to_owned() })
            }
            _ => Err(Diagnostic::error(format!("{} is not a folder inside the working directory", written.display()))
                .help("capture writes nowhere else")
                .into()),
        }
    }

    fn marker(&self) -> Result<Option<Marker>> {
        let path = self.dir.join(MARKER);
        let Ok(bytes) = fs::read(&path) else { return Ok(None) };
        let marker = serde_json::from_slice::<Marker>(&bytes).ok().filter(|marker| marker.version <= VERSION);
        marker.map(Some).ok_or_else(|| {
            Diagnostic::error(format!("{} cannot be read, so nothing there is touched", path.display())).into()
        })
    }

    fn write_marker(&self, marker: &Marker) -> Result {
        files::write(&self.dir.join(MARKER), report::json(marker)).map_err(Error::infrastructure)
    }

    /// Takes the folder for a new capture, in place of an earlier one. It overwrites nothing else.
    pub fn claim(&self) -> Result {
        let earlier = self.marker()?;
        if let Some(earlier) = &earlier {
            self.remove_files(earlier)?;
        }
        if let Some(name) = NAMES.iter().find(|name| self.dir.join(name).symlink_metadata().is_ok()) {
            let problem = Diagnostic::error(format!("{} was not written by capture", self.dir.join(name).display()));
            return Err(problem.help("name another folder with --out").into());
        }
        let missing = self.dir.ancestors().take_while(|dir| !dir.exists()).count();
        self.write_marker(&Marker {
            version: VERSION,
            created_folders: earlier.map_or(missing, |earlier| earlier.created_folders),
            files: None,
        })
    }

    /// The files under our names.
    pub fn written(&self) -> Vec<String> {
        let all = NAMES
            .iter()
            .flat_map(|name| walkdir::WalkDir::new(self.dir.join(name)).follow_root_links(false).sort_by_file_name())
            .flatten();
        all.filter(|entry| entry.file_type().is_file()).map(|entry| files::relative(entry.path(), &self.dir)).collect()
    }

    /// Notes what was written, so that a file which someone adds later is not taken for ours.
    pub fn seal(&self) -> Result {
        let created_folders = self.marker()?.map_or(0, |marker| marker.created_folders);
        self.write_marker(&Marker { version: VERSION, created_folders, files: Some(self.written()) })
    }

    fn remove_files(&self, marker: &Marker) -> Result<Vec<String>> {
        let mut ours = self.written();
        ours.retain(|name| marker.files.as_ref().is_none_or(|listed| listed.contains(name)));
        for path in ours.iter().map(|name| self.dir.join(name)) {
            fs::remove_file(&path)
                .map_err(|error| Error::Infrastructure(format!("{} could not be removed: {error}", path.display())))?;
        }
        // Only an empty folder can be removed this way.
        for entry in walkdir::WalkDir::new(self.dir.join("evidence"))
            .follow_root_links(false)
            .contents_first(true)
            .into_iter()
            .flatten()
        {
            fs::remove_dir(entry.path()).ok();
        }
        Ok(ours)
    }

    /// Removes what capture wrote, and the folders that it made if they are empty then.
    pub fn roll_back(&self) -> Result<Vec<String>> {
        let marker =
            self.marker()?.ok_or_else(|| Diagnostic::error(format!("{} holds no capture", self.dir.display())))?;
        let removed = self.remove_files(&marker)?;
        fs::remove_file(self.dir.join(MARKER)).map_err(Error::infrastructure)?;
        for dir in self.dir.ancestors().take(marker.created_folders).take_while(|dir| *dir != self.root) {
            fs::remove_dir(dir).ok();
        }
        Ok(removed)
    }
}
