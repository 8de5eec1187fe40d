//! The scripts that a page has loaded, and their source maps.

use std::time::Duration;

use uiproof_core::observation::Resource;
use url::Url;

use super::Session;
use crate::clients::http;

const LIMIT: Duration = Duration::from_secs(20);

impl Session {
    /// The text of one of the app's own scripts, and the map that lies beside it.
    pub async fn script_with_map(&self, address: &str) -> Option<(String, Option<String>)> {
        // An inline script has the address of its page, which may act each time that it is asked for.
        let is_script = self
            .activity(|activity| activity.requests.iter().any(|it| it.resource == Resource::Code && it.url == address));
        let url = Url::parse(address).ok().filter(|_| is_script && self.journal().is_own(address))?;
        let script = read(&url).await?;
        let map = source_map(&url, &script).await;
        Some((script, map))
    }
}

/// The map that a script names, if it lies beside the script.
pub(super) async fn source_map(script: &Url, body: &str) -> Option<String> {
    let named = body.rsplit_once("\n//# sourceMappingURL=")?.1.split_whitespace().next()?;
    let url = Some(named).filter(|named| !named.starts_with("data:")).and_then(|named| script.join(named).ok())?;
    let is_beside = url.origin() == script.origin() || [&url, script].iter().all(|url| url.scheme() == "file");
    read(Some(&url).filter(|_| is_beside)?).await
}

async fn read(url: &Url) -> Option<String> {
    if url.scheme() == "file" {
        return std::fs::read_to_string(url.to_file_path().ok()?).ok();
    }
    http::get(url, &[], LIMIT).await.ok()?.error_for_status().ok()?.text().await.ok()
}
