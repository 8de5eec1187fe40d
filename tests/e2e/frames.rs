//! Frames that are cropped, lazy, or inside the part that a step is confined to.

use crate::support::{Server, Twins};

const FAILED: &str = "check-failed";

fn server() -> Server {
    Server::start()
        .page("/seat", "<p class=seat>Seat reserved</p><button onclick=\"textContent='Released'\">Release</button>")
        .page("/low", "<div style='height:90px'></div><p class=seat>Seat reserved</p>")
        .page("/outer", "<iframe src=/low height=140></iframe>")
}

#[test]
fn the_cropped_part_of_a_frame_is_not_visible() {
    let cropped = |style: &str, page: &str| {
        format!("<h1>Seats</h1><div style='{style}'><iframe src={page} height=170></iframe></div>")
    };
    for check in ["assert_text, expected: Seat reserved", "assert, selector: .seat, expect: visible"] {
        Twins::of(&[check])
            .passes("top", cropped("overflow:hidden;height:60px", "/seat"))
            .passes("scrolls", cropped("overflow:auto;height:60px", "/low"))
            .breaks(FAILED, "cut", cropped("overflow:hidden;height:60px", "/low"))
            .breaks(FAILED, "nested", cropped("overflow:hidden;height:60px", "/outer"))
            .breaks(FAILED, "locked", "<h1>Seats</h1><iframe src=/low height=60 scrolling=no></iframe>")
            .run_on(&server());
    }
}

#[test]
fn within_reaches_into_frames() {
    let panels = |inside: &str, outside: &str| {
        format!("<h1>Seats</h1><div id=mine><iframe src={inside}></iframe></div><iframe src={outside}></iframe>")
    };
    Twins::of(&["assert, selector: .seat, expect: absent, within: '#mine'"])
        .passes("beside", panels("/", "/seat"))
        .breaks(FAILED, "inside", panels("/seat", "/"))
        .breaks(FAILED, "two-deep", panels("/outer", "/"))
        .run_on(&server());
    Twins::of(&["click, target: Release, within: '#mine'", "assert_text, expected: Released, within: '#mine'"])
        .passes("one-of-two", panels("/seat", "/seat"))
        .breaks("target-missing", "only-beside", panels("/", "/seat"))
        .run_on(&server());
}

#[test]
fn a_lazy_frame_is_loaded_before_something_is_called_absent() {
    let lazy = |page: &str| {
        format!("<h1>Seats</h1><div style='height:20000px'></div><iframe loading=lazy src={page}></iframe>")
    };
    Twins::of(&["assert, selector: .seat, expect: absent"])
        .passes("without", lazy("/"))
        .breaks(FAILED, "with", lazy("/seat"))
        .run_on(&server());
}
