//! What the browser puts around a page: dialogs, the clipboard, and bars that stay in the window.

use crate::support::{Twins, form};

#[test]
fn a_late_dialog_gets_its_own_step() {
    let page = |delay: u32| {
        let rename = "<button onclick=\"out.textContent='Now '+prompt('Name')\">Rename</button>";
        form(&format!("setTimeout(()=>alert('Ready'),{delay})"), rename)
    };
    let steps = [
        "click, target: Save",
        "dialog, expected: Ready",
        "click, target: Rename",
        "dialog, value: B",
        "assert_text, expected: Now B",
    ];
    Twins::of(&steps).passes("late", page(1200)).run();
}

#[test]
fn a_dialog_step_answers_a_leave_page_prompt() {
    let editor =
        |guard: &str| format!("<h1>Edit</h1><a href=/>Leave</a><input aria-label=Title><script>{guard}</script>");
    let (fill, guard) = ("fill, target: Title, value: A", "onbeforeunload=e=>e.preventDefault()");
    Twins::of(&[fill, "click, target: Leave", "dialog, accept: true", "assert_text, expected: Welcome"])
        .passes("leaves", editor(guard))
        .breaks("check-failed", "unguarded", editor(""))
        .run();
    for leave in ["click, target: Leave", "reload", "back"] {
        Twins::of(&[fill, leave, "dialog, accept: false", "assert, selector: input, expect: 'value:A'"])
            .passes("stays", editor(guard))
            .run();
    }
}

#[test]
fn a_page_may_use_the_clipboard() {
    let copy =
        "await navigator.clipboard.writeText('Link');out.textContent=await navigator.clipboard.readText()+' copied'";
    Twins::of(&["click, target: Save", "assert_text, expected: Link copied"]).passes("copies", form(copy, "")).run();
}

#[test]
fn what_is_between_tall_bars_can_be_reached() {
    let page = |header: u32| {
        let rows: String =
            (0..40).map(|n| format!("<p><button onclick=\"textContent='Chose {n}'\">Row {n}</button>")).collect();
        let bar = |place: &str, height: u32| {
            format!("<div style='position:{place}:0;width:100%;height:{height}px;background:#ddd'>Bar</div>")
        };
        format!("{}{rows}{}", bar("sticky;top", header), bar("sticky;bottom", 120))
    };
    Twins::of(&["click, target: Row 30", "click, target: Row 3", "assert_text, expected: Row 20"])
        .passes("gap", page(420))
        .breaks("action-failed", "no-gap", page(720))
        .run();
}
