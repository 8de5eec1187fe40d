//! Whether the base may be started, and what its copy needs.

use serde_json::Value as Json;
use uiproof_core::pattern;

use crate::path::stem_and_suffix;

/// Each lock file, with the command that installs exactly what it lists.
const INSTALLERS: [(&str, &str); 4] = [
    ("package-lock.json", "npm ci --prefer-offline --no-audit --no-fund"),
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile --prefer-offline"),
    ("yarn.lock", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun install --frozen-lockfile"),
];

/// Where an app keeps its data, as far as its settings and its files tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Data {
    /// In a file of the checkout, of which the copy gets its own.
    Inside,
    /// In a database server, or in a file at an absolute path.
    Outside,
    /// Nothing tells.
    Unknown,
}

impl Data {
    /// From the values of the app's variables, and from whether the checkout has a database file.
    pub fn of<'v>(mut values: impl Iterator<Item = &'v str>, has_database_file: bool) -> Self {
        let outside = pattern!(
            r"^(?:jdbc:)?(?:postgres\w*|mysql\w*|mariadb|mongodb|mssql|sqlserver|libsql)[\w+]*://|^(?:sqlite\w*:///|file:(?://)?)?/\S+\.(?:db|sqlite3?)\b"
        );
        match values.any(|value| outside.is_match(value)) {
            true => Self::Outside,
            false if has_database_file => Self::Inside,
            false => Self::Unknown,
        }
    }
}

/// Whether `file` defines or migrates a database.
fn is_schema(file: &str) -> bool {
    pattern!(
        r"(?:^|/)(?:migrations?|migrate|alembic|drizzle)/|(?:^|/)(?:db|database)/schema|schema\.(?:sql|prisma|rb)$"
    )
    .is_match(file)
}

/// Why starting the base could alter data that the user shares with it, if it could.
///
/// `start` is the start command, followed by the scripts that it runs.
pub fn danger(changed: &[String], start: &str, has_start_changed: bool, data: Data) -> Option<String> {
    if pattern!(r"\b(?:docker|podman|systemctl|pm2)\b").is_match(start) {
        return Some("its start command hands the app to a container or a daemon, which a copy would share".to_owned());
    }
    let prepares = pattern!(r"\b(?:migrat\w*|seed\w*|db[ :](?:push|reset|upgrade|setup|prepare))\b").is_match(start);
    let why = match (data, changed.iter().find(|file| is_schema(file))) {
        (Data::Inside, _) => return None,
        (_, Some(file)) => format!("{file} has changed"),
        (Data::Outside, _) if has_start_changed => "the start command has changed".to_owned(),
        _ if prepares => "the start command prepares a database".to_owned(),
        _ => return None,
    };
    Some(format!("{why}, and the app's data is not in a file of the checkout, so the base could alter it"))
}

/// The text of the scripts in `package` that `command` runs, and of those that they run.
pub fn scripts_behind(command: &str, package: &str) -> String {
    let package: Json = serde_json::from_str(package).unwrap_or_default();
    let mut left: Vec<_> = package["scripts"].as_object().into_iter().flatten().collect();
    let mut text = command.to_owned();
    loop {
        let is_run = |name: &str| {
            let name = name.strip_prefix("pre").filter(|rest| package["scripts"].get(rest).is_some()).unwrap_or(name);
            let runs = pattern!(r"\b(?:npm|pnpm|yarn|bun)(?::| +(?:run +)?)([\w:.-]+)").captures_iter(&text);
            runs.into_iter().any(|run| &run[1] == name)
        };
        let Some(at) = left.iter().position(|(name, _)| is_run(name)) else { return text };
        text = format!("{text}\n{}", left.remove(at).1.as_str().unwrap_or_default());
    }
}

/// `command` with `{port}` in place of the number `port`.
pub fn with_port_variable(command: &str, port: Option<u16>) -> String {
    let swap = |found: &regex::Captures<'_>| {
        if found[0].parse().ok() == port { "{port}".to_owned() } else { found[0].to_owned() }
    };
    pattern!(r"\b\d{2,5}\b").replace_all(command, swap).into_owned()
}

/// The command that installs what the lock file `file` lists, if it is one.
pub fn installer(file: &str) -> Option<&'static str> {
    let name = file.rsplit('/').next()?;
    INSTALLERS.iter().find(|(lock, _)| *lock == name).map(|(_, command)| *command)
}

/// Whether the installed packages still serve the base, since the change to `package.json` only adds some.
pub fn only_adds_packages(before: &str, after: &str) -> bool {
    let [before, after] = [before, after].map(|text| {
        let package: Json = serde_json::from_str(text).unwrap_or_default();
        let lists =
            ["dependencies", "devDependencies"].map(|key| package[key].as_object().cloned().unwrap_or_default());
        lists.into_iter().flatten().collect::<Vec<_>>()
    });
    before.len() < after.len() && before.iter().all(|package| after.contains(package))
}

/// Whether `file` says which packages are installed, so that it bears on every app beside it.
pub fn lists_packages(file: &str) -> bool {
    installer(file).is_some() || stem_and_suffix(file) == ("package", "json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_is_not_started_where_it_could_alter_shared_data() {
        let data = |value, has_file| Data::of([value].into_iter(), has_file);
        let (server, file, none) = (data("postgres://db/app", true), data("file:./dev.db", true), data("", false));
        assert_eq!([server, file, none], [Data::Outside, Data::Inside, Data::Unknown]);
        assert_eq!(data("sqlite:////srv/app.db", true), Data::Outside);
        let seeded = scripts_behind(
            "npm run dev",
            r#"{"scripts": {"dev": "vite", "predev": "npm run fill", "fill": "prisma db seed"}}"#,
        );
        for (changed, start, has_start_changed, data, is_refused) in [
            ("src/a.js", "vite", false, server, false),
            ("prisma/schema.prisma", "vite", false, server, true),
            ("app/migrations/0002.py", "vite", false, none, true),
            ("app/migrations/0002.py", "vite", true, file, false),
            ("package.json", "vite", true, server, true),
            ("package.json", "vite", true, none, false),
            ("src/a.js", &seeded, false, server, true),
            ("src/a.js", "docker compose up", false, file, true),
        ] {
            let danger = danger(&[changed.to_owned()], start, has_start_changed, data);
            assert_eq!(danger.is_some(), is_refused, "{changed} {start} {data:?}");
        }
    }

    #[test]
    fn the_base_installs_its_own_packages_unless_some_were_only_added() {
        let package = |listed: &str| format!(r#"{{"dependencies": {{{listed}}}}}"#);
        let adds = |after| only_adds_packages(&package(r#""a": "1""#), &package(after));
        assert_eq!([r#""a": "1", "b": "1""#, r#""a": "2", "b": "1""#, r#""a": "1""#].map(adds), [true, false, false]);
    }
}
