//! Checks that hold before the page has answered an action.

use crate::support::{Twins, form};

const UNDONE: &str = "check-undone";

/// A list that shows `left` a moment after something is typed into its search.
fn search(left: &str) -> String {
    format!(
        "<input placeholder=Search oninput=\"setTimeout(()=>l.innerHTML='<li>{left}',1200)\"><ul id=l><li>Apple<li>Banana</ul>"
    )
}

#[test]
fn what_was_there_before_the_action_must_outlast_it() {
    let (fill, banana) = ("fill, target: Search, value: ban", "assert_text, expected: Banana");
    let gone = "assert, selector: 'li:has-text(\"Apple\")', expect: absent";
    let visible = "assert, selector: 'li:has-text(\"Banana\")', expect: visible";
    for steps in [&[fill, banana][..], &[fill, visible, gone], &[fill, banana, "reload"]] {
        Twins::of(steps).passes("found", search("Banana")).breaks(UNDONE, "dropped", search("No results")).run();
    }
    Twins::of(&["click, target: Save", "assert_text, expected: Order"])
        .passes("stays", form("", ""))
        .breaks(UNDONE, "leaves", form("setTimeout(()=>location='/',1200)", ""))
        .run();
}

#[test]
fn a_flow_may_tell_of_stages_and_of_messages_that_go() {
    let steps = ["fill, target: Search, value: ban", "assert_text, expected: Apple", "wait, duration: 10ms"];
    Twins::of(&steps).passes("staged", search("No results")).run();
    Twins::of(&["click, target: Save", "assert_text, expected: Working"])
        .passes(
            "progress",
            form("w.innerHTML='Working'+' on it'.repeat(300);setTimeout(()=>w.remove(),1500)", "<p id=w>"),
        )
        .passes("old-message", form("setTimeout(()=>w.remove(),1500)", "<p id=w class=toast>Working</p>"))
        .run();
}

#[test]
fn what_shows_ahead_of_the_server_must_stay() {
    let adding = |before: &str, after: &str| {
        let write = "await fetch('/api/tasks?delay=1200',{method:'POST'})";
        form(&format!("{before};{write};{after}"), "<input id=task placeholder=Task>")
    };
    let (show, hide) = ("out.textContent=task.value", "out.textContent=''");
    Twins::of(&["fill, target: Task, value: Buy milk", "click, target: Save", "assert_text, expected: Buy milk"])
        .passes("kept", adding(show, ""))
        .passes("toast", adding("", &format!("{show};setTimeout(()=>{hide},900)")))
        .breaks(UNDONE, "rolled-back", adding(show, hide))
        .run();
    let switch = |then: &str| {
        let write = "fetch('/api/alerts?delay=1200',{method:'PUT'})";
        format!("<h1>Settings</h1><label><input type=checkbox onchange=\"{write}.then(()=>{then})\">Alerts</label>")
    };
    Twins::of(&["check, target: Alerts", "assert, selector: input, expect: checked"])
        .passes("kept", switch("0"))
        .breaks(UNDONE, "set-back", switch("checked=false"))
        .run();
}

#[test]
fn an_open_list_does_not_show_that_an_option_was_taken() {
    let list = |then: &str| {
        format!(
            "<button role=combobox aria-label=Country id=b onclick='l.hidden=false'>Where to</button>\
             <ul role=listbox id=l hidden onclick='hidden=true;{then}'><li role=option>Norway<li role=option>Peru</ul>"
        )
    };
    let slide = "<style>@keyframes s{from{translate:0 1500px}} ul{position:fixed;animation:s .45s linear}</style>";
    Twins::of(&["select, target: Country, option: Peru", "assert_text, expected: Peru"])
        .passes("taken", list("b.textContent=event.target.textContent"))
        .breaks("check-failed", "ignored", list(""))
        .breaks("check-failed", "ignored-after-sliding-in", list("") + slide)
        .run();
}
