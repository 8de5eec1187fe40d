//! Puts variables into a session's steps: for secrets, and for the values that differ in the next run.

use uiproof_core::flow::{Line, Script};
use uiproof_core::pattern;
use uiproof_core::redact::{MASK, issued_in};
use uiproof_core::text::{mentions, words};

use crate::commands::prelude::*;

pub(super) struct Variables<'a> {
    project: &'a Project,
    secrets: &'a Secrets,
    bindings: &'a mut Bindings,
    base_url: Option<&'a str>,
    /// The variables that this process's environment lacks.
    unset: Vec<String>,
}

/// What a `fill` or a `type` enters, or a `dialog` answers.
fn typed(step: &Line) -> Option<String> {
    let value = step.0.get("value").filter(|_| step.is(&["fill", "type", "dialog"]))?;
    Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

impl<'a> Variables<'a> {
    pub fn new(
        project: &'a Project,
        secrets: &'a Secrets,
        bindings: &'a mut Bindings,
        base_url: Option<&'a str>,
    ) -> Self {
        Self { project, secrets, bindings, base_url, unset: Vec::new() }
    }

    /// Takes in what `step` types as a secret, if the name of its field says that it is one.
    pub fn learn_typed(step: &Line, secrets: &Secrets) {
        let Some(value) = typed(step).filter(|value| !value.contains('{')) else { return };
        let mut shown = value.clone();
        uiproof_core::redact::Redactor::default().clean_value(step.text("target"), &mut shown);
        if shown == MASK || mentions(step.text("target"), "password") {
            secrets.add(&value, MASK);
        }
    }

    /// Gives the names of the new variables that must yet be set.
    pub fn put_into(mut self, script: &mut Script) -> Vec<String> {
        for step in &mut script.steps {
            let field = step.text("target").to_owned();
            if let Some(value) = typed(step).filter(|value| self.secrets.redactor().is_secret(value)) {
                step.0.insert("value".to_owned(), self.variable_for(&value, &field).into());
            }
            let operands = step.0.iter_mut().filter(|(key, _)| *key != "action");
            operands.for_each(|(_, value)| self.put_into_value(value, &field));
        }
        let is_template = |key: &str| !["name", "description", "tags", "covers"].contains(&key);
        script
            .keys
            .iter_mut()
            .filter(|(key, _)| is_template(key))
            .for_each(|(key, value)| self.put_into_value(value, key));
        self.unset
    }

    fn put_into_value(&mut self, value: &mut Json, field: &str) {
        match value {
            Json::String(text) => *text = self.put_into_text(text, field),
            Json::Array(items) => items.iter_mut().for_each(|item| self.put_into_value(item, field)),
            Json::Object(keys) => keys.iter_mut().for_each(|(key, item)| self.put_into_value(item, key)),
            _ => {}
        }
    }

    fn put_into_text(&mut self, text: &str, field: &str) -> String {
        if let Some(variable) = pattern!(r"\$?\{[\w.-]+\}").find(text) {
            let [before, after] =
                [&text[..variable.start()], &text[variable.end()..]].map(|it| self.put_into_text(it, field));
            return format!("{before}{}{after}", variable.as_str());
        }
        let redactor = self.secrets.redactor();
        let known = redactor.found_in(text).into_iter().filter(|found| redactor.is_secret(found));
        let of_run =
            [("base_url", self.base_url), ("session_id", self.bindings.run.get("session_id").map(String::as_str))];
        let of_run =
            of_run.into_iter().find_map(|(name, value)| Some((value.filter(|it| text.contains(it))?.to_owned(), name)));
        let (found, variable) = match (known.chain(issued_in(text)).find(|found| !found.is_empty()), of_run) {
            (Some(secret), _) => (secret.to_owned(), self.variable_for(secret, field)),
            (None, Some((value, name))) => (value, format!("{{{name}}}")),
            (None, None) => return text.to_owned(),
        };
        self.put_into_text(&text.replace(&found, &variable), field)
    }

    /// A variable whose value is `secret`: one of the config or the environment, or else a new one named after `field`.
    fn variable_for(&mut self, secret: &str, field: &str) -> String {
        let mut of_config = self.project.config.secrets.iter().filter(|(key, _)| !key.starts_with("users."));
        if let Some((key, _)) = of_config.find(|(_, value)| value.render(self.bindings) == secret) {
            return format!("{{credentials.{key}}}");
        }
        if let Some((name, _)) = self.bindings.env.iter().find(|(_, value)| *value == secret) {
            return format!("${{{name}}}");
        }
        if self.secrets.redact(secret) == "{mail.code}" {
            return "{mail.code}".to_owned();
        }
        let own = words(field).to_uppercase();
        let own = own.split(' ').filter(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric()));
        let own = own.collect::<Vec<_>>();
        let stem = match () {
            () if mentions(field, "password") => "TEST_PASSWORD".to_owned(),
            () if own.is_empty() || own.len() > 3 => "TEST_SECRET".to_owned(),
            () => format!("TEST_{}", own.join("_")),
        };
        let of_project = crate::project::variables::Variables::of(self.project);
        let is_free = |name: &String| {
            !self.bindings.env.contains_key(name) && of_project.get(name).is_none_or(|value| value == secret)
        };
        let name = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}"))).find(is_free);
        let name = name.unwrap_or(stem);
        self.secrets.add(secret, &format!("${{{name}}}"));
        self.bindings.env.insert(name.clone(), secret.to_owned());
        self.unset.extend(std::env::var_os(&name).is_none().then(|| name.clone()));
        format!("${{{name}}}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_secret_and_no_value_of_this_run_stays_in_a_step() {
        let dir = tempfile::tempdir().unwrap();
        files::write(
            &dir.path().join("visual-tests/_config.yaml"),
            "credentials: {username: ada, password: tide-table}",
        )
        .unwrap();
        let (project, secrets, mut bindings) = (Project::open(&dir).unwrap(), Secrets::default(), Bindings::default());
        secrets.learn_config(&project.config, &mut bindings);
        bindings.run.insert("session_id", "0a1b2c3d".to_owned());
        ["9z", "4711", "password"].iter().for_each(|typed| _ = secrets.add(typed, "[password]"));
        let fill = |target: &str, value: Json| Line::new("fill").with("target", target).with("value", value);
        let steps = vec![
            Line::new("open").with("url", "http://localhost:4000/reset?token=Zx81kq0PPa7vLm23"),
            fill("Password", "tide-table".into()),
            fill("Door code", "9z".into()),
            fill("Door code", 4711.into()),
            fill("Word", "password".into()),
            fill("API key", "k8Hq2LmZ0pW4xT7c".into()),
            fill("New password", "Pw-{session_id}".into()),
            Line::new("assert_text").with("expected", "Boat 0a1b2c3d has 4711"),
        ];
        steps.iter().for_each(|step| Variables::learn_typed(step, &secrets));
        let mut script = Script { steps, ..Script::default() };
        let mut put = |script: &mut Script| {
            Variables::new(&project, &secrets, &mut bindings, Some("http://localhost:4000")).put_into(script)
        };
        assert_eq!(
            put(&mut script),
            ["TEST_SECRET", "TEST_DOOR_CODE", "TEST_DOOR_CODE_2", "TEST_WORD", "TEST_API_KEY"]
        );
        let once = script.clone();
        assert!(put(&mut script).is_empty() && script == once);
        insta::assert_snapshot!(script.to_listing());
    }
}
