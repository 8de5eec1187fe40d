//! Tells from a project's files what serves its UI, and how to start that.

use serde_json::Value as Json;

use uiproof_core::project::authentication::dotenv;
use uiproof_core::text::quoting::Dialect;

use crate::path::join;
use crate::pattern;

/// How a project's app is served in development.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DevServer {
    /// What it is built with, as people call that.
    pub framework: &'static str,
    /// The folder that `start` runs in, relative to the project.
    pub root: String,
    /// The command. `{port}` in it stands for a free port.
    pub start: String,
    /// Where it answers. `None` if only its output tells.
    pub base_url: Option<String>,
}

/// Gives the text of a project's file.
pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A dependency, its name, the words that start its server in a script, and its usual port.
/// Frameworks come before the bundlers that they are built on.
const NODE: &[(&str, &str, &[&str], u16)] = &[
    ("next", "Next.js", &["next"], 3000),
    ("nuxt", "Nuxt", &["nuxt", "nuxi"], 3000),
    ("@sveltejs/kit", "SvelteKit", &["vite"], 5173),
    ("astro", "Astro", &["astro"], 4321),
    ("@react-router/dev", "React Router", &["react-router"], 5173),
    ("@remix-run/dev", "Remix", &["remix vite:dev", "vite"], 5173),
    ("@angular/cli", "Angular", &["ng"], 4200),
    ("gatsby", "Gatsby", &["gatsby"], 8000),
    ("@docusaurus/core", "Docusaurus", &["docusaurus"], 3000),
    ("react-scripts", "Create React App", &[], 3000),
    ("@vue/cli-service", "Vue CLI", &["vue-cli-service"], 8080),
    ("@11ty/eleventy", "Eleventy", &["eleventy"], 8080),
    ("vite", "Vite", &["vite"], 5173),
    ("parcel", "Parcel", &["parcel"], 1234),
    ("webpack-dev-server", "webpack", &["webpack", "webpack-dev-server"], 8080),
];
const NODE_SERVERS: [&str; 5] = ["express", "fastify", "koa", "hono", "@nestjs/core"];

/// A file, a text in it, the framework, its command and its usual port. `PYTHON` stands for the project's Python.
const OTHERS: &[(&str, &str, &str, &str, u16)] = &[
    ("manage.py", "django", "Django", "PYTHON manage.py runserver {port}", 8000),
    ("bin/rails", "", "Rails", "bin/rails server --port {port}", 3000),
    ("artisan", "", "Laravel", "php artisan serve --port {port}", 8000),
    ("main.py", "FastAPI(", "FastAPI", "PYTHON -m uvicorn main:app --port {port}", 8000),
    ("app/main.py", "FastAPI(", "FastAPI", "PYTHON -m uvicorn app.main:app --port {port}", 8000),
    ("Trunk.toml", "", "Trunk", "trunk serve --port {port}", 8080),
    ("hugo.toml", "", "Hugo", "hugo server --port {port}", 1313),
];

fn local(port: impl std::fmt::Display) -> Option<String> {
    Some(format!("http://localhost:{port}"))
}

/// The dev servers in `folders` of a project, the likeliest first. The project's own folder is the empty one.
pub fn detect(folders: &[String], read: Read<'_>) -> Vec<DevServer> {
    // A server-side framework comes first, since the bundler beside it serves no pages.
    let known = |root: &String| other(root, read).or_else(|| node(root, read, Certainty::Framework));
    let mut found: Vec<_> = folders.iter().filter_map(known).collect();
    if found.is_empty() {
        let guess = |root: &String| node(root, read, Certainty::AnyScript).or_else(|| plain_files(root, read));
        found = folders.iter().filter_map(guess).collect();
    }
    found.sort_by_key(|server| (!server.root.is_empty(), server.root.contains("doc")));
    found
}

/// Whether the project in `root` is an Electron app.
pub fn is_electron(root: &str, read: Read<'_>) -> bool {
    manifest(root, read).is_some_and(|manifest| depends_on(&manifest, "electron"))
}

fn manifest(root: &str, read: Read<'_>) -> Option<Json> {
    serde_json::from_str(read(&join(root, "package.json"))?.trim_start_matches('\u{feff}')).ok()
}

fn depends_on(manifest: &Json, name: &str) -> bool {
    ["dependencies", "devDependencies"].iter().any(|kind| manifest[kind].get(name).is_some())
}

#[derive(PartialEq)]
enum Certainty {
    Framework,
    AnyScript,
}

fn node(root: &str, read: Read<'_>, certainty: Certainty) -> Option<DevServer> {
    let manifest = manifest(root, read)?;
    let (name, script) = ["dev", "develop", "start", "serve"]
        .into_iter()
        .find_map(|name| Some((name, manifest["scripts"][name].as_str()?)))?;
    let known = NODE.iter().find(|(dependency, ..)| depends_on(&manifest, dependency));
    // A monorepo's own script starts all of its apps.
    let starts_others = pattern!(r"(?-u:\b)(turbo|nx|lerna)(?-u:\b)|--filter|--workspace|pnpm -r").is_match(script);
    if certainty == Certainty::Framework && (known.is_none() || starts_others) {
        return None;
    }
    let has = |file: &str| read(&join(root, file)).or_else(|| read(file)).is_some();
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let manager = locks.into_iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, manager)| manager);
    let (mut start, root) = (format!("{manager} run {name}"), root.to_owned());
    let port_in = |pattern: &regex::Regex, text: &str| pattern.captures(text)?[1].parse::<u16>().ok();
    let own_port = port_in(pattern!(r"(?:--port[ =]|(?:^| )-p ?|PORT=)([0-9]{2,5})"), script);
    let Some(&(_, framework, programs, usual)) = known else {
        let entry = script.split(' ').rfind(|word| pattern!(r"\.[cm]?[jt]s$").is_match(word));
        let source = entry.and_then(|entry| read(&join(&root, entry))).unwrap_or_default();
        let base_url = match own_port {
            None if source.contains("env.PORT") => local("{port}"),
            own => {
                own.or_else(|| port_in(pattern!(r"(?i)(?:listen\(|port ?[=:]) ?([0-9]{2,5})"), &source)).and_then(local)
            }
        };
        let is_server = NODE_SERVERS.iter().any(|server| depends_on(&manifest, server));
        return Some(DevServer { framework: if is_server { "a Node server" } else { "Node" }, root, start, base_url });
    };
    let settings = ["vite.config.ts", "vite.config.js", "vite.config.mjs", "vite.config.mts", "astro.config.mjs"];
    let settings = settings.into_iter().find_map(|file| read(&join(&root, file))).unwrap_or_default();
    let port = own_port.or_else(|| port_in(pattern!(r"server: *\{[^{}]*?port: *([0-9]{2,5})"), &settings));
    // An argument reaches only the last command of a script.
    let last = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
    let last = pattern!(r"^(?: |cross-env |npx |[A-Z_]+=[^ ]* )*").replace(last, "");
    let is_direct = programs.iter().any(|program| format!("{last} ").starts_with(&format!("{program} ")));
    if is_direct && own_port.is_none() {
        start += if manager == "npm" { " -- --port {port}" } else { " --port {port}" };
    }
    let is_known = port.is_some() || is_direct || programs.is_empty() && !starts_others;
    Some(DevServer { framework, root, start, base_url: local(port.unwrap_or(usual)).filter(|_| is_known) })
}

fn other(root: &str, read: Read<'_>) -> Option<DevServer> {
    let file = |name: &str| read(&join(root, name));
    let listed = OTHERS.iter().find(|(name, sign, ..)| file(name).is_some_and(|text| text.contains(sign)));
    let listed = listed.map(|&(.., framework, command, port)| (framework, command.to_owned(), port));
    let (framework, command, port) = listed.or_else(|| flask(&file)).or_else(|| phoenix(&file))?;
    let pythons = [
        ("uv.lock", "uv run python"),
        ("poetry.lock", "poetry run python"),
        (".venv/pyvenv.cfg", ".venv/bin/python"),
        ("venv/pyvenv.cfg", "venv/bin/python"),
    ];
    let python = pythons.into_iter().find(|(sign, _)| file(sign).is_some()).map_or("python3", |(_, python)| python);
    Some(DevServer {
        framework,
        root: root.to_owned(),
        start: command.replacen("PYTHON ", &format!("{python} "), 1),
        base_url: local(port),
    })
}

/// A framework, its command and its usual port.
type Served = (&'static str, String, u16);

fn flask(file: Read<'_>) -> Option<Served> {
    // As for Flask itself, `.env` wins.
    let settings: Vec<_> = [".env", ".flaskenv"].into_iter().filter_map(file).flat_map(|text| dotenv(&text)).collect();
    let setting = |name: &str| settings.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, it)| it);
    let mut command = String::new();
    if let Some(entry) = setting("FLASK_APP") {
        // Flask reads those files only if python-dotenv is installed.
        command += "FLASK_APP=";
        Dialect::Shell.append(&mut command, entry);
        command += " ";
    } else {
        // The modules that `flask run` tries by itself.
        let mut entries = ["wsgi.py", "app.py", "app/__init__.py"].into_iter().filter_map(file);
        entries.find(|source| source.contains("Flask("))?;
    }
    let port = setting("FLASK_RUN_PORT").and_then(|port| port.parse().ok()).unwrap_or(5000);
    Some(("Flask", command + "PYTHON -m flask run --port {port}", port))
}

/// Its port is in its config, as a number or as a variable with a default.
fn phoenix(file: Read<'_>) -> Option<Served> {
    file("mix.exs").filter(|text| text.contains(":phoenix"))?;
    let port_setting = |name: &str| {
        let text = pattern!("(?m)#.*").replace_all(&file(name)?, "").into_owned();
        let for_dev = text.split("config_env() == :prod").next()?;
        let value = pattern!(r"http: *\[[^\]]*?port: *([^\]\n]+)").captures(for_dev)?[1].to_owned();
        let variable = format!("{} =", value.split(',').next()?.trim());
        Some(for_dev.lines().find(|line| line.trim_start().starts_with(&variable)).map_or(value, str::to_owned))
    };
    let setting = ["config/runtime.exs", "config/dev.exs", "config/config.exs"].into_iter().find_map(port_setting);
    let setting = setting.unwrap_or_default();
    let variable = pattern!(r#"(?:_env!?\(|:system, *)"([A-Z][A-Z0-9_]*)""#).captures(&setting);
    let prefix = variable.map(|found| format!("{}={{port}} ", &found[1])).unwrap_or_default();
    let port = pattern!("[0-9][0-9_]+").find(&setting).and_then(|port| port.as_str().replace('_', "").parse().ok());
    Some(("Phoenix", prefix + "mix phx.server", port.unwrap_or(4000)))
}

fn plain_files(root: &str, read: Read<'_>) -> Option<DevServer> {
    read(&join(root, "index.html"))?;
    let start = "python3 -m http.server {port} --bind 127.0.0.1".to_owned();
    Some(DevServer { framework: "plain HTML", root: root.to_owned(), start, base_url: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &str)]) -> String {
        let read = |path: &str| files.iter().find(|(name, _)| *name == path).map(|(_, text)| (*text).to_owned());
        let servers = detect(&["", "apps/docs", "apps/web", "public"].map(String::from), &read);
        let line = |one: &DevServer| {
            format!("{}|{}|{}|{}", one.framework, one.root, one.start, one.base_url.as_deref().unwrap_or("?"))
        };
        servers.first().map(line).unwrap_or_default().replace("http://localhost", "")
    }

    fn package(dependency: &str, script: &str) -> String {
        serde_json::json!({"devDependencies": {dependency: "1", "eslint": "9"}, "scripts": {"dev": script}}).to_string()
    }

    #[test]
    fn a_script_gets_a_free_port_only_if_its_server_would_take_it() {
        for (dependency, script, expected) in [
            ("vite", "vite", "Vite||npm run dev -- --port {port}|:5173"),
            ("next", "prisma generate && NODE_ENV=dev next dev", "Next.js||npm run dev -- --port {port}|:3000"),
            ("next", "next dev -p 4000", "Next.js||npm run dev|:4000"),
            ("vite", "concurrently 'vite' 'node api.js'", "Vite||npm run dev|?"),
            ("vite", "vitest", "Vite||npm run dev|?"),
            ("react-scripts", "react-scripts start", "Create React App||npm run dev|:3000"),
        ] {
            assert_eq!(found(&[("package.json", &package(dependency, script))]), expected);
        }
    }

    #[test]
    fn flask_is_found_by_the_entry_that_its_settings_name() {
        let named =
            [(".flaskenv", "FLASK_APP=microblog.py\nFLASK_RUN_PORT=5001"), ("microblog.py", "from app import app")];
        assert_eq!(found(&named), "Flask||FLASK_APP=microblog.py python3 -m flask run --port {port}|:5001");
        let package = [("app/__init__.py", "app = Flask(__name__)"), (".env", "DEBUG=1")];
        assert_eq!(found(&package), "Flask||python3 -m flask run --port {port}|:5000");
    }

    #[test]
    fn phoenix_gets_a_free_port_only_if_its_config_reads_one() {
        let in_prod = "if config_env() == :prod do\n  http: [port: System.get_env(\"PORT\")]";
        let always = "port = String.to_integer(System.get_env(\"PORT\", \"4004\"))\nconfig :a, http: [port: port]";
        for (dev, runtime, expected) in [
            ("# http: [port: 1234]\nhttp: [ip: {127, 0, 0, 1}, port: 4001],", in_prod, "mix phx.server|:4001"),
            ("http: [\n port: System.get_env(\"PHX_PORT\") || 4000]", in_prod, "PHX_PORT={port} mix phx.server|:4000"),
            ("http: [ip: {127, 0, 0, 1}],", always, "PORT={port} mix phx.server|:4004"),
            ("", "", "mix phx.server|:4000"),
        ] {
            let files = [("mix.exs", "{:phoenix"), ("config/dev.exs", dev), ("config/runtime.exs", runtime)];
            assert_eq!(found(&files), format!("Phoenix||{expected}"));
        }
    }

    #[test]
    fn the_app_is_found_beside_what_only_looks_like_one() {
        let (vite, turbo, express) =
            (package("vite", "vite"), package("vite", "turbo dev"), package("express", "node s.js"));
        let cases: [(&[(&str, &str)], &str); 7] = [
            (
                &[
                    ("package.json", &turbo),
                    ("pnpm-lock.yaml", ""),
                    ("apps/docs/package.json", &vite),
                    ("apps/web/package.json", &vite),
                ],
                "Vite|apps/web|pnpm run dev --port {port}|:5173",
            ),
            (
                &[("package.json", &vite), ("vite.config.ts", "{server: {\n port: 8081 }}")],
                "Vite||npm run dev -- --port {port}|:8081",
            ),
            (&[("package.json", &vite), ("artisan", "")], "Laravel||php artisan serve --port {port}|:8000"),
            (&[("manage.py", "django"), ("uv.lock", "")], "Django||uv run python manage.py runserver {port}|:8000"),
            (
                &[("package.json", &express), ("s.js", "listen(process.env.PORT)"), ("public/index.html", "")],
                "a Node server||npm run dev|:{port}",
            ),
            (
                &[("package.json", "{"), ("public/index.html", "")],
                "plain HTML|public|python3 -m http.server {port} --bind 127.0.0.1|?",
            ),
            (&[("app.py", "print(1)")], ""),
        ];
        cases.iter().for_each(|(files, expected)| assert_eq!(&found(files), expected));
    }
}
