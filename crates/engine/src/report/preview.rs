//! Screenshots in a size that a model takes.

use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use uiproof_judge::compare::pixels::Picture;

/// Model APIs refuse a longer side once a conversation has many images.
const MAX_SIDE: usize = 2000;
/// In base64 this stays below the 5 MB that they take.
const MAX_BYTES: usize = 3 << 20;

/// A screenshot for a model's eyes. A long page is cut, since shrinking it would leave no text to read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Preview {
    /// The PNG, in base64.
    pub base64: String,
    /// Whether it is only a part of the file.
    pub is_cut: bool,
}

impl Preview {
    /// The picture at `path`, or its part around the row `focus`. `None` if it is no readable PNG.
    pub fn of(path: &Path, focus: usize) -> Option<Self> {
        let mut png = std::fs::read(path).ok()?;
        let picture = Picture::decode(&png).ok()?;
        let (width, height) = picture.size();
        let (mut side, mut is_cut) = (width.max(height), false);
        while side > MAX_SIDE || png.len() > MAX_BYTES {
            side = if side > MAX_SIDE { MAX_SIDE } else { side * 2 / 3 };
            (png, is_cut) = (picture.window(side, focus).encode().ok()?, true);
        }
        Some(Self { base64: STANDARD.encode(png), is_cut })
    }

    /// All of the picture at `path`, in overlapping parts if it is large. `None` if it is no readable PNG.
    pub fn parts(path: &Path) -> Option<Vec<Self>> {
        let picture = Picture::decode(&std::fs::read(path).ok()?).ok()?;
        let tiles = |height| picture.tiles(MAX_SIDE, height).map(|tile| tile.encode().ok()).collect::<Option<Vec<_>>>();
        // At the second height, not even noise is too large.
        let pngs = tiles(MAX_SIDE)
            .filter(|pngs| pngs.iter().all(|png| png.len() <= MAX_BYTES))
            .or_else(|| tiles(MAX_SIDE / 4))?;
        Some(pngs.iter().map(|png| Self { base64: STANDARD.encode(png), is_cut: pngs.len() > 1 }).collect())
    }
}
