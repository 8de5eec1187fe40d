//! Every reader of users' files, on sound files that are saved in other ways or damaged at random.
//!
//! `PROPTEST_CASES=100000 PROPTEST_RNG_SEED=1 cargo test --test parsers` makes a longer run of it.

mod laws;

use laws::{READERS, hold};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// What means something to one reader or another.
const PIECES: &[&str] = &[
    "",
    "\n",
    "\r",
    "\t",
    " ",
    "  ",
    ": ",
    "- ",
    "? ",
    ",",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"",
    "\\",
    " #",
    "|",
    ">",
    "&a ",
    "*a",
    "!",
    "<<: ",
    "---\n",
    "~",
    "null",
    "0",
    "-1",
    "1e999",
    "99999999999999999999",
    "é",
    "İ",
    "😀",
    "\u{a0}",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\0",
    "%",
    "$",
    "${A}",
    "{data.name}",
    "{port}",
    "<probe-spec>\n",
    "</probe-spec>\n",
];

fn config() -> ProptestConfig {
    let default = ProptestConfig::default();
    let rng_seed = if default.rng_seed == RngSeed::Random { RngSeed::Fixed(7) } else { default.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..default }
}

#[test]
fn every_sample_is_read_however_it_is_saved() {
    for reader in &READERS {
        let (text, marked) = (reader.1, format!("\u{feff}{}", reader.1.replace('\n', "\r\n")));
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        let saved = [text.into(), utf16(&marked, u16::to_le_bytes), utf16(text, u16::to_be_bytes), marked.into()];
        assert_eq!(saved.map(|bytes| hold(reader, &bytes)), [true; 4], "{}", reader.0);
    }
}

proptest! {
    #![proptest_config(config())]
    #[test]
    fn no_damage_breaks_a_law(edits in prop::collection::vec((any::<Index>(), 0..6_usize, select(PIECES)), 1..4)) {
        for reader in &READERS {
            let mut chars: Vec<_> = reader.1.chars().collect();
            for (at, length, piece) in &edits {
                let at = at.index(chars.len());
                chars.splice(at..chars.len().min(at + length), piece.chars());
            }
            hold(reader, String::from_iter(chars).as_bytes());
        }
    }
}
