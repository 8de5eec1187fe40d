//! `download`.

use uiproof_core::flow::Button;
use uiproof_core::text::file_name;
use uiproof_judge::checks::download;
use uiproof_probe::BrowserError;

use crate::runner::actions::pointer;
use crate::runner::prelude::*;

pub async fn run(
    attempt: &mut FlowAttempt<'_>,
    target: Option<&Target>,
    filename: Option<&Template>,
    contains: Option<&Template>,
) -> Result {
    if let Some(target) = target {
        while attempt.session.take_download().is_some() {}
        pointer::click(attempt, target, Button::Left, 1, None).await?;
    }
    let mut wait = attempt.wait();
    let next = async || Ok(attempt.session.take_download().ok_or_else(|| download::missing(None))?);
    let download = retry!(attempt, wait, next())?;
    let bytes = match attempt.session.read_download(&download, attempt.time_left()).await {
        Err(BrowserError::Refused(why)) => return Err(download::missing(Some(why)).into()),
        read => read?,
    };
    let text = String::from_utf8_lossy(&bytes);
    let name = file_name(&format!("download-{}", attempt.context.secrets.redact(&download.name)));
    if !uiproof_probe::holds_secret(&bytes, &attempt.context.secrets.redactor()) {
        attempt.store_file(&name, &bytes)?;
    } else {
        attempt.note(format!("the download of step {} holds a secret, so it is not kept", attempt.number()));
    }
    let parts = [
        (filename, download.name.as_str(), "name", Matching::Substring),
        (contains, &text, "content", attempt.step().matching),
    ];
    for (wanted, actual, what, matching) in parts {
        let Some(wanted) = wanted else { continue };
        download::check_part(what, actual, &attempt.text(wanted), matching).map_err(|it| it.at(wanted.span()))?;
    }
    Ok(download::check_size(&download.name, &bytes)?)
}
