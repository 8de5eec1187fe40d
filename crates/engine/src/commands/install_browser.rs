//! `install-browser`: has Playwright download a browser.

use uiproof_core::project::desktop::Transport;
use uiproof_probe::{BrowserKind, Toolchain};

use crate::commands::prelude::*;

impl Engine {
    /// Whether this engine would start a Chromium for the project in `dir`, and this machine has none.
    pub fn lacks_browser(&self, dir: impl AsRef<Path>) -> bool {
        let is_electron = |project: Project| Transport::electron_app(&project.file).is_some();
        self.choice.connect.is_none()
            && self.choice.engine() == BrowserKind::Chromium
            && Toolchain::lacks_browser(self.viewing.headed)
            && !Project::read(dir.as_ref()).is_ok_and(is_electron)
    }

    /// Downloads Playwright's build of `kind` into Playwright's cache. Of Chromium that is the headless shell, unless
    /// the engine shows windows. `with_libraries` also installs the system's packages for it, which needs root.
    pub async fn install_browser(&self, kind: BrowserKind, with_libraries: bool) -> Result {
        let installed = self.unless_cancelled(async {
            let (toolchain, progress) = (self.toolchain().await?, |line: &str| self.emit(Event::Preparing(line)));
            toolchain.install_browser(kind, with_libraries, &progress).await.map_err(Error::infrastructure)
        });
        let installed = installed.await;
        self.release().await.and(installed)
    }
}
