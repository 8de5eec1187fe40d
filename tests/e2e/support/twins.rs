//! A flow with pages that it must pass on, and pages on which it must break a named rule.

use super::{Project, Server};

#[derive(Default)]
pub struct Twins {
    steps: Vec<String>,
    keys: String,
    flags: &'static [&'static str],
    /// A name, a body, and the rule that it must break.
    pages: Vec<(String, String, Option<String>)>,
    files: Vec<(String, String)>,
}

/// A page with a Save button that runs `on_click`, and a status line `#out`.
pub fn form(on_click: &str, rest: &str) -> String {
    format!(
        "<h1>Order</h1><button id=save>Save</button><p id=out role=status></p>{rest}<script>save.onclick=async()=>{{{on_click}}}</script>"
    )
}

impl Twins {
    /// `steps` follow the opening of the page.
    pub fn of(steps: &[&str]) -> Self {
        Self { steps: steps.iter().map(ToString::to_string).collect(), ..Self::default() }
    }

    pub fn keys(self, keys: &str) -> Self {
        Self { keys: keys.to_owned(), ..self }
    }

    pub fn flags(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    pub fn file(mut self, name: &str, content: &str) -> Self {
        self.files.push((name.to_owned(), content.to_owned()));
        self
    }

    pub fn passes(mut self, name: &str, body: impl Into<String>) -> Self {
        self.pages.push((name.to_owned(), body.into(), None));
        self
    }

    pub fn breaks(mut self, rule: &str, name: &str, body: impl Into<String>) -> Self {
        self.pages.push((name.to_owned(), body.into(), Some(rule.to_owned())));
        self
    }

    #[track_caller]
    pub fn run(self) -> Project {
        self.run_on(&Server::start())
    }

    /// In a page, `@other` is an origin that is not the app's, and `@beside` is another port of the app's host.
    #[track_caller]
    pub fn run_on(self, server: &Server) -> Project {
        let (other, beside) = (Server::third_party(), Server::start());
        // A sound page is given time for a busy machine; a broken one would only use it up.
        let mut project = Project::at(&server.url, "step_timeout: 1500ms");
        for (name, body, rule) in &self.pages {
            server.set_page(&format!("/{name}"), &body.replace("@other", &other.url).replace("@beside", &beside.url));
            let patient = |step: &String| {
                if rule.is_none() && !step.contains("timeout") { format!("{step}, timeout: 20s") } else { step.clone() }
            };
            let steps: Vec<_> =
                [format!("open, url: /{name}")].into_iter().chain(self.steps.iter().map(patient)).collect();
            project = project.flow(name, &self.keys, &steps.iter().map(String::as_str).collect::<Vec<_>>());
        }
        self.files.iter().for_each(|(name, content)| project.write(name, content));
        let outcome = project.uiproof(&[&["run", "--workers", "3"], self.flags].concat());
        let wrong = self.pages.iter().filter_map(|(name, _, rule)| {
            let result = project.result(name);
            let is_right =
                result["finding"]["rule"].as_str() == rule.as_deref() && (result["status"] == "PASS") == rule.is_none();
            (!is_right)
                .then(|| format!("{name}: wanted {rule:?}, got {} {}\n", result["status"], result["failure_reason"]))
        });
        let wrong: String = wrong.collect();
        assert!(wrong.is_empty(), "{wrong}{}", outcome.stderr);
        project
    }
}
