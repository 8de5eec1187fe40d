//! The pictures that go with a question.

use uiproof_judge::compare::pixels::Picture;

use super::backend::AskError;
use crate::prelude::*;
use crate::store::review_queue::ReviewQueue;

/// With more pictures in one request, Anthropic's API takes only smaller ones, and no model attends to them all.
const MAX_PICTURES: usize = 20;

type Files = Result<Vec<PathBuf>, AskError>;

/// The screen as files that the judge takes without shrinking them.
pub(crate) async fn of_screen(queue: &ReviewQueue, pixels: &str, tile: Option<Viewport>) -> Files {
    let whole = queue.picture(pixels);
    let Some(tile) = tile else { return Ok(vec![whole]) };
    aside(queue, move |queue| {
        let png = std::fs::read(&whole).map_err(|error| AskError::ReadPicture(whole.clone(), error))?;
        let picture = Picture::decode(&png).map_err(AskError::pictures)?;
        let tiles: Vec<_> = picture.tiles(tile.width as usize, tile.height as usize).take(MAX_PICTURES + 1).collect();
        match tiles.len() {
            1 => Ok(vec![whole]),
            ..=MAX_PICTURES => keep(queue, tiles),
            _ => Err(AskError::TooManyPictures { most: MAX_PICTURES, tile }),
        }
    })
    .await
}

/// The frame of a control.
pub(crate) async fn blank(queue: &ReviewQueue, size: Viewport) -> Files {
    aside(queue, move |queue| keep(queue, [Picture::blank(size.width as usize, size.height as usize)])).await
}

/// All calls share one task. Work on pictures there would stall those under way, and use up their time.
async fn aside(queue: &ReviewQueue, work: impl FnOnce(&ReviewQueue) -> Files + Send + 'static) -> Files {
    let queue = queue.clone();
    tokio::task::spawn_blocking(move || work(&queue)).await.map_err(AskError::pictures)?
}

fn keep(queue: &ReviewQueue, pictures: impl IntoIterator<Item = Picture>) -> Files {
    let keep = |picture: Picture| {
        let png = picture.encode().map_err(AskError::pictures)?;
        Ok(queue.picture(&queue.keep(&picture, &png).map_err(AskError::pictures)?))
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
        let queue = ReviewQueue::of(&crate::Project::open(root.path()).unwrap());
        // A pipe for a file: it cannot be read before it is written.
        let pipe = queue.picture("tall");
        std::fs::create_dir_all(pipe.parent().unwrap()).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let (polled, is_polled) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            is_polled.recv_timeout(std::time::Duration::from_secs(60)).ok();
            std::fs::write(pipe, Picture::blank(300, 500).encode().unwrap())
        });

        let mut cutting = Box::pin(of_screen(&queue, "tall", Some(Viewport { width: 300, height: 300 })));
        assert!((&mut cutting).now_or_never().is_none(), "it did the work on the caller's task");
        polled.send(()).unwrap();
        assert_eq!(cutting.await.unwrap().len(), 2);
    }
}
