//! Looking at screenshots: whether one is blank, and how two differ.

use std::io::Cursor;

use uiproof_core::result::detail::Outline;

/// Channels that differ by no more than this are the same: anti-aliasing varies a little between runs.
const TOLERANCE: u8 = 16;
const MARGIN: i64 = 8;
/// The colour of a pixel that differs. No faded pixel has it.
const MARK: [u8; 3] = [230, 0, 40];
/// Changes with fewer rows than these between them are one region.
const REGION_GAP: u32 = 32;
const MAX_REGIONS: usize = 50;
const TILE_OVERLAP: usize = 64;
const MAX_DECODED_BYTES: usize = 256 << 20;

/// The bytes are not a PNG picture.
#[derive(Debug, thiserror::Error)]
#[error("not a readable PNG: {0}")]
pub struct NotAPicture(String);

fn reader(png: &[u8]) -> Result<png::Reader<Cursor<&[u8]>>, NotAPicture> {
    let mut decoder = png::Decoder::new(Cursor::new(png));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    decoder.read_info().map_err(|error| NotAPicture(error.to_string()))
}

/// Whether the picture has a single colour. It stops at the first pixel that differs.
pub fn is_uniform(png: &[u8]) -> Result<bool, NotAPicture> {
    let mut reader = reader(png)?;
    let (channels, mut first) = (reader.output_color_type().0.samples(), None::<Vec<u8>>);
    while let Some(row) = reader.next_row().map_err(|error| NotAPicture(error.to_string()))? {
        let first = first
            .get_or_insert_with(|| row.data().iter().copied().take(channels).cycle().take(row.data().len()).collect());
        if row.data() != first && row.data().iter().zip(first).any(|(a, b)| a.abs_diff(*b) > 2) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A decoded picture.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Picture {
    width: usize,
    height: usize,
    pixels: Vec<[u8; 3]>,
}

/// How two pictures differ.
#[derive(Debug, Clone)]
pub struct Difference {
    /// How many pixels differ. One that only one picture has counts too.
    pub changed: usize,
    /// Their share, from 0 to 1.
    pub share: f64,
    /// The new picture, faded, with those pixels in red.
    pub picture: Picture,
}

impl Picture {
    /// Reads a PNG.
    pub fn decode(png: &[u8]) -> Result<Self, NotAPicture> {
        let mut reader = reader(png)?;
        let size = reader.output_buffer_size().filter(|size| *size <= MAX_DECODED_BYTES);
        let mut bytes = vec![0; size.ok_or_else(|| NotAPicture("it is too large".into()))?];
        let info = reader.next_frame(&mut bytes).map_err(|error| NotAPicture(error.to_string()))?;
        let rgb = |pixel: &[u8]| if let [red, green, blue, ..] = *pixel { [red, green, blue] } else { [pixel[0]; 3] };
        let pixels = bytes.chunks_exact(info.color_type.samples()).map(rgb).collect();
        Ok(Self { width: info.width as usize, height: info.height as usize, pixels })
    }

    /// The same picture with a red frame around `outline`, or along its own edge where that is nearer.
    #[must_use]
    pub fn with_frame(mut self, outline: Outline) -> Self {
        const THICKNESS: usize = 2;
        let span = |at: i32, length: u32, whole: usize| {
            let within = |edge: i64| edge.clamp(0, whole as i64) as usize;
            within(i64::from(at) - MARGIN)..within(i64::from(at) + i64::from(length) + MARGIN)
        };
        let (columns, rows) =
            (span(outline.x, outline.width, self.width), span(outline.y, outline.height, self.height));
        let is_edge =
            |at: usize, span: &std::ops::Range<usize>| at < span.start + THICKNESS || at + THICKNESS >= span.end;
        for y in rows.clone() {
            for x in columns.clone().filter(|x| is_edge(*x, &columns) || is_edge(y, &rows)) {
                self.pixels[y * self.width + x] = MARK;
            }
        }
        self
    }

    /// Writes a PNG.
    pub fn encode(&self) -> Result<Vec<u8>, NotAPicture> {
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(self.pixels.as_flattened()));
        written.map_err(|error| NotAPicture(error.to_string()))?;
        Ok(png)
    }

    /// A white picture.
    pub fn blank(width: usize, height: usize) -> Self {
        Self { width, height, pixels: vec![[255; 3]; width * height] }
    }

    /// Its red, green and blue values, row by row.
    pub fn bytes(&self) -> &[u8] {
        self.pixels.as_flattened()
    }

    /// Parts of at most this size, row by row. They overlap, so that each line of text is whole in one of them.
    pub fn tiles(&self, width: usize, height: usize) -> impl Iterator<Item = Self> {
        let (width, height) = (width.clamp(1, self.width.max(1)), height.clamp(1, self.height.max(1)));
        let starts = |whole: usize, part: usize| {
            let (room, stride) = (whole.saturating_sub(part), part - TILE_OVERLAP.min(part / 2));
            let steps = room.div_ceil(stride);
            (0..=steps).map(move |step| room * step / steps.max(1))
        };
        let corners =
            starts(self.height, height).flat_map(move |top| starts(self.width, width).map(move |left| (left, top)));
        corners.map(move |(left, top)| self.part(left, top, width, height))
    }

    /// Its width and height.
    pub fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    /// The part that is at most `side` pixels wide and high, with the row `focus` as near its middle as can be.
    pub fn window(&self, side: usize, focus: usize) -> Self {
        let (width, height) = (self.width.min(side), self.height.min(side));
        let top = focus.saturating_sub(height / 2).min(self.height - height);
        self.part(0, top, width, height)
    }

    /// The part that holds all of `outlines` with a small margin, if any of them is in the picture.
    pub fn around(&self, outlines: &[Outline]) -> Option<Self> {
        let extent = |span: fn(&Outline) -> (i32, u32), whole: usize| {
            let spans =
                outlines.iter().map(span).map(|(at, length)| (i64::from(at), i64::from(at) + i64::from(length)));
            let (from, to) = spans
                .filter(|(from, to)| *to > 0 && *from < whole as i64)
                .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
            let [from, to] = [from - MARGIN, to + MARGIN].map(|edge| edge.clamp(0, whole as i64) as usize);
            Some((from, to - from))
        };
        let (left, width) = extent(|it| (it.x, it.width), self.width)?;
        let (top, height) = extent(|it| (it.y, it.height), self.height)?;
        Some(self.part(left, top, width, height))
    }

    /// Whether none of `outlines` goes on past its right or its lower edge.
    pub fn reaches(&self, outlines: &[Outline]) -> bool {
        let fits = |at: i32, length: u32, whole: usize| i64::from(at) + i64::from(length) <= whole as i64;
        outlines.iter().all(|it| fits(it.x, it.width, self.width) && fits(it.y, it.height, self.height))
    }

    fn part(&self, left: usize, top: usize, width: usize, height: usize) -> Self {
        let rows = self.pixels.chunks(self.width.max(1)).skip(top).take(height);
        Self { width, height, pixels: rows.flat_map(|row| &row[left..left + width]).copied().collect() }
    }

    fn at(&self, x: usize, y: usize) -> Option<[u8; 3]> {
        self.pixels.get(y * self.width + x).copied().filter(|_| x < self.width)
    }

    /// Of a [`Difference::picture`]: the regions that differ, from the top. Together they hold every such pixel.
    pub fn marked_regions(&self) -> Vec<Outline> {
        let mut regions: Vec<Outline> = Vec::new();
        for (row, y) in self.pixels.chunks(self.width.max(1)).zip(0..) {
            let is_marked = |pixel: &[u8; 3]| *pixel == MARK;
            let Some((first, last)) = row.iter().position(is_marked).zip(row.iter().rposition(is_marked)) else {
                continue;
            };
            let (left, right, is_full) = (first as i32, last as i32 + 1, regions.len() == MAX_REGIONS);
            match regions.last_mut().filter(|above| is_full || (y - above.y) as u32 <= above.height + REGION_GAP) {
                Some(above) => {
                    let (left, right) = (left.min(above.x), right.max(above.x + above.width as i32));
                    let (width, height) = ((right - left) as u32, (y + 1 - above.y) as u32);
                    *above = Outline { x: left, y: above.y, width, height };
                }
                None => regions.push(Outline { x: left, y, width: (right - left) as u32, height: 1 }),
            }
        }
        regions
    }

    /// How this picture differs from `baseline`.
    pub fn compare(&self, baseline: &Self) -> Difference {
        let (width, height) = (self.width.max(baseline.width), self.height.max(baseline.height));
        let mut changed = 0;
        let mut mark = |x, y| match (self.at(x, y), baseline.at(x, y)) {
            (Some(new), Some(old)) if new.iter().zip(old).all(|(a, b)| a.abs_diff(b) <= TOLERANCE) => {
                new.map(|channel| 192 + channel / 4)
            }
            _ => {
                changed += 1;
                MARK
            }
        };
        let pixels: Vec<_> = (0..width * height).map(|index| mark(index % width, index / width)).collect();
        Difference {
            changed,
            share: changed as f64 / pixels.len().max(1) as f64,
            picture: Self { width, height, pixels },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_window_follows_its_focus_and_stays_inside() {
        let tall = Picture { width: 1, height: 9, pixels: (0..9).map(|row| [row; 3]).collect() };
        let top_rows = [0, 4, 99].map(|focus| tall.window(3, focus).pixels[0][0]);
        assert_eq!((top_rows, tall.window(3, 0).size(), tall.window(20, 8)), ([0, 3, 6], (1, 3), tall));
    }

    #[test]
    fn an_empty_or_cut_file_is_no_picture() {
        let png = Picture::blank(50, 50).encode().unwrap();
        assert!(is_uniform(&png).unwrap());
        assert!(is_uniform(&[]).is_err() && is_uniform(&png[..45]).is_err());
    }

    #[test]
    fn a_part_holds_its_outlines_and_stays_inside() {
        let size = |outlines: &[(i32, i32)]| {
            let outlines: Vec<_> = outlines.iter().map(|&(x, y)| Outline { x, y, width: 10, height: 10 }).collect();
            Picture::blank(100, 100).around(&outlines).map(|part| part.size())
        };
        assert_eq!([size(&[(20, 20), (50, 20)]), size(&[(-5, 95)])], [Some((56, 26)), Some((13, 13))]);
        assert_eq!([size(&[(-999, 20)]), size(&[(20, 100)]), size(&[])], [None; 3]);
        let reaches = |x, y| Picture::blank(100, 100).reaches(&[Outline { x, y, width: 10, height: 10 }]);
        assert_eq!([reaches(90, 90), reaches(91, 0), reaches(0, 91)], [true, false, false]);
    }

    #[test]
    fn a_page_that_grew_differs_by_what_it_gained() {
        assert_eq!(Picture::blank(10, 12).compare(&Picture::blank(10, 10)).changed, 20);
        let wider = Picture::blank(5, 2).compare(&Picture::blank(4, 2));
        assert_eq!((wider.changed, wider.share), (2, 0.2));
    }

    #[test]
    fn a_shade_is_no_content_and_no_difference_up_to_its_tolerance() {
        let shaded = |by: u8| Picture { pixels: vec![[255; 3], [255 - by; 3]], ..Picture::blank(2, 1) };
        assert_eq!([2, 3].map(|by| is_uniform(&shaded(by).encode().unwrap()).unwrap()), [true, false]);
        assert_eq!([16, 17].map(|by| shaded(by).compare(&Picture::blank(2, 1)).changed), [0, 1]);
        // An answer is reused while these stay the same, so they have no tolerance.
        assert_eq!(shaded(1).bytes(), [255, 255, 255, 254, 254, 254]);
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn tiles_show_every_band_whole_and_unscaled(height in 1..2000usize, side in 256..900usize) {
            let picture = Picture { width: 1, height, pixels: (0..height).map(|y| [(y / 256) as u8, y as u8, 0]).collect() };
            let rows = |tile: Picture| {
                let top = usize::from(tile.pixels[0][0]) * 256 + usize::from(tile.pixels[0][1]);
                top..top + tile.height
            };
            let tiles: Vec<_> = picture.tiles(side, side).map(rows).collect();
            prop_assert!(tiles[0].start == 0 && tiles[tiles.len() - 1].end == height);
            prop_assert!(tiles.iter().all(|tile| tile.len() == side.min(height)));
            prop_assert!(tiles.windows(2).all(|pair| pair[1].start + TILE_OVERLAP <= pair[0].end));
        }

        #[test]
        fn one_dark_pixel_is_found_anywhere(at in 0..48usize) {
            let mut picture = Picture::blank(8, 6);
            picture.pixels[at] = [255, 200, 255];
            let png = picture.encode().unwrap();
            prop_assert!(!is_uniform(&png).unwrap());
            prop_assert_eq!(Picture::decode(&png).unwrap().compare(&Picture::blank(8, 6)).changed, 1);
        }
    }

    #[test]
    fn near_changes_are_one_region_and_no_change_is_left_out() {
        let regions = |points: &[(usize, usize)]| {
            let mut changed = Picture::blank(20, 4000);
            points.iter().for_each(|(x, y)| changed.pixels[y * 20 + x] = [0; 3]);
            let regions = changed.compare(&Picture::blank(20, 4000)).picture.marked_regions();
            regions.iter().map(|it| (it.x, it.y, it.width, it.height)).collect::<Vec<_>>()
        };
        assert_eq!(regions(&[]), []);
        assert_eq!(regions(&[(5, 10), (2, 20), (19, 3999)]), [(2, 10, 4, 11), (19, 3999, 1, 1)]);
        let many = regions(&(0..60).map(|row| (0, row * 50)).collect::<Vec<_>>());
        assert_eq!((many.len(), many[MAX_REGIONS - 1]), (MAX_REGIONS, (0, 2450, 1, 501)));
    }
}
