//! Files as people save them, files past the limits, and text that tries to be more than text.

#[cfg(unix)]
use crate::support::Outcome;
use crate::support::{Project, Server};

const ECHO: &str = "<h1>Code</h1><label>Code <input oninput=\"out.textContent='['+value+']'\"></label><p id=out>";

#[test]
fn a_file_is_read_however_it_is_saved_and_a_scalar_is_typed_as_written() {
    let server = Server::start().page("/code", ECHO);
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    let mut flow = "x-fill: &fill {Action: Fill, target: Code}\nsteps:\n- {action: open, url: /code}\n".to_owned();
    for value in ["007", "1.10", "no", "1e3", "0x1F", "null", "12:30", "é"] {
        flow += &format!(
            "- <<: *fill\n  value: {value}\n- {{action: assert, selector: '#out', expect: 'text-equals:[{value}]'}}\n"
        );
    }
    let settings = format!("{{\n\t\"Agents\": {{\"Verification\": {{\"testbaseurl\": \"{}\"}}}}\n}}", server.url);
    Project::empty()
        .file("project.json", utf16(&settings))
        .file("visual-tests/Code.YML", utf16(&flow))
        .file("visual-tests/_Config.yaml", "base_url: http://127.0.0.1:1")
        .file("visual-tests/cart.yaml.txt", &flow)
        .uiproof(&["run"])
        .exits(0)
        .says("_Config.yaml is not read")
        .says("cart.yaml.txt is not read");
}

#[test]
fn json_as_people_edit_it_is_refused_with_its_cause() {
    for (text, cause) in [
        ("{\n  // the port\n  \"devPort\": 1\n}", "JSON has no comments"),
        ("{\"devPort\": 1,}", "trailing comma"),
        ("{“devPort”: 1}", "straight double quotes"),
        (r#"{"path": "apps\web"}"#, "each backslash twice"),
        ("{\"devPort\": 1, \"devPort\": 2}", "duplicate key"),
        ("```json\n{}\n```", "Markdown"),
        ("", "empty"),
    ] {
        Project::empty().file("project.json", text).uiproof(&["run"]).exits(3).says("project.json:").says(cause);
    }
}

#[cfg(unix)]
#[test]
fn input_past_a_limit_is_refused_within_a_gibibyte() {
    let steps = "steps: [{action: open, url: /}]\n";
    let aliases: String = (1..12).map(|n| format!("x-{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(8))).collect();
    let path = format!("${}.a{}", "[?@".repeat(60), "]".repeat(60));
    for text in [
        format!("{steps}description: {}", "x".repeat(9 << 20)),
        format!("{steps}data: {}", "[\"]\",".repeat(1 << 20)),
        format!("{steps}data:\n  {}a", "- ".repeat(4_000_000)),
        format!("x-0: &a0 [x]\n{aliases}{steps}"),
        format!("data: {{a: {}}}\nsteps:\n{}", "x".repeat(1 << 19), "- {action: open, url: '{data.a}'}\n".repeat(3000)),
        format!("steps: [{{action: read_back, http: /, expect: [{{path: '{path}', count: 1}}]}}]"),
    ] {
        let project = Project::at("http://127.0.0.1:1", "").file("visual-tests/big.yaml", text);
        // The limit on CPU time only keeps a broken check from hanging.
        let capped = ["sh", "-c", "ulimit -d 1048576; ulimit -t 30; exec \"$@\"", "sh"];
        Outcome::from(project.command_through(&capped, &["validate"]).output().unwrap()).exits(3).says("limit");
    }
}

#[cfg(unix)]
#[test]
fn hostile_names_and_pages_stay_text_and_inside_the_results() {
    const HOSTILE: &str =
        "</script><img src=x onerror=alert(1)>]]>[a](javascript:b)|$(touch pwned)`touch pwned`'\"\u{1b}[2J\n::error::x";
    let quoted = serde_json::json!(HOSTILE).to_string();
    let page = format!(
        "<h1>Shop</h1><p role=alert id=p></p><a download=../../../escaped href='data:,x'>Get</a>\
         <script>console.error(p.textContent = {})</script>",
        quoted.replace("</", "<\\/")
    );
    let server = Server::start().page("/page", &page);
    let outer = Project::empty();
    let places = r#"@ "@" '@' "$(printf %s @)" "`printf %s @`""#.replace('@', "{data.text}");
    let command = serde_json::json!(format!("# it's {{data.text}}\nprintf %s {places} > printed; echo 1"));
    let flow = format!(
        "name: {quoted}\n{quoted}: 1\ndata: {{text: {quoted}}}\nsteps:\n- {{action: open, url: /page}}\n\
         - {{action: download, target: Get}}\n- {{action: screenshot, filename: ../../../../escaped}}\n\
         - {{action: read_back, command: {command}, expect: [{{path: $, equals: 1}}]}}\n\
         - {{action: assert_text, expected: '{{data.text}} not', timeout: 300ms}}\n"
    );
    outer.write("project/visual-tests/_config.yaml", format!("base_url: {}", server.url));
    outer.write(
        "project/visual-tests/<img src=x>$(touch pwned)\u{1b}[2J\n::error::y.yaml",
        flow.replace("steps:", "allow: [error-alert]\nsteps:"),
    );
    let output = outer.uiproof(&["-C", "project", "run", "--trace", "always"]).exits(1).says("step 5").output();
    assert!(!output.contains('\u{1b}') && !output.contains("\n::"), "{output}");
    assert_eq!(outer.read("project/printed"), HOSTILE.repeat(5));

    let results = "project/visual-tests/_results";
    for report in ["report.md", "junit.xml", "report/index.html"].map(|name| outer.read(&format!("{results}/{name}"))) {
        assert!(report.contains("onerror") && !report.contains("<img src=x"), "{report}");
    }
    assert!(!outer.read(&format!("{results}/junit.xml")).contains('\u{1b}'));
    let files = walkdir::WalkDir::new(outer.path()).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let outside = files.filter(|file| !file.path().starts_with(outer.path().join(results)));
    assert_eq!(outside.count(), 4, "the flow, the config, the regressions and what the command printed");
}
