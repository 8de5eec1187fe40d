//! Windows. A job object takes the guardian's place: the system ends its processes when its handle closes, which it
//! does even if uiproof is killed. Only their temporary folder is then left behind.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::sync::Weak;

use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use win32job::{ExtendedLimitInfo, Job};

use super::table;
use crate::prelude::*;

/// Keeps the console's Ctrl-C away, so that we decide the order of stopping.
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const ENDING_LIMIT: Duration = Duration::from_secs(5);

/// Each job, by the id of its first process.
static JOBS: Mutex<BTreeMap<u32, Weak<Job>>> = Mutex::new(BTreeMap::new());

pub(crate) const NPM: &str = "npm.cmd";

pub(crate) const BROWSER_PATHS: &[&str] = &[
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
];

pub(crate) fn lacks_display() -> bool {
    false
}

/// Commands are written for a POSIX shell, which Git for Windows provides.
pub(crate) fn shell(script: &str) -> Vec<OsString> {
    let shell = gix_path::env::shell_command();
    let words = std::iter::once(shell.get_program()).chain(shell.get_args());
    words.map(OsString::from).chain(["-c".into(), script.into()]).collect()
}

/// A job with its temporary folder. Dropping it ends the one and removes the other.
struct Guard {
    id: u32,
    job: Option<Arc<Job>>,
    scratch: Option<PathBuf>,
}

impl Guard {
    /// Ends the job's processes, and gives those that are still there in the end.
    async fn end(mut self) -> Vec<u32> {
        let (mut left, started) = (members(self.id).unwrap_or_default(), Instant::now());
        self.job = None;
        // Their files cannot be removed until they are gone.
        while !left.is_empty() && started.elapsed() < ENDING_LIMIT {
            tokio::time::sleep(Duration::from_millis(20)).await;
            left = table::running(&left);
        }
        left
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.job = None;
        locked(&JOBS).retain(|_, job| job.strong_count() > 0);
        if let Some(scratch) = &self.scratch {
            std::fs::remove_dir_all(scratch).ok();
        }
    }
}

/// See the function of this name for Unix. The exit status is left to the caller's wait on the child, and there is no
/// grace period, since Windows has no signal that asks a process to end.
pub(crate) fn spawn_guarded(
    argv: &[OsString],
    _grace: Duration,
    scratch: Option<&Path>,
    prepare: &dyn Fn(&mut Command),
    (_exit, stop): (watch::Sender<Option<i32>>, CancellationToken),
) -> io::Result<(Child, impl Future<Output = Vec<u32>> + use<>)> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let job = Arc::new(Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?);
    let mut command = Command::new(program);
    prepare(command.args(arguments).creation_flags(CREATE_NEW_PROCESS_GROUP).kill_on_drop(true));
    let mut child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if program == gix_path::env::shell() => {
            io::Error::other("commands need `sh`; install Git for Windows")
        }
        _ => error,
    })?;
    let id = child.id().unwrap_or_default();
    // This comes at once, while the program is still loading: what it starts before would be outside the job.
    if let Some(Err(error)) = child.raw_handle().map(|handle| job.assign_process(handle as isize))
        && child.try_wait()?.is_none()
    {
        return Err(error.into());
    }
    locked(&JOBS).insert(id, Arc::downgrade(&job));
    let guard = Guard { id, job: Some(job), scratch: scratch.map(Path::to_owned) };
    let watch = async move {
        stop.cancelled().await;
        guard.end().await
    };
    Ok((child, watch))
}

/// The processes in the job that began with the process `first`.
fn members(first: u32) -> Option<Vec<u32>> {
    let job = locked(&JOBS).get(&first)?.upgrade()?;
    Some(job.query_process_id_list().ok()?.into_iter().filter_map(|pid| pid.try_into().ok()).collect())
}

/// A job is asked first, because Git's shell leaves gaps in the line of parents.
pub(crate) fn descends_from(pid: u32, ancestor: u32) -> bool {
    members(ancestor).map_or_else(|| table::descends_from(pid, ancestor), |members| members.contains(&pid))
}

pub(crate) fn has_offspring(guardian: u32) -> Option<bool> {
    members(guardian).map(|members| !members.is_empty())
}

/// A symbolic link needs a privilege that most users lack. A junction needs none, and a file can be copied.
pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    let whole = link.parent().unwrap_or(link).join(target);
    // The target may not have been copied yet. In `node_modules`, it is then a package's folder.
    if whole.is_file() {
        std::os::windows::fs::symlink_file(target, link).or_else(|_| std::fs::copy(whole, link).map(drop))
    } else {
        junction::create(whole, link)
    }
}

/// Whether a file in one of these folders can be linked into the other.
pub(crate) fn same_file_system(one: &Path, other: &Path) -> bool {
    let drive = |path: &Path| Some(dunce::canonicalize(path).ok()?.components().next()?.as_os_str().to_owned());
    drive(one).is_some() && drive(one) == drive(other)
}
