//! Targets, and each action.

use crate::support::{Project, Reply, Server, Twins, form};

const DONE: &str = "assert_text, expected: Done";

/// `@hit` in `body` is the handler that the flow must set off.
fn with_hit(body: &str) -> String {
    format!("{}<p id=out>Ready</p>", body.replace("@hit", "top.out.textContent='Done'"))
}

#[test]
fn a_target_is_what_a_person_would_call_the_control() {
    let far = "<div style=height:2500px></div>";
    let passing = [
        ("exact-beats-partial", "<button>Save draft</button><button onclick=\"@hit\">Save</button>".to_owned()),
        ("control-beats-prose", "<h1>Save</h1><p>Save</p><button onclick=\"@hit\">Save changes</button>".into()),
        ("hidden-twin", "<button hidden>Save</button><button style=opacity:0>Save</button><button onclick=\"@hit\">SAVE →</button>".into()),
        ("icon", "<button aria-label=Save onclick=\"@hit\">✓</button>".into()),
        ("picture", "<button onclick=\"@hit\"><svg width=9 height=9><title>Save</title></svg></button>".into()),
        ("submit", "<input type=submit value=Save onclick=\"@hit\">".into()),
        ("test-id", "<button data-testid=Save onclick=\"@hit\">OK</button>".into()),
        ("plain-box", "<div id=b><span>Save</span></div><script>b.addEventListener('click',()=>@hit)</script>".into()),
        ("one-address", "<a href=#x onclick=\"@hit\">Save</a> <a href=#x onclick=\"@hit\">Save</a>".into()),
        ("link-around-button", "<a href=#x><button onclick=\"@hit\">Save</button></a>".into()),
        ("in-dialog", "<button>Save</button><dialog id=d><button onclick=\"@hit;d.close()\">Save</button></dialog><script>d.showModal()</script>".into()),
        ("under-sticky-bar", format!("{far}<button onclick=\"@hit\">Save</button>{far}<div style='position:fixed;inset:auto 0 0;height:150px;background:#333a'></div>")),
        ("in-far-frame", format!("{far}<iframe style='margin-left:300px;border:20px solid' srcdoc=\"<div style=height:900px></div><button onclick=&quot;@hit&quot;>Save</button>\"></iframe>")),
        ("in-shadow", "<div><template shadowrootmode=open><button onclick=\"@hit\"><slot></slot></button></template>Save</div>".into()),
        ("all-slot", "<div><template shadowrootmode=open><button style=all:unset onclick=\"@hit\"><slot></slot></button></template>Save</div>".into()),
        ("enabled-late", "<button id=b disabled onclick=\"@hit\">Save</button><script>setTimeout(()=>b.disabled=false,900)</script>".into()),
        ("sliding-in", "<style>@keyframes s{from{margin-left:900px}}</style><button style='animation:s 1s' onclick=\"@hit\">Save</button>".into()),
        ("handler-comes-late", "<button id=b>Save</button><script>import('/api/m?delay=600&type=text/javascript').then(()=>b.onclick=()=>@hit)</script>".into()),
        ("shifts-under-pointer", "<button onclick=null.x id=a hidden>Delete</button><button onpointerover='a.hidden=false' onclick=\"@hit\">Save</button>".into()),
    ];
    let twins = passing
        .iter()
        .fold(Twins::of(&["click, target: Save", DONE]), |twins, (name, body)| twins.passes(name, with_hit(body)));
    let project = twins
        .passes("in-foreign-frame", "<iframe src=\"@other/api/x?type=text/html&body=%3Cbutton onclick=this.after('Done')%3ESave%3C/button%3E\"></iframe>")
        .breaks("target-missing", "renamed", with_hit("<button>Help</button><button onclick=\"@hit\">Safe</button>"))
        .breaks("target-missing", "part-of-a-word", with_hit("<button onclick=\"@hit\">Unsaved</button>"))
        .breaks("target-missing", "hidden", with_hit("<p>Press Save to go on.</p><button hidden onclick=\"@hit\">Save</button>"))
        .breaks("target-ambiguous", "two-addresses", with_hit("<a href=#a onclick=\"@hit\">Save</a> <a href=#b>Save</a>"))
        .breaks("action-failed", "disabled", with_hit("<fieldset disabled><button>Save</button></fieldset><button onclick=\"@hit\">Save draft</button>"))
        .breaks("action-failed", "aria-disabled", with_hit("<button aria-disabled=true onclick=\"@hit\">Save</button>"))
        .breaks("action-failed", "covered", with_hit("<button>Save</button><div onclick=\"@hit\" style='position:fixed;inset:0'></div>"))
        .run();
    assert_eq!(project.result("renamed")["finding"]["causes"][0], "the nearest are button \"Safe\", button \"Help\"");
}

#[test]
fn selectors_scopes_and_cut_targets() {
    let row = |name: &str, handler: &str| format!("<tr><td>{name}<td><button onclick=\"{handler}\">Remove</button>");
    let table = with_hit(&format!("<table>{}{}</table>", row("Ada", "null.x"), row("Bob", "@hit")));
    Twins::of(&["click, target: Remove, within: \"tr:has-text('Bob')\"", DONE]).passes("within", &table).run();
    Twins::of(&["click, target: 'tr:nth-child(2) > td button'", DONE]).passes("css", &table).run();
    let long = "Read the whole story of how our little shop came to sell the very finest teapots anywhere";
    Twins::of(&[&format!("click, target: \"{}\"", long[..76].replace(" of ", "\\nof ")), DONE])
        .passes("cut", with_hit(&format!("<button onclick=\"@hit\">{long}</button>")))
        .run();
}

#[test]
fn a_filled_value_is_read_back() {
    let with = |field: &str| form("out.textContent='Hello '+(n.value??n.innerText)", field);
    Twins::of(&["fill, target: Name, value: Ada Lovelace", "click, target: Save", "assert_text, expected: Hello Ada Lovelace"])
        .passes("replaces", with("<label>Name * <input id=n value=old></label><label>Name of firm <input></label>"))
        .passes("loose-label", with("<div><label>Name</label><textarea id=n></textarea></div>"))
        .passes("labelled-by", with("<b id=l>Name</b><div id=n contenteditable aria-labelledby=l>old</div>"))
        .passes("custom-element", with("<label for=x>Name</label><x-field id=x><template shadowrootmode=open><input></template></x-field><script>const n=x.shadowRoot.firstChild</script>"))
        .passes("floating-label", with("<div style=position:relative><input id=n placeholder=Name><span style='position:absolute;inset:0'>Name</span></div>"))
        .passes("late-hydration", with("<input id=n placeholder=Name oninput='oninput=null;setTimeout(()=>value=\"\",100)'>"))
        .breaks("action-failed", "always-wiped", with("<input id=n placeholder=Name oninput='setTimeout(()=>value=\"\",100)'>"))
        .breaks("action-failed", "too-short", with("<input id=n placeholder=Name maxlength=5>"))
        .breaks("action-failed", "read-only", with("<input id=n placeholder=Name readonly value='Ada Lovelace'>"))
        .run();
    Twins::of(&[
        "fill, target: Day, value: 2026-03-01",
        "fill, target: Note, value: ''",
        "assert, selector: '#n', expect: 'value:'",
        "assert, selector: '#d', expect: 'value:2026-03-01'",
    ])
    .passes("date-and-empty", "<label>Day <input id=d type=date></label><label>Note <input id=n value=old></label>")
    .run();
}

#[test]
fn checkboxes_and_lists() {
    let report = "onchange=\"out.textContent=checked?'Done':''\"";
    Twins::of(&[
        "check, target: Terms",
        "check, target: Terms",
        DONE,
        "uncheck, target: Terms",
        "assert, selector: input, expect: unchecked",
    ])
    .passes("plain", with_hit(&format!("<label><input type=checkbox {report}> Terms</label>")))
    .passes(
        "styled-clear",
        with_hit(&format!(
            "<label><input type=checkbox style=opacity:0;position:absolute {report}><span>☐ Terms</span></label>"
        )),
    )
    .passes("styled-gone", with_hit(&format!("<input id=t type=checkbox hidden {report}><label for=t>Terms</label>")))
    .breaks("action-failed", "refuses", with_hit("<label><input type=checkbox onclick='return false'> Terms</label>"))
    .run();
    let list = |options: &str| {
        with_hit(&format!(
            "<label>Size <select id=s onchange=\"if(value=='l')@hit\"><option>Small{options}</select></label>"
        ))
    };
    Twins::of(&["select, target: Size, option: Large", DONE])
        .passes("by-label", list("<option>Extra Large<option value=l>Large"))
        .passes("late-option", list("") + "<script>setTimeout(()=>s.add(new Option('Large','l')),900)</script>")
        .passes("custom", with_hit("<div role=combobox aria-label=Size onclick='l.hidden=false'>Small</div><ul id=l role=listbox hidden><li role=option onclick=\"@hit\">Large</ul>"))
        .breaks("action-failed", "disabled-option", list("<option value=l disabled>Large"))
        .run();
}

#[test]
fn a_combobox_is_read_back_as_far_as_it_can_be() {
    let list = |control: &str, then: &str| {
        let control = control.replace('@', "role=combobox aria-label=Country id=c onclick='l.hidden=false'");
        format!(
            "<h1>Shipping</h1><div>{control}</div><p id=out></p><ul role=listbox id=l hidden onclick=\"hidden=true;{then}\">\
             <li role=option>Norway<li role=option>Peru<li role=option>Chile</ul>"
        )
    };
    let (button, field) = ("<button @>Norway</button>", "<input @ readonly value=Norway>");
    let beside = "<span id=v>Select...</span><span><input @></span>";
    let labelled = |part: &str| format!("<label id=n>Country</label><input @ aria-labelledby=n>{part}");
    let roleless = |then: &str| {
        format!(
            "<h1>Shipping</h1><input role=combobox aria-label=Country id=c readonly onclick='l.hidden=false'>\
             <div class=ant-select-dropdown id=l hidden onclick=\"hidden=true;{then}\">\
             <div role=listbox style='height:0;overflow:hidden'><div role=option>Peru</div></div>\
             <div><div class=ant-select-item-option>Peru</div><div class=ant-select-item-option>Chile</div></div></div>"
        )
    };
    Twins::of(&["select, target: Country, option: Peru", "assert_text, expected: Shipping"])
        .passes("read-only-field", list(field, "c.value='Peru'"))
        .passes("shortened", list(button, "c.textContent='PE'"))
        .passes("late", list(button, "setTimeout(()=>c.textContent='Peru',200)"))
        .passes("beside-its-field", list(beside, "v.textContent='Peru'"))
        .passes("asks-first", list(button, "out.textContent='Are you sure?'"))
        .passes("only-sends", list(button, "fetch('/api/country',{method:'POST'})"))
        .passes("fixed-label", list("<button @>Region</button>", ""))
        .passes(
            "opens-for-a-key",
            list(
                "<input role=combobox aria-label=Country id=c aria-expanded=false onkeydown='l.hidden=false'>",
                "c.value='Peru'",
            ),
        )
        .passes(
            "with-an-opener",
            list(&labelled("<button aria-haspopup=listbox aria-labelledby=n>v</button>"), "c.value='Peru'"),
        )
        .passes(
            "with-a-hidden-copy",
            list(
                &labelled("<select aria-hidden=true aria-labelledby=n style=display:none></select>"),
                "c.value='Peru'",
            ),
        )
        .passes("options-without-role", roleless("c.value='Peru'"))
        .breaks("action-failed", "stays", list(field, ""))
        .breaks("action-failed", "stays-at-its-prompt", list(beside, ""))
        .breaks("action-failed", "stays-empty", roleless(""))
        .breaks("action-failed", "off-by-one", list(button, "c.textContent='Chile'"))
        .run();
    Twins::of(&["press, target: Day, key: ArrowDown", "assert_text, expected: Calendar"])
        .passes("key-in-read-only-field", "<input aria-label=Day readonly onkeydown=\"this.after('Calendar')\">")
        .run();
}

#[test]
fn an_item_is_clicked_and_not_the_list_that_takes_its_clicks() {
    let list =
        "<ul onclick=\"out.textContent='Picked '+event.target.textContent\"><li>Norway<li>Peru<li>Chile</ul><p id=out>";
    Twins::of(&["click, target: Norway", "assert_text, expected: Picked Norway"]).passes("first-of-three", list).run();
}

#[test]
fn a_piece_of_a_label_is_no_second_control() {
    let segment = "<label style=cursor:pointer><input type=radio hidden onchange=\"out.textContent='Picked'\"><div title=Large>Large</div></label><p id=out>";
    Twins::of(&["click, target: Large", "assert_text, expected: Picked"]).passes("segment", segment).run();
}

#[test]
fn pointer_and_keyboard() {
    let page = "<style>#tip{display:none}#help:hover+#tip{display:block}</style><span id=help>Help</span><p id=tip>A hint</p>
        <input placeholder=Search onkeydown=\"out.textContent+=event.ctrlKey?'^'+event.key:event.key.length==1?event.key:''\"><p id=out>Keys:</p>
        <p draggable=true>Card</p><div ondragover='return false' ondrop=\"this.append(' has it')\" style=height:60px>Bin</div>
        <button ondblclick=\"this.after('Twice')\">Open</button><style>#narrow{display:none}@media(max-width:500px){#narrow{display:block}}</style>
        <p id=narrow>Narrow</p><div style=height:3000px></div><script>onscroll=()=>scrollY>2000&&document.body.append('More')</script>";
    Twins::of(&[
        "hover, target: Help",
        "assert_text, expected: A hint",
        "type, target: Search, value: ab",
        "press, key: ctrl+enter",
        "assert, selector: '#out', expect: 'text-equals:Keys:ab^Control^Enter'",
        "drag, target: Card, to: Bin",
        "assert_text, expected: Bin has it",
        "click, target: Open, count: 2",
        "assert_text, expected: Twice",
        "viewport, size: 400x700",
        "assert_text, expected: Narrow",
        "scroll, to: bottom",
        "assert_text, expected: More",
        "eval, js: 'innerWidth', expected: 400",
        "eval, js: 'const w = await Promise.resolve([1]); return w', expected: '[1]'",
    ])
    .passes("all", page)
    .run();
    Twins::of(&["eval, js: 'null.x'"]).breaks("check-failed", "script-throws", "<h1>Shop</h1>").run();
}

#[test]
fn dialogs_are_answered_as_the_flow_says_and_cancelled_otherwise() {
    let asking = |question: &str| form(&format!("if(confirm('{question}'))out.textContent='Done'"), "");
    let (click, dialog) = ("click, target: Save", "dialog, expected: Really");
    for steps in [[click, dialog, DONE], [dialog, click, DONE]] {
        Twins::of(&steps)
            .passes("asks", asking("Really?"))
            .breaks("check-failed", "asks-otherwise", asking("Sure?"))
            .breaks("check-failed", "does-not-ask", form("out.textContent='Done'", ""))
            .run();
    }
    Twins::of(&[click, DONE]).breaks("check-failed", "unplanned", asking("Really?")).run();
    Twins::of(&[click, "dialog, value: Done", "assert_text, target: '#out', expected: Done"])
        .passes("prompt", form("out.textContent=prompt('Name?')", ""))
        .run();
}

#[test]
fn files_and_tabs() {
    let input = "<input id=f type=file hidden onchange=\"files[0].text().then(text=>out.textContent=text)\">";
    Twins::of(&["upload, target: Attach, file: data/note.txt", DONE])
        .file("data/note.txt", "Done")
        .passes("by-label", with_hit(&format!("<label for=f>Attach</label>{input}")))
        .passes("by-chooser", with_hit(&format!("<button onclick=f.click()>Attach</button>{input}")))
        .breaks("action-failed", "no-chooser", with_hit("<button>Attach</button>"))
        .run();
    let export = |body: &str| format!("<a download=orders.csv href='/api/x?body={body}'>Export</a>");
    let project = Twins::of(&["download, target: Export, filename: .csv, contains: Teapot"])
        .passes("download", export("1,Teapot"))
        .breaks("check-failed", "other-content", export("none"))
        .breaks("check-failed", "no-download", "<button>Export</button>")
        .run();
    assert_eq!(project.read("visual-tests/_results/evidence/download/download-orders.csv"), "1,Teapot");
    Twins::of(&[
        "click, target: Shop",
        "tab, to: new",
        "assert_text, expected: Welcome",
        "tab, close: true",
        "assert_text, expected: First",
    ])
    .passes("tab", "<h1>First</h1><a href=/ target=_blank>Shop</a>")
    .breaks("check-failed", "same-tab", "<h1>First</h1><a href=/>Shop</a>")
    .run();
}

#[test]
fn data_is_read_back_over_http_from_a_command_and_from_sqlite() {
    let server = Server::start()
        .route("/shop", |_| Reply::html("<h1>Orders</h1><li>O'Hara; $(x)").header("Set-Cookie", "who=ada; HttpOnly"))
        .route("/mine", |request| {
            Reply::json(serde_json::json!({"cookie": request.header("cookie"), "key": request.header("x-key")}))
        });
    let reading = |project: Project, id: &str, step: &str| {
        project.flow(id, "data: {name: \"O'Hara; $(x)\"}", &["open, url: /shop", &format!("read_back, {step}")])
    };
    let mut project = Project::at(&server.url, "step_timeout: 1s");
    for (id, step) in [
        (
            "http",
            "http: /mine, headers: {X-Key: k}, expect: [{path: $.cookie, equals: who=ada}, {path: $.key, equals: k}]",
        ),
        (
            "command",
            "command: 'node -p \"JSON.stringify(process.argv[1])\" {data.name}', expect: [{path: $, text_of: li}]",
        ),
        (
            "sqlite",
            "sqlite: {file: shop.db, query: \"select * from t where name = '{data.name}'\"}, expect: [{path: $, count_of: li}]",
        ),
        ("refused", "http: '/api/x?status=403', expect: [{path: $.a, exists: false}]"),
        ("failing-command", "command: 'echo []; exit 1', expect: [{path: $, count: 0}]"),
    ] {
        project = reading(project, id, step);
    }
    let database = rusqlite::Connection::open(project.path().join("shop.db")).unwrap();
    database.execute_batch("create table t(name); insert into t values ('O''Hara; $(x)'), ('Other')").unwrap();
    project.uiproof(&["run"]).exits(2);
    let statuses =
        ["http", "command", "sqlite", "refused", "failing-command"].map(|id| project.result(id)["status"].clone());
    assert_eq!(statuses, ["PASS", "PASS", "PASS", "FAIL", "ERROR"]);
}
