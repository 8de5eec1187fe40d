//! Records a Playwright trace.
//!
//! The driver writes it, secrets and all, into its own temporary folder, which its guardian removes however uiproof
//! ends. It leaves that folder only through [`Recording::archive`].

use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use uiproof_core::input::Location;
use uiproof_core::lock::locked;
use uiproof_core::redact::Redactor;
use uiproof_core::redact::trace::{self, Failure, Member};
use zip::write::SimpleFileOptions;

use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::connection::Connection;
use crate::driver::protocol::{
    SourceLocation, TraceFile, TracingGroup, TracingGroupEnd, TracingStart, TracingStartChunk, TracingStop,
    TracingStopChunk, WaitForTimeout,
};

/// A larger body is left out, and so are those that come after the whole has grown this large.
const MAX_BODY_BYTES: u64 = 8 << 20;
const MAX_TRACE_BYTES: u64 = 256 << 20;
/// A page that takes longer for a snapshot goes without.
const SNAPSHOT_LIMIT: Duration = Duration::from_secs(2);

/// The unscrubbed files of one driver. Traces share the bodies that they have in common, so none goes while one runs.
#[derive(Default)]
pub(crate) struct RawFiles {
    recordings: usize,
    spent: Vec<PathBuf>,
}

/// A trace that is being recorded.
pub struct Recording {
    connection: Arc<Connection>,
    tracing: String,
}

/// A `trace.zip` without secrets.
pub struct TraceArchive {
    /// The file.
    pub zip: Vec<u8>,
    /// Whether its snapshots end early, at a page that is nested too deeply to be examined.
    pub is_cut: bool,
}

impl Session {
    /// Starts a trace with DOM snapshots, requests and the console. It has no film, since that could not be masked.
    pub async fn record_trace(&self, title: &str) -> Result<Recording> {
        locked(&self.connection.raw_traces).recordings += 1;
        let recording = Recording { connection: Arc::clone(&self.connection), tracing: self.journal().tracing.clone() };
        self.connection.call(&recording.tracing, TracingStart { snapshot_dom: true }).await?;
        self.connection.call(&recording.tracing, TracingStartChunk { title: title.to_owned() }).await?;
        Ok(recording)
    }
}

impl Recording {
    /// Puts what happens from now on under a step. A fault of the browser is for the step itself to find.
    pub async fn begin_step(&self, title: &str, at: &Location) {
        let location = SourceLocation { file: at.file.clone(), line: at.line, column: at.column };
        self.connection.call(&self.tracing, TracingGroup { name: title.to_owned(), location }).await.ok();
    }

    /// Ends the step with a snapshot of the page.
    pub async fn end_step(&self, session: &Session) {
        if let Some((_, frame)) = session.tab().ok().filter(|_| !session.is_navigating()) {
            // The one call that is shown with a snapshot and does nothing.
            let snapshot = self.connection.call(&frame, WaitForTimeout { wait_timeout: 0 });
            tokio::time::timeout(SNAPSHOT_LIMIT, snapshot).await.ok();
        }
        self.connection.call(&self.tracing, TracingGroupEnd {}).await.ok();
    }

    /// Ends the trace and keeps nothing of it.
    pub async fn discard(self) {
        self.stop().await.ok();
    }

    /// Ends the trace, and packs it without the `secrets` and the credentials that it was issued.
    pub async fn archive(self, secrets: Arc<Redactor>, failure: Option<Failure>) -> Result<TraceArchive> {
        let files = self.stop().await?;
        let pack = tokio::task::spawn_blocking(move || {
            let scrubbed = trace::scrub(read(files)?, &secrets, failure.as_ref());
            Ok(TraceArchive { zip: zip(&scrubbed.members)?, is_cut: scrubbed.is_cut })
        });
        let packed: io::Result<_> = pack.await.unwrap_or_else(|panic| Err(io::Error::other(panic)));
        packed.map_err(|error| BrowserError::Refused(error.to_string()))
    }

    /// Gives the name and the place of each file.
    async fn stop(&self) -> Result<Vec<TraceFile>> {
        let files = self.connection.call(&self.tracing, TracingStopChunk { mode: "entries" }).await?;
        // Ends the recording of requests too.
        self.connection.call(&self.tracing, TracingStop {}).await?;

        let is_ours = |path: &Path| self.connection.scratch.get().is_some_and(|scratch| path.starts_with(scratch));
        if files.is_empty() || !files.iter().all(|file| is_ours(&file.path)) {
            return Err(BrowserError::Refused("its files are not on this machine".to_owned()));
        }
        // The list names a copy of the file of requests. The original lies beside the file of calls.
        let requests = files[0].path.with_extension("network");
        locked(&self.connection.raw_traces).spent.extend(files.iter().map(|file| file.path.clone()).chain([requests]));
        Ok(files)
    }
}

impl Drop for Recording {
    /// A browser that is kept warm would otherwise keep the unscrubbed files for as long as it lives.
    fn drop(&mut self) {
        let mut raw = locked(&self.connection.raw_traces);
        raw.recordings -= 1;
        if raw.recordings == 0 {
            raw.spent.drain(..).for_each(|path| drop(std::fs::remove_file(path)));
        }
    }
}

fn read(files: Vec<TraceFile>) -> io::Result<Vec<Member>> {
    let (mut members, mut room) = (Vec::new(), MAX_TRACE_BYTES);
    for TraceFile { name, path } in files {
        let is_body = name.starts_with("resources/");
        let (limit, mut bytes) = (if is_body { room.min(MAX_BODY_BYTES) } else { room }, Vec::new());
        match std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 <= limit => {
                room -= length as u64;
                members.push(Member { name, bytes });
            }
            _ if is_body => {}
            Ok(_) => return Err(io::Error::other(format!("it is larger than {} MiB", MAX_TRACE_BYTES >> 20))),
            Err(error) => return Err(error),
        }
    }
    Ok(members)
}

fn zip(members: &[Member]) -> io::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for Member { name, bytes } in members {
        archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1)))?;
        archive.write_all(bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}
