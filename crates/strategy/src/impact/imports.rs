//! Which files use which: imports, and references from HTML and style sheets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value as Json;

use crate::impact::kind::MODULES;
use crate::impact::markup::Markup;
use crate::path::{below, join, parent, stem_and_suffix};
use crate::pattern;

/// The files of a project with their texts, and who imports whom.
#[derive(Debug, Default)]
pub struct Sources {
    texts: BTreeMap<String, String>,
    importers: BTreeMap<String, BTreeSet<String>>,
    /// The folder that a prefix holds in, the prefix, and the path that it stands for.
    aliases: Vec<(String, String, String)>,
    /// The name, the folder and the entry of each package.
    packages: Vec<(String, String, Option<String>)>,
}

impl Sources {
    /// Links `texts`, by path. A file that is deleted or is not text has an empty one.
    pub fn new(texts: BTreeMap<String, String>) -> Self {
        let mut sources = Self { texts, ..Self::default() };
        for (file, text) in &sources.texts {
            match stem_and_suffix(file) {
                ("package", "json") => sources.packages.extend(package(file, text)),
                (stem, "json") if stem.starts_with("tsconfig") || stem == "jsconfig" => {
                    sources.aliases.extend(aliases(file, text));
                }
                _ => {}
            }
        }
        // The nearest settings win.
        sources.aliases.sort_by_key(|(dir, ..)| std::cmp::Reverse(dir.len()));
        let mut importers = BTreeMap::<_, BTreeSet<_>>::new();
        for (file, text) in sources.texts.iter().filter(|(file, _)| !file.ends_with(".json")) {
            let named = specifiers(text).filter_map(|specifier| sources.resolve(file, specifier));
            for used in named.chain(sources.auto_imported(file, text)).filter(|used| used != file) {
                importers.entry(used).or_default().insert(file.clone());
            }
        }
        Self { importers, ..sources }
    }

    /// Every file with its text.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(file, text)| (file.as_str(), text.as_str()))
    }

    /// The text of `file`.
    pub fn text(&self, file: &str) -> &str {
        self.texts.get(file).map_or("", String::as_str)
    }

    /// The files that import `file` themselves.
    pub fn importers(&self, file: &str) -> impl Iterator<Item = &str> {
        self.importers.get(file).into_iter().flatten().map(String::as_str)
    }

    /// `file` and all that lead to it, nearest first. The search does not go on past an importer that `is_end`.
    pub fn leading_to<'a>(&'a self, file: &'a str, is_end: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let (mut found, mut seen, mut queue) = (vec![file], BTreeSet::from([file]), VecDeque::from([file]));
        while let Some(next) = queue.pop_front() {
            for importer in self.importers(next).filter(|importer| seen.insert(importer)) {
                found.push(importer);
                queue.extend((!is_end(importer)).then_some(importer));
            }
        }
        found
    }

    /// The file that `specifier` means in `from`.
    pub(crate) fn resolve(&self, from: &str, specifier: &str) -> Option<String> {
        let specifier = specifier.split('?').next().unwrap_or_default();
        let dirs = || std::iter::successors(Some(parent(from)), |dir| (!dir.is_empty()).then(|| parent(dir)));
        let in_any = |folders: &[&str], rest: &str| {
            dirs().find_map(|dir| folders.iter().find_map(|folder| self.find(&join(&join(dir, folder), rest))))
        };
        if specifier.is_empty() || specifier.contains(':') || specifier.starts_with("//") {
            return None;
        }
        if specifier.starts_with('.') {
            return self.find(&join(parent(from), specifier));
        }
        let aliased = self
            .aliases
            .iter()
            .filter(|(dir, ..)| below(from, dir).is_some())
            .find_map(|(_, prefix, path)| self.find(&join(path, specifier.strip_prefix(prefix.as_str())?)));
        let packaged = || {
            self.packages.iter().find_map(|(name, dir, entry)| {
                let rest = below(specifier, name)?;
                let entry = entry.as_ref().filter(|_| rest.is_empty()).and_then(|entry| self.find(&join(dir, entry)));
                entry.or_else(|| ["src", ""].iter().find_map(|folder| self.find(&join(&join(dir, folder), rest))))
            })
        };
        aliased.or_else(packaged).or_else(|| match specifier.split_once('/') {
            Some(("", rest)) => in_any(&["", "public", "static"], rest),
            Some(("@" | "~" | "~~" | "@@", rest)) => in_any(&["src", "app", ""], rest),
            Some(("$lib", rest)) => in_any(&["src/lib"], rest),
            // In HTML and style sheets, a bare name is a relative one.
            _ if !MODULES.contains(&stem_and_suffix(from).1) => self.find(&join(parent(from), specifier)),
            // A bundler's own aliases mostly repeat a folder's name, as in `@components/Card`.
            Some(_) => in_any(&["src"], specifier.trim_start_matches(['@', '~', '$', '#'])),
            None => None,
        })
    }

    fn find(&self, path: &str) -> Option<String> {
        // TypeScript imports `a.ts` as `a.js`, and Sass `_a.scss` as `a`.
        let bare = path.strip_suffix(".js").or_else(|| path.strip_suffix(".jsx")).unwrap_or(path);
        let partial = join(parent(path), &format!("_{}.scss", stem_and_suffix(path).0));
        let suffixed = MODULES.iter().chain(&["scss", "less"]).map(|suffix| format!("{bare}.{suffix}"));
        let indexes = MODULES.iter().map(|suffix| join(path, &format!("index.{suffix}")));
        [path.to_owned()]
            .into_iter()
            .chain(suffixed)
            .chain(indexes)
            .chain([partial])
            .find(|one| self.texts.contains_key(one))
    }

    /// Nuxt imports `components/base/Button.vue` wherever `<BaseButton>` or `<base-button>` is written.
    fn auto_imported(&self, file: &str, text: &str) -> Vec<String> {
        if !file.ends_with(".vue") {
            return Vec::new();
        }
        let fold = |name: &str| name.replace(['-', '/'], "").to_lowercase();
        let tags: BTreeSet<_> = Markup::of(file, text).tags.iter().map(|tag| fold(tag.name)).collect();
        let is_used = |other: &&String| {
            let named = other.strip_suffix(".vue").and_then(|other| other.split_once("components/"));
            named.is_some_and(|(dir, name)| file.starts_with(dir) && tags.contains(&fold(name)))
        };
        self.texts.keys().filter(is_used).cloned().collect()
    }
}

fn specifiers(text: &str) -> impl Iterator<Item = &str> {
    let reference = pattern!(
        r#"(?x-u)
        (?: \bfrom | \bimport | \brequire | @use | @forward | \bnew\ URL ) \s* \(? \s* ["'] (?u:([^"'\n]+)) ["']
        | (?: \bsrc | <link\b (?u:[^>]*?) \bhref ) \s*=\s* ["']? (?u:([^"'\ \n>{]+))
        | \b (?:templateUrl|styleUrls?) \s*:\s* \[? \s* ["'] (?u:([^"'\n]+))
        | \burl\( ["']? (?u:([^"')\n]+))"#
    );
    let found = reference.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    let of_types: BTreeSet<_> = type_imports(text).collect();
    let is_used = move |at: usize| !is_commented_out(text, at) && !of_types.contains(&at);
    found.filter(move |found| is_used(found.start())).map(|found| found.as_str())
}

/// The offsets of the specifiers of imports that bring only types, and so none of a module's code.
fn type_imports(text: &str) -> impl Iterator<Item = usize> {
    let import = pattern!(
        r#"(?x)
        (?: \b(?:import|export) \s+ type (?: \s* \{[^{}]*\} | \s* \* (?:\s* as \s+ [\w$]+)? | \s+ [\w$]+ \s ) \s* from \s*
          | \b(?:import|export) \s* \{ (?: \s* type \s+ [\w$]+ (?:\s+ as \s+ [\w$]+)? \s* ,? )+ \s* \} \s* from \s*
          | \btypeof \s+ import \s* \( \s*
        ) ["'] ([^"'\n]+)
        | \bimport \( ["'] ([^"'\n]+) ["'] \) \. [A-Z]"#
    );
    import.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.start()))
}

/// The template file that an Angular component names.
pub(crate) fn template_of(sources: &Sources, file: &str) -> Option<String> {
    let named = pattern!(r#"\btemplateUrl\s*:\s*["']([^"'\n]+)"#).captures(sources.text(file))?;
    sources.resolve(file, &format!("./{}", &named[1]))
}

/// Whether the line around the offset `at` begins as a comment does.
pub(crate) fn is_commented_out(text: &str, at: usize) -> bool {
    let line = text[..at].rsplit('\n').next().unwrap_or_default().trim_start();
    ["//", "/*", "{/*", "* ", "<!--"].iter().any(|comment| line.starts_with(comment))
}

fn package(file: &str, text: &str) -> Option<(String, String, Option<String>)> {
    let package: Json = serde_json::from_str(text).ok()?;
    let entries = [&package["source"], &package["exports"]["."], &package["exports"], &package["main"]];
    let entry = entries.into_iter().find_map(Json::as_str).map(str::to_owned);
    Some((package["name"].as_str().filter(|name| !name.is_empty())?.to_owned(), parent(file).to_owned(), entry))
}

/// The `paths` of a `tsconfig.json`, found by pattern because the file may have comments.
fn aliases(file: &str, text: &str) -> Vec<(String, String, String)> {
    let base = pattern!(r#""baseUrl" *: *"([^"]*)""#).captures(text).map(|found| found[1].to_owned());
    let base = join(parent(file), &base.unwrap_or_default());
    let paths = text.split_once("\"paths\"").and_then(|(_, rest)| rest.split('}').next()).unwrap_or_default();
    let entries = pattern!(r#""([^"*]+)\*?" *: *\[[ \r\n\t]*"([^"*]*)\*?""#).captures_iter(paths);
    entries.map(|found| (parent(file).to_owned(), found[1].to_owned(), join(&base, &found[2]))).collect()
}

#[cfg(test)]
mod tests {
    use crate::fixtures::sources;

    #[test]
    fn every_form_of_import_is_followed() {
        for (from, text, used) in [
            ("web/index.html", "<script type=module src=/src/main.tsx></script>", "web/src/main.tsx"),
            ("web/index.html", r#"<link rel="stylesheet" href="a.css">"#, "web/a.css"),
            ("web/src/a.ts", "import {\n b\n} from './b.js'", "web/src/b.ts"),
            ("web/src/a.ts", "lazy(() => import('@/cart'))", "web/src/cart/index.tsx"),
            ("web/src/a.ts", "import '@parts/Row'", "web/src/parts/Row.tsx"),
            ("web/src/a.ts", "export * from '#ui/Card'", "web/parts/Card.tsx"),
            ("web/src/a.ts", "import { Button } from '@shop/ui'", "packages/ui/src/index.ts"),
            ("web/src/routes/+page.svelte", "import A from '$lib/A.svelte'", "web/src/lib/A.svelte"),
            ("web/pages/a.vue", "<template><base-button /></template>", "web/components/base/Button.vue"),
            ("web/pages/a.vue", "import sum from '~/utils/sum'", "web/utils/sum.ts"),
            ("web/src/a.scss", "@use '$lib/colours';", "web/src/lib/_colours.scss"),
            ("web/src/a.ts", "import { type A, b } from './b'", "web/src/b.ts"),
            ("web/src/a.ts", "import type from './b'", "web/src/b.ts"),
            ("web/src/a.ts", "import type { A } from './b'; import { b } from './b'", "web/src/b.ts"),
            ("web/src/a.ts", "@Component({ templateUrl: './a.html' })", "web/src/a.html"),
            ("web/a.scss", "@use 'colours';", "web/_colours.scss"),
            ("web/a.css", "a { background: url(/logo.png) }", "web/public/logo.png"),
        ] {
            let sources = sources(&[
                (from, text),
                (used, ""),
                ("web/tsconfig.json", r##"{/* ours */ "compilerOptions": {"paths": {"#ui/*": ["./parts/*"]}}}"##),
                ("packages/ui/package.json", r#"{"name": "@shop/ui", "main": "dist/index.js"}"#),
            ]);
            assert_eq!(sources.importers(used).collect::<Vec<_>>(), [from], "{text}");
        }
    }

    #[test]
    fn a_cycle_ends_and_a_comment_imports_nothing() {
        let sources = sources(&[("a.ts", "import './b'"), ("b.ts", "import './a'"), ("c.ts", "// import './a'")]);
        assert_eq!(sources.leading_to("a.ts", |_| false), ["a.ts", "b.ts"]);
    }

    #[test]
    fn an_import_of_types_uses_no_code() {
        for text in [
            "import type { A,\n B } from './b'",
            "import type A from './b'",
            "import type * as b from './b'",
            "export type { A } from './b'",
            "import { type A, type B as C } from './b'",
            "let a: import('./b').A, b: typeof import('./b')",
        ] {
            assert_eq!(sources(&[("a.ts", text), ("b.ts", "")]).importers("b.ts").next(), None, "{text}");
        }
    }

    #[test]
    fn a_name_that_only_looks_like_a_file_imports_nothing() {
        for (from, text, other) in [
            ("a.html", "<script src=//cdn/a.js></script>", "cdn/a.js"),
            ("a.html", "<img src=?page>", "index.js"),
            ("pages/a.vue", "<template><base-card /></template>", "components/base/Button.vue"),
            ("shop/a.vue", "<template><base-button /></template>", "admin/components/base/Button.vue"),
        ] {
            assert_eq!(sources(&[(from, text), (other, "")]).importers(other).next(), None, "{text}");
        }
    }
}
