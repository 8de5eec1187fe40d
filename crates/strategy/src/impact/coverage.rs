//! Whether a flow runs changed code, by the modules and the functions that it ran last time.
//!
//! A flow's coverage is a digest of each module that it loaded, without the functions that it did not call. While all
//! those digests hold, and no other file has changed, the flow runs the same code again.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use uiproof_core::observation::Coverage;

use super::imports::Sources;
use super::kind::{Kind, MODULES};
use super::units::{top_level_functions, with_deep_stack};
use crate::path::{below, join, stem_and_suffix};

/// One module as a flow ran it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RanModule {
    file: String,
    /// Its functions that were not called.
    idle: BTreeSet<String>,
    /// Of the rest of its text.
    digest: u64,
}

/// What a change means to a flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It loads no changed file.
    None,
    /// It loads one, and calls none of its changed functions.
    Loads,
    /// Nothing tells.
    Unknown,
    /// It runs code that has changed.
    Runs,
}

#[derive(Debug, PartialEq, Eq)]
struct Module {
    text: String,
    functions: Vec<(String, Range<usize>)>,
}

impl Module {
    fn of(file: &str, text: &str) -> Self {
        let is_script = !matches!(stem_and_suffix(file).1, "vue" | "svelte" | "astro" | "mdx");
        let functions = is_script.then(|| top_level_functions(file, text)).flatten();
        Self { text: text.to_owned(), functions: functions.unwrap_or_default() }
    }

    fn digest_without(&self, idle: &BTreeSet<String>) -> u64 {
        let (mut hasher, mut from) = (DefaultHasher::new(), 0);
        for (_, bytes) in self.functions.iter().filter(|(name, _)| idle.contains(name)) {
            self.text[from..bytes.start].hash(&mut hasher);
            from = bytes.end;
        }
        self.text[from..].hash(&mut hasher);
        hasher.finish()
    }
}

/// The modules that only the app's `index.html` leads to, so that they run nowhere but in the browser.
#[derive(Debug, PartialEq, Eq)]
pub struct BrowserModules {
    /// The folder of that page.
    root: String,
    modules: BTreeMap<String, Module>,
}

impl BrowserModules {
    /// Those of the app in the folder `root`.
    pub fn of(sources: &Sources, root: &str) -> Self {
        let page = join(root, "index.html");
        let is_code = |file: &&str| Kind::of(below(file, root).unwrap_or(file)) != Kind::Offstage;
        let mut imports = BTreeMap::<_, Vec<_>>::new();
        let mut entries = Vec::new();
        for file in sources.files().map(|(file, _)| file).filter(is_code) {
            entries.extend((file != page && !sources.importers(file).any(|it| is_code(&it))).then_some(file));
            sources.importers(file).for_each(|importer| imports.entry(importer).or_default().push(file));
        }
        let (of_page, of_others) = (reached(&imports, vec![&page]), reached(&imports, entries));
        let is_module = |file: &&&str| {
            let suffix = stem_and_suffix(file).1;
            suffix != "json" && MODULES.contains(&suffix) && !sources.text(file).is_empty()
        };
        let own = of_page.difference(&of_others).filter(is_module);
        let read = || own.map(|file| ((*file).to_owned(), Module::of(file, sources.text(file)))).collect();
        Self { root: root.to_owned(), modules: with_deep_stack(read) }
    }

    /// Whether `file` is one of them.
    pub fn has(&self, file: &str) -> bool {
        self.modules.contains_key(file)
    }

    /// Each file with its text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.modules.iter().map(|(file, module)| (file.as_str(), module.text.as_str()))
    }

    /// What a session has run of them. `None` unless Vite's dev server has served each script under its file's name.
    /// `project` is the absolute path of the project as the server has it, and `exists` knows its files.
    pub fn ran(&self, coverage: &Coverage, project: &str, exists: impl Fn(&str) -> bool) -> Option<Vec<RanModule>> {
        coverage.get("/@vite/client")?;
        let mut ran = Vec::new();
        for (path, idle) in coverage.iter().filter(|(path, _)| !path.contains("/node_modules/")) {
            let file = match path.strip_prefix("/@fs") {
                Some(absolute) => below(absolute, project)?.to_owned(),
                None if path.starts_with("/@") => continue,
                None => join(&self.root, &path[1..]),
            };
            if let Some(module) = self.modules.get(&file) {
                let idle = module.functions.iter().map(|(name, _)| name).filter(|it| idle.contains(*it)).cloned();
                let idle = idle.collect();
                ran.push(RanModule { file, digest: module.digest_without(&idle), idle });
            } else if !exists(&file) && !exists(&join(&join(&self.root, "public"), &path[1..])) {
                return None;
            }
        }
        Some(ran).filter(|ran| !ran.is_empty())
    }

    /// Whether the code in `ran` is still the same.
    pub fn are_as_in<'r>(&self, mut ran: impl Iterator<Item = &'r RanModule>) -> bool {
        ran.all(|it| self.modules.get(&it.file).is_some_and(|module| module.digest_without(&it.idle) == it.digest))
    }

    /// What it means to a flow that `file` held the text `before`. The modules must be [as in](Self::are_as_in) `ran`.
    pub fn reach<'r>(&self, mut ran: impl Iterator<Item = &'r RanModule>, file: &str, before: Option<&str>) -> Reach {
        let digest = |ran: &RanModule| Some(Module::of(file, before?).digest_without(&ran.idle));
        match ran.find(|it| it.file == file) {
            _ if !self.has(file) => Reach::Unknown,
            None => Reach::None,
            Some(ran) if with_deep_stack(|| digest(ran)) == Some(ran.digest) => Reach::Loads,
            Some(_) => Reach::Runs,
        }
    }
}

fn reached<'s>(imports: &BTreeMap<&'s str, Vec<&'s str>>, mut waiting: Vec<&'s str>) -> BTreeSet<&'s str> {
    let mut found = BTreeSet::new();
    while let Some(file) = waiting.pop() {
        if found.insert(file) {
            waiting.extend(imports.get(file).into_iter().flatten());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::sources;

    const MAIN: &str = "import './money.js'; import('./cart.js')\n\
                        export function home() { return 'Home' }\nconst help = (topic) => 'Help';";

    fn app(main: &str) -> BrowserModules {
        let files = [
            ("index.html", "<script type=module src=/main.js></script>"),
            ("main.js", main),
            ("cart.js", "export const cart = 1"),
            ("money.js", "export const cent = 1"),
            ("server.js", "import './money.js'"),
            ("tests/cart.js", "import '../cart.js'"),
        ];
        BrowserModules::of(&sources(&files), "")
    }

    fn coverage(paths: &[&str]) -> Coverage {
        paths.iter().map(|path| ((*path).to_owned(), ["help".to_owned()].into())).collect()
    }

    fn ran() -> Vec<RanModule> {
        app(MAIN).ran(&coverage(&["/@vite/client", "/main.js", "/money.js"]), "/app", |_| true).unwrap()
    }

    #[test]
    fn a_flow_is_out_of_reach_of_what_it_does_not_load_or_call() {
        let reach = |file, before: &str| app(MAIN).reach(ran().iter(), file, Some(before));
        assert_eq!(reach("cart.js", ""), Reach::None);
        assert_eq!(reach("main.js", &MAIN.replace("(topic) => 'Help'", "() => 'Aid'")), Reach::Loads);
        assert_eq!(reach("main.js", &MAIN.replace("'Home'", "'Start'")), Reach::Runs);
        assert_eq!(reach("main.js", &MAIN.replace("const help", "const aid")), Reach::Runs);
        // The server runs it too, where no browser sees it.
        assert_eq!(reach("money.js", ""), Reach::Unknown);
    }

    #[test]
    fn coverage_is_stale_once_code_that_ran_has_changed() {
        assert!(app(&MAIN.replace("'Help'", "'Aid'")).are_as_in(ran().iter()));
        assert!(!app(&MAIN.replace("'Home'", "help()")).are_as_in(ran().iter()));
        assert!(!app(&MAIN.replace("'Help'", "'Help")).are_as_in(ran().iter()));
    }

    #[test]
    fn scripts_that_are_not_served_by_their_names_give_no_coverage() {
        for paths in [&["/main.js"][..], &["/@vite/client", "/main.js", "/shop/cart.js"], &["/@vite/client"]] {
            assert_eq!(app(MAIN).ran(&coverage(paths), "/app", |_| false), None, "{paths:?}");
        }
    }
}
