//! Looks at the present screen of a session at many widths, and in the dark scheme.

use std::time::Duration;

use uiproof_core::flow::{LayoutRequest, Viewport};
use uiproof_core::observation::layout::{ColorScheme, LayoutFault, ShownSuspect, Suspect};
use uiproof_core::redact::Redactor;
use uiproof_judge::checks::layout::{Inspection, is_confirmed};
use uiproof_judge::compare::pixels::Picture;
use uiproof_probe::{BrowserError, LayoutStart, Session};

type Result<T = ()> = std::result::Result<T, BrowserError>;

/// How many of a suspect's elements are put to the pixels before it is cleared.
const ELEMENTS_TRIED: usize = 3;
/// How many more widths are tried, to find where faults begin and end.
const MAX_BISECTIONS: usize = 32;

/// How much is told of each fault.
#[derive(Clone, Copy)]
pub(crate) enum Detail<'a> {
    /// Those of the usual widths at which it shows.
    Quick,
    /// Its widths to the pixel, and a picture with these secrets blacked out.
    Full(&'a Redactor),
}

/// The layout faults of a settled page. Its size, its scheme and its scroll positions are put back.
pub(crate) async fn inspect_layout(
    session: &Session,
    request: &LayoutRequest,
    detail: Detail<'_>,
) -> Result<Vec<LayoutFault>> {
    let start = session.begin_layout().await?;
    let faults = inspect_from(&start, session, request, detail).await;
    let ended = session.end_layout(&start).await;
    faults.and_then(|faults| ended.map(|()| faults))
}

/// The same for a page that is closed next, so that nothing is put back.
pub(super) async fn inspect_last_layout(session: &Session, detail: Detail<'_>) -> Result<Vec<LayoutFault>> {
    inspect_from(&session.begin_layout().await?, session, &LayoutRequest::default(), detail).await
}

async fn inspect_from(
    start: &LayoutStart,
    session: &Session,
    request: &LayoutRequest,
    detail: Detail<'_>,
) -> Result<Vec<LayoutFault>> {
    let mut inspector = Inspector { session, request, detail, start, found: Inspection::default() };
    Box::pin(inspector.look_at_both_schemes()).await?;
    Ok(inspector.found.into_faults())
}

/// The faults for a note. `None` if the page has not answered in time, which may leave it at another size.
pub(super) async fn glance_at_layout(session: &Session, limit: Duration) -> Option<Vec<LayoutFault>> {
    tokio::time::timeout(limit, inspect_layout(session, &LayoutRequest::default(), Detail::Quick)).await.ok()?.ok()
}

struct Inspector<'a> {
    session: &'a Session,
    request: &'a LayoutRequest,
    detail: Detail<'a>,
    start: &'a LayoutStart,
    found: Inspection,
}

impl Inspector<'_> {
    async fn look_at_both_schemes(&mut self) -> Result {
        let (scheme, narrowest) = (self.start.scheme, self.request.min_width);
        self.look(scheme, narrowest).await?;
        let mut widths = self.session.layout_widths(self.request).await?;
        widths.retain(|width| *width != narrowest);
        self.look_across(scheme, &widths).await?;
        if scheme == ColorScheme::Light && self.session.turn_dark().await? {
            // A scheme changes colours, so a narrow and a wide layout show what there is to see.
            self.look_across(ColorScheme::Dark, &[self.request.max_width, self.request.min_width]).await?;
        }
        Ok(())
    }

    async fn look_across(&mut self, scheme: ColorScheme, widths: &[u32]) -> Result {
        for width in widths {
            self.look(scheme, *width).await?;
        }
        for _ in 0..if matches!(self.detail, Detail::Full(_)) { MAX_BISECTIONS } else { 0 } {
            let Some(width) = self.found.next_width(scheme) else { break };
            self.look(scheme, width).await?;
        }
        Ok(())
    }

    async fn look(&mut self, scheme: ColorScheme, width: u32) -> Result {
        let size = Viewport { width, height: self.start.height };
        for suspect in self.found.note(scheme, width, self.session.suspects_at(size, &self.request.ignore).await?) {
            if !self.found.is_full()
                && let Some(shown) = self.confirmed(&suspect).await?
            {
                let picture = self.picture(&shown).await?;
                self.found.confirm(scheme, suspect, shown, picture);
            }
        }
        Ok(())
    }

    async fn confirmed(&self, suspect: &Suspect) -> Result<Option<ShownSuspect>> {
        for index in 0..ELEMENTS_TRIED {
            if let Some(shown) = self.session.show_suspect(suspect, index).await?
                && is_confirmed(suspect.kind, self.session.measure_ink(suspect, &shown).await?)
            {
                return Ok(Some(shown));
            }
        }
        Ok(None)
    }

    async fn picture(&self, shown: &ShownSuspect) -> Result<Option<Vec<u8>>> {
        let Detail::Full(secrets) = self.detail else { return Ok(None) };
        let png = self.session.screenshot_of_window(secrets).await?.png;
        Ok(Picture::decode(&png).and_then(|picture| picture.with_frame(shown.outline).encode()).ok())
    }
}
