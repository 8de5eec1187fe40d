//! The pictures that go with a question.

use std::path::PathBuf;

use uiproof_core::flow::Viewport;
use uiproof_judge::pixels::Picture;

use super::packet::Desk;

/// With more pictures in one request, Anthropic's API takes only smaller ones, and no model attends to them all.
const MAX_PICTURES: usize = 20;

type Files = Result<Vec<PathBuf>, String>;

/// The screen as files that the judge takes without shrinking them.
pub(super) async fn of_screen(desk: &Desk, pixels: &str, tile: Option<Viewport>) -> Files {
    let whole = desk.picture(pixels);
    let Some(Viewport { width, height }) = tile else { return Ok(vec![whole]) };
    aside(desk, move |desk| {
        let png = std::fs::read(&whole).map_err(|error| format!("{} cannot be read: {error}", whole.display()))?;
        let picture = Picture::decode(&png).map_err(|error| error.to_string())?;
        let tiles: Vec<_> = picture.tiles(width as usize, height as usize).take(MAX_PICTURES + 1).collect();
        match tiles.len() {
            1 => Ok(vec![whole]),
            ..=MAX_PICTURES => keep(desk, tiles),
            _ => Err(format!(
                "it was not asked: the page would take more than {MAX_PICTURES} pictures of {width}x{height}"
            )),
        }
    })
    .await
}

/// The frame of a control.
pub(super) async fn blank(desk: &Desk, size: Viewport) -> Files {
    aside(desk, move |desk| keep(desk, [Picture::blank(size.width as usize, size.height as usize)])).await
}

/// All calls share one task. Work on pictures there would stall those under way, and use up their time.
async fn aside(desk: &Desk, work: impl FnOnce(&Desk) -> Files + Send + 'static) -> Files {
    let desk = desk.clone();
    tokio::task::spawn_blocking(move || work(&desk)).await.map_err(|error| error.to_string())?
}

fn keep(desk: &Desk, pictures: impl IntoIterator<Item = Picture>) -> Files {
    let keep = |picture: Picture| {
        let png = picture.encode().map_err(|error| error.to_string())?;
        Ok(desk.picture(&desk.keep(&picture, &png).map_err(|error| error.to_string())?))
    };
    pictures.into_iter().map(keep).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn cutting_a_screen_holds_up_no_call() {
        let root = tempfile::tempdir().unwrap();
        let desk = Desk::of(&crate::Project::open(root.path()).unwrap());
        // A pipe for a file: it cannot be read before it is written.
        let pipe = desk.picture("tall");
        std::fs::create_dir_all(pipe.parent().unwrap()).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let (polled, is_polled) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            is_polled.recv_timeout(std::time::Duration::from_secs(60)).ok();
            std::fs::write(pipe, Picture::blank(300, 500).encode().unwrap())
        });

        let mut cutting = Box::pin(of_screen(&desk, "tall", Some(Viewport { width: 300, height: 300 })));
        assert!((&mut cutting).now_or_never().is_none(), "it did the work on the caller's task");
        polled.send(()).unwrap();
        assert_eq!(cutting.await.unwrap().len(), 2);
    }
}
