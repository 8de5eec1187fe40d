//! `mcp`, through the official client SDK.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::{Owned, Project, ROOT, Reply, Server, eventually, processes_in};

pub struct Client {
    node: Owned,
    lines: std::io::Lines<BufReader<std::process::ChildStdout>>,
    pub greeting: Json,
}

impl Client {
    pub fn of(project: &Project) -> Self {
        let mut node = project.command_through(&["node", &format!("{ROOT}/tests/e2e/mcp/client.js")], &[]);
        let mut node = node.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let mut lines = BufReader::new(node.stdout.take().unwrap()).lines();
        let greeting = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        Self { node: Owned(node), lines, greeting }
    }

    pub fn order(&mut self, order: Json) -> Json {
        writeln!(self.node.0.stdin.as_ref().unwrap(), "{order}").unwrap();
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    /// Calls a tool, and checks its status. Gives the result with its text and the number of its images.
    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Json, status: &str) -> (Json, String, usize) {
        let result = self.order(json!({"name": name, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap_or_default().to_owned();
        let shown = result["shown"].as_array().unwrap_or_else(|| panic!("{}", result["thrown"]));
        let outline: Json = serde_json::from_str(shown.last().unwrap()["text"].as_str().unwrap()).unwrap();
        assert_eq!(outline["status"], status, "{text}");
        assert!(outline["summary"] == text || shown[0]["text"] == text);
        let is_png = |block: &&Json| block["data"].as_str().is_some_and(|data| data.starts_with("iVBORw0KGgo"));
        let images = shown.iter().filter(is_png).count();
        (result, text, images)
    }
}

fn drivers(project: &Project) -> Vec<i32> {
    let is_driver = |command: &str| command.ends_with("run-driver ") && !command.contains(" -c ");
    processes_in(project.path()).into_iter().filter(|(_, command)| is_driver(command)).map(|(pid, _)| pid).collect()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn an_agent_works_through_the_tools_on_one_browser() {
    let cart =
        "<h1>Cart</h1><button onclick=\"this.textContent='Paid'\">Pay</button><p style='margin-top:2500px'>$48.50</p>";
    let server = Server::start().page("/", cart).route("/api/cart", |_| Reply::json(json!({"total": 48.5})));
    let pay = ["open, url: /", "click, target: Pay", "assert_text, expected: Paid"];
    let project = Project::at(&server.url, "")
        .file("Cart.ejs", "<h1>Cart</h1>")
        .flow("pay", "", &pay)
        .flow("_slow", "", &["open, url: /", "wait, duration: 10m"])
        .committed();
    let mut client = Client::of(&project);
    let outline = |tool: &Json| {
        let arguments = tool["inputSchema"]["properties"].as_object().unwrap().iter();
        let arguments: String = arguments.map(|(name, schema)| format!("  {name}: {schema}\n")).collect();
        format!("{} requires {}: {}\n{arguments}", tool["name"], tool["inputSchema"]["required"], tool["description"])
    };
    insta::assert_snapshot!(
        "tools",
        client.greeting["tools"].as_array().unwrap().iter().map(outline).collect::<String>()
    );

    let spec = |selector: &str| json!({"spec": format!("timeout: 1500\nassertions: [{{page: /, checks: [{{selector: {selector}, expect: visible}}]}}]")});
    let (_, page, images) = client.call("look", json!({"screenshot": true}), "seen");
    assert!(page.contains("- { action: click, target: Pay }") && images == 1, "{page}");
    let changed = json!({"changed": ["Cart.ejs"]});
    client.call("plan", changed.clone(), "browser");
    let (verified, _, images) = client.call("verify", changed, "verified");
    assert_eq!((images, &verified["isError"]), (0, &json!(false)));
    let driver = drivers(&project);
    client.call("probe", spec("h1"), "confirmed");
    assert_eq!(client.call("probe", spec("h2"), "contradicted").2, 1);

    project.write(
        "visual-tests/refund.yaml",
        "steps:\n  - {action: open, url: /}\n  - {action: assert_text, expected: Refunded, timeout: 200ms}",
    );
    let (run, text, images) = client.call("run", json!({}), "fail");
    assert!(text.contains("visual-tests/refund.yaml:3") && text.contains("1 passed, 1 failed"), "{text}");
    assert_eq!((images, &run["isError"]), (1, &json!(false)));
    assert!(run["progress"].as_array().unwrap().contains(&json!("running refund")), "{}", run["progress"]);
    let capture = json!({"url": server.url, "steps": "visual-tests/pay.yaml", "out": "evidence"});
    assert_eq!(client.call("capture", capture, "pass").2, 2);

    let stage = "{name: cart, rubric: A total shows, steps: [{action: open, url: /}, \
                 {action: read_back, http: /api/cart, shown: [{id: total, path: $.total, what: the total}]}]}";
    project.write("cart.yaml", format!("stages: [{stage}]"));
    let (_, text, images) = client.call("judge", json!({"flow": "cart.yaml"}), "ESCALATE");
    assert!(images == 2 && text.contains("read: the total") && !text.contains("48.5"), "{images} {text}");
    let id = project.uiproof(&["review", "--json"]).json()["questions"][0]["id"].clone();
    assert!(client.call("review", json!({}), "undecided").1.contains(id.as_str().unwrap()));
    let answer =
        json!({"id": id, "saw": "A cart", "readings": {"total": "$48.50"}, "verdict": "PASS", "confidence": "high"});
    assert!(client.call("review", json!({"answers": [answer]}), "pass").1.contains("corroborated"));
    let report = project.read("visual-tests/_results/judge/cart/report/index.html");
    assert!(report.contains("Proof: corroborated") && report.contains("where $.total is 48.5"));
    assert!(!driver.is_empty() && drivers(&project) == driver, "the browser was not kept: {driver:?}");

    let (misspelt, text, _) = client.call("run", json!({"filtre": ["pay"]}), "error");
    assert!(misspelt["isError"] == true && text.contains("unknown field `filtre`"), "{text}");
    assert!(client.call("probe", json!({"spec": "assertions: ["}), "error").1.contains("spec:"));
    assert!(client.order(json!({"name": "nothing"}))["thrown"].as_str().unwrap().contains("no tool `nothing`"));

    project.write("visual-tests/slow.yaml", project.read("visual-tests/_slow.yaml"));
    let cancelled = client.order(json!({"name": "run", "arguments": {"filter": ["slow"]}, "cancelAt": "running slow"}));
    assert!(cancelled["thrown"].is_string(), "{cancelled}");
    client.call("probe", spec("h1"), "confirmed");
    assert_eq!(project.results()["interrupted"], true);

    drop(client.node.0.stdin.take());
    assert!(client.node.0.wait().unwrap().success());
    eventually("the browser closes with the client", || processes_in(project.path()).is_empty());
}

#[test]
fn a_tool_works_in_the_worktree_that_it_is_given() {
    let (project, tree) = (Project::at("http://127.0.0.1:1", "").file("src/A.tsx", "").committed(), Project::empty());
    project.git(&["worktree", "add", "-q", "--detach", tree.path().to_str().unwrap()]);
    tree.write("src/A.tsx", "// new");
    let mut client = Client::of(&project);
    assert!(client.call("plan", json!({}), "not-required").1.contains("give it as `dir`"));
    client.call("plan", json!({"dir": tree.path()}), "browser");
    client.call("plan", json!({"dir": tree.path().join("src")}), "browser");
    assert!(client.call("plan", json!({"dir": "nowhere"}), "error").1.contains("is not a folder"));
}

#[test]
fn a_variable_that_the_client_withholds_is_named_with_the_setting_that_passes_it() {
    let project = Project::at("'${SHOP_URL}'", "").flow("home", "", &["open, url: /"]);
    let project = project.env("SHOP_URL", "http://127.0.0.1:1").env("ENV_VARS", "[]");
    let text = Client::of(&project).call("run", json!({}), "error").1;
    let setting = text.split_once("`env_vars = ").unwrap().1.split('`').next().unwrap();
    let project = project.env("ENV_VARS", setting);
    let mut client = Client::of(&project);
    assert!(!client.call("run", json!({"filter": ["none"]}), "error").1.contains("env_vars"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn a_client_that_goes_in_the_middle_of_a_call_leaves_nothing() {
    let server = Server::start().route("/", |_| Reply::html("<h1>Wait</h1>"));
    let project = Project::at(&server.url, "").flow("slow", "", &["open, url: /", "wait, duration: 10m"]);
    let mut mcp = Owned(project.command(&["mcp"]).stdin(Stdio::piped()).spawn().unwrap());
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "run"}}),
    ] {
        writeln!(mcp.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    eventually("the flow begins", || !server.received("GET", "/").is_empty());
    drop(mcp.0.stdin.take());
    assert!(mcp.0.wait().unwrap().success());
    assert_eq!((processes_in(project.path()), &project.results()["interrupted"]), (vec![], &json!(true)));
}
