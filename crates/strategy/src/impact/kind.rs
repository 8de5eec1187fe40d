//! What a file means to a UI, told by its name.

use crate::path::stem_and_suffix;

/// The suffixes of files that can import others, in the order in which an import without one is tried.
pub(crate) const MODULES: [&str; 12] =
    ["tsx", "ts", "jsx", "js", "mjs", "cjs", "mts", "vue", "svelte", "astro", "mdx", "json"];
const VIEWS: &str = "tsx jsx vue svelte astro html htm mdx ejs erb hbs njk liquid twig jinja j2 pug cshtml razor heex";
const ASSETS: &str = "svg png jpg jpeg gif webp avif woff woff2 ttf otf";
const BUILD_TOOLS: &str = "vite next nuxt svelte astro tailwind postcss webpack remix react-router uno";
const TEST_DIRS: &str = "__tests__ __mocks__ __snapshots__ node_modules";
/// These names mean something only at the top of an app: further down they may be routes.
const OFFSTAGE_DIRS: &str = "test tests spec e2e cypress coverage visual-tests e2e-tests";
/// Files that only a linter, a test runner or a deployment reads.
const TOOL_FILES: &str = "license licence codeowners dockerfile makefile procfile project test-debt renovate knip \
    eslint.config prettier.config vitest.config jest.config playwright.config cypress.config conftest tests";
const TOOL_DIRS: &str = "server scripts tools bin migrations prisma docs";

/// What a file of a web app is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A page, a template or a component.
    View,
    /// A style sheet.
    Style,
    /// Code or data that pages may use.
    Script,
    /// An image or a font.
    Asset,
    /// A build tool's settings, which bear on every page.
    Setup,
    /// Prose, a test or a type declaration: never a part of the UI.
    Offstage,
    /// Anything else, such as server code or a lock file. It counts in an app that can be run.
    Other,
}

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|one| one == word)
}

/// The folders that `file` is in, from the inside out.
fn folders(file: &str) -> Vec<&str> {
    file.split('/').rev().skip(1).collect()
}

/// Whether a framework's router makes `file` an endpoint on the server.
pub fn is_endpoint(file: &str) -> bool {
    let (stem, dirs) = (stem_and_suffix(file).0, folders(file));
    stem == "+server"
        || stem == "route" && dirs.contains(&"app") && !dirs.contains(&"routes")
        || format!("/{file}").contains("/pages/api/")
}

impl Kind {
    /// The kind of `file`, given relative to its app.
    pub fn of(file: &str) -> Self {
        let file = file.to_lowercase();
        let (stem, suffix) = stem_and_suffix(&file);
        let dirs = folders(&file);
        let (top, is_in) = (dirs.last().copied().unwrap_or_default(), |names| dirs.iter().any(|dir| among(names, dir)));
        let is_test = stem.rsplit_once('.').is_some_and(|(_, last)| among("test spec stories story cy d", last));
        let is_tool =
            top.starts_with('.') && !among(".. .vitepress .vuepress", top) || stem.is_empty() || stem.starts_with('.');
        let is_test = is_test || stem.starts_with("test_") || stem.ends_with("_test") || stem.ends_with("_spec");
        let is_tool = is_tool || among(TOOL_FILES, stem) && (dirs.is_empty() || suffix == "py" || top == "docs");
        match suffix {
            _ if is_test || is_tool || is_in(TEST_DIRS) || among(OFFSTAGE_DIRS, top) => Self::Offstage,
            "md" if is_in("pages content routes") && stem != "readme" && top != "docs" => Self::View,
            "txt" if stem.starts_with("requirements") => Self::Other,
            "md" | "txt" | "rst" | "adoc" => Self::Offstage,
            _ if among(VIEWS, suffix) || stem.ends_with(".blade") => Self::View,
            "css" | "scss" | "sass" | "less" | "styl" | "pcss" => Self::Style,
            _ if among(ASSETS, suffix) && is_in("src app public static assets") => Self::Asset,
            "json" if is_in("src app public static locales messages") => Self::Script,
            "json" => Self::Other,
            _ if !MODULES.contains(&suffix) => Self::Other,
            _ => match stem.strip_suffix(".config").filter(|_| dirs.is_empty()) {
                Some(tool) if among(BUILD_TOOLS, tool) => Self::Setup,
                Some(_) => Self::Other,
                None if is_endpoint(&file) || among(TOOL_DIRS, top) => Self::Other,
                None => Self::Script,
            },
        }
    }

    /// Whether a change to such a file needs proof.
    pub(crate) fn is_ui(self) -> bool {
        !matches!(self, Self::Offstage | Self::Other)
    }
}

/// Whether `file`, relative to an Electron app, runs in the main process or as a preload script.
pub fn is_main_process(file: &str) -> bool {
    let (stem, suffix) = stem_and_suffix(file);
    let dirs = folders(file);
    let is_named = among("preload electron background", stem) || stem == "main" && dirs.is_empty();
    among("js ts mjs cjs mts", suffix)
        && !dirs.contains(&"renderer")
        && (is_named || dirs.iter().any(|dir| among("main electron preload ipc", dir)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_told_apart() {
        for (kind, files) in [
            (
                Kind::View,
                "index.html src/A.svelte src/pages/a.astro src/pages/post.md app/test/page.tsx .vitepress/A.vue",
            ),
            (Kind::Script, "src/total.ts main.js src/api/client.ts locales/en.json src/app/app.config.ts"),
            (Kind::Setup, "vite.config.ts tailwind.config.js"),
            (Kind::Offstage, "README.md src/A.test.tsx src/A.stories.tsx src/env.d.ts tests/page.html .github/a.js"),
            (Kind::Offstage, "LICENSE eslint.config.js app/test_fees.py app/tests.py main_test.go docs/project.json"),
            (Kind::Other, "package.json app/api/x/route.ts pages/api/x.ts server/db.ts main.go requirements.txt"),
        ] {
            files.split(' ').for_each(|file| assert_eq!(Kind::of(file), kind, "{file}"));
        }
    }

    #[test]
    fn the_renderer_is_not_the_main_process() {
        assert!(["main.js", "src/main/index.ts", "src/preload.ts"].map(is_main_process) == [true; 3]);
        for file in ["src/main.tsx", "src/renderer/main.ts", "src/App.tsx", "src/main.ts", "sum.ts"] {
            assert!(!is_main_process(file), "{file}");
        }
    }
}
