//! Fields that pass their text on, and fields that take nothing.

use crate::support::{Twins, form};

const FAILED: &str = "action-failed";

#[test]
fn fill_follows_its_text_into_boxes_chips_and_editors() {
    let saving = |value: &str, field: &str| form(&format!("out.textContent='Got '+({value})"), field);
    let digits = |on_input: &str| {
        let boxes = "<input maxlength=1 aria-label=Code><input maxlength=1><input maxlength=1><input maxlength=1>";
        saving("[...b.children].map(i=>i.value).join('')", &format!("<div id=b oninput=\"{on_input}\">{boxes}</div>"))
    };
    let chips =
        "<div><span id=c></span><input aria-label=Code oninput=\"if(value.length>3){c.append(value);value=''}\"></div>";
    let keyed = "<input aria-label=Code id=k oninput='value=m' onkeydown='if(+event.key){event.preventDefault();value=m+=event.key}'><script>m=''</script>";
    let editor = |on_click: &str, on_input: &str| {
        let field = format!(
            "<textarea id=t aria-label=Code oninput=\"{on_input};value=''\" onkeydown=\"if(event.key=='a')v.textContent=''\"></textarea>"
        );
        let hidden = format!("<div style='height:0;width:3px;overflow:hidden'>{field}</div>");
        saving(
            "v.textContent",
            &format!("<div onclick='{on_click}' style='height:80px'>{hidden}<pre id=v>old</pre></div>"),
        )
    };
    let project =
        Twins::of(&["fill, target: Code, value: 4821", "click, target: Save", "assert_text, expected: Got 4821"])
            .passes("boxes", digits("event.target.nextSibling?.focus()"))
            .passes("chips", saving("c.textContent", chips))
            .passes(
                "chips-apart",
                saving("c.textContent", "<p id=c></p><input aria-label=Code oninput=\"c.append(value);value=''\">"),
            )
            .passes("keys-only", saving("m", keyed))
            .passes("keyup-only", saving("m", "<input aria-label=Code onkeyup='m=value'>"))
            .passes("editor", editor("t.focus()", "v.textContent+=value"))
            .breaks(FAILED, "stuck-boxes", digits(""))
            .breaks(FAILED, "dead-editor", editor("t.focus()", "0"))
            .breaks(FAILED, "no-editor", editor("", "v.textContent+=value"))
            .run();
    assert_eq!(
        project.result("stuck-boxes")["finding"]["actual"],
        "its maxlength is 1, and the value has 4 characters"
    );
}

#[test]
fn a_flow_may_clear_a_field() {
    Twins::of(&[
        "fill, target: Name, value: Tern",
        "fill, target: Name, value: ''",
        "click, target: Save",
        "assert_text, expected: Empty",
    ])
    .passes("cleared", form("out.textContent=n.value||'Empty'", "<input id=n aria-label=Name>"))
    .run();
}

#[test]
fn type_fails_on_a_field_that_takes_nothing() {
    let field = |handlers: &str| format!("<h1>Chat</h1><p id=out></p><input aria-label=Message {handlers}>");
    Twins::of(&["type, target: Message, value: \"Hi 5\\n\""])
        .passes("plain", field(""))
        .passes("digits-only", field("oninput=\"value=value.replace(/\\D/g,'')\""))
        .passes("sends", field("onkeydown=\"if(event.key=='Enter'){out.textContent=value;value=''}\""))
        .breaks(FAILED, "emptied", field("oninput=\"value=''\""))
        .breaks(FAILED, "prevented", field("onkeydown='return false'"))
        .run();
    Twins::of(&["type, target: Message, value: abc", "assert, selector: input, expect: 'value:7'"])
        .passes("about-the-filter", field("value=7 onkeydown='return false'"))
        .run();
}
