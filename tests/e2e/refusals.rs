//! A write that the app turns down, and what the page makes of that.

use crate::support::{Twins, form};

const SAVE: [&str; 2] = ["click, target: Save", "assert_text, expected: Following"];
const REFUSED: &str = "write-refused";
const SAY: &str = "out.textContent='Following'";

fn post(address: &str) -> String {
    format!("(await fetch('{address}',{{method:'POST'}}))")
}

#[test]
fn a_page_must_not_pass_a_refused_write_off_as_a_success() {
    let errors = "/api/graphql?body={\"errors\":[{\"message\":\"denied\"}]}";
    let xhr = format!("const x=new XMLHttpRequest;x.open('POST','{errors}');x.onload=()=>{SAY};x.send()");
    let query = format!("await fetch('{errors}',{{method:'POST',body:'{{\"query\":\"{{me}}\"}}'}});{SAY}");
    let retried = format!("if(!{}.ok){};{SAY}", post("/api/a?status=401"), post("/api/a"));
    let project = Twins::of(&SAVE)
        .passes("accepted", form(&format!("{};{SAY}", post("/api/a?body={\"errors\":[]}")), ""))
        .passes("retried", form(&retried, ""))
        .passes("only-a-query", form(&query, ""))
        .breaks(REFUSED, "unread", form(&format!("{};{SAY}", post("/api/a?status=403")), ""))
        .breaks(REFUSED, "ahead", form(&format!("{SAY};{}.ok", post("/api/a?status=422")), ""))
        .breaks(REFUSED, "graphql", form(&format!("{};{SAY}", post(errors)), ""))
        .breaks(REFUSED, "xhr", form(&xhr, ""))
        .breaks(REFUSED, "on-its-own-port", form(&format!("{};{SAY}", post("@beside/api/a?status=403")), ""))
        .breaks(
            REFUSED,
            "debounced",
            form(&format!("{SAY};setTimeout(async()=>{},4000)", post("/api/a?status=403")), ""),
        )
        .run();
    assert_eq!(project.result("unread")["finding"]["actual"], "POST /api/a?status=403 returned 403");
}

#[test]
fn a_switch_must_not_stay_set_when_its_write_is_refused() {
    let switch = |status: u16| {
        let write = format!("fetch('/api/a?status={status}',{{method:'PUT'}}).then(r=>r.ok)");
        format!("<h1>Settings</h1><label><input type=checkbox onchange=\"{write}\">Alerts</label>")
    };
    Twins::of(&["check, target: Alerts", "assert, selector: input, expect: checked"])
        .passes("accepted", switch(200))
        .breaks(REFUSED, "refused", switch(403))
        .run();
}

#[test]
fn a_flow_that_is_about_the_refusal_passes() {
    let refused = post("/api/a?status=409");
    Twins::of(&[SAVE[0], "assert_text, expected: Ce nom est pris"])
        .passes("looked", form(&format!("if(!{refused}.ok)out.textContent='Ce nom est pris'"), ""))
        .passes("in-red", form(&format!("{refused};out.style.color='#b00';out.textContent='Ce nom est pris'"), ""))
        .run();
}

#[test]
fn a_stream_or_a_socket_must_not_take_a_text_back() {
    let streamed = |body: &str| {
        let answer = post(&format!("/stream?delay=900&body={body}"));
        form(&format!("{SAY};if(/no/.test(await {answer}.text()))out.textContent=''"), "")
    };
    let socket = |answer: &str| {
        let connect = format!("s=new WebSocket('ws://'+location.host+'/socket?delay=900&body={answer}')");
        let script = format!("<script>{connect};s.onmessage=e=>{{if(e.data=='no')out.textContent=''}}</script>");
        form(&format!("s.send('follow');{SAY}"), &script)
    };
    let toast = format!("{SAY};setTimeout(()=>out.textContent='',700);{}", post("/api/a?delay=500"));
    Twins::of(&SAVE)
        .passes("stream-yes", streamed("1:yes"))
        .passes("socket-yes", socket("yes"))
        .passes("toast", form(&toast, ""))
        .breaks("check-undone", "stream-no", streamed("1:no"))
        .breaks("check-undone", "socket-no", socket("no"))
        .breaks(REFUSED, "stream-error", streamed("1:{\"error\":\"full\"}"))
        .breaks(REFUSED, "socket-error", socket("{\"type\":\"error\"}"))
        .run();
}

#[test]
fn a_row_must_not_go_when_its_deletion_is_refused() {
    let row = |status: u16| {
        form(&format!("row.remove();(await fetch('/api/a?status={status}',{{method:'DELETE'}})).ok"), "<li id=row>Milk")
    };
    Twins::of(&[SAVE[0], "assert, selector: li, expect: absent"])
        .passes("deleted", row(200))
        .breaks(REFUSED, "refused", row(403))
        .run();
}
