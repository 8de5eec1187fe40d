//! The TypeScript that a spec's steps call. Its files are modules, so that a type checker can read them; they are
//! joined into one scope, in a file that specs share or below a spec that stands alone.

use std::collections::BTreeSet;

/// A file of `runtime/`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Module {
    Ui,
    Inputs,
    Checks,
    Windows,
    Effects,
    Data,
    Mail,
    Quoting,
    Targets,
    Elements,
    JsonPath,
    Address,
    Phrases,
    Text,
    Page,
}

const FILES: [(Module, &str, &str); 15] = [
    (Module::Ui, "ui", include_str!("runtime/ui.ts")),
    (Module::Inputs, "inputs", include_str!("runtime/inputs.ts")),
    (Module::Checks, "checks", include_str!("runtime/checks.ts")),
    (Module::Windows, "windows", include_str!("runtime/windows.ts")),
    (Module::Effects, "effects", include_str!("runtime/effects.ts")),
    (Module::Data, "data", include_str!("runtime/data.ts")),
    (Module::Mail, "mail", include_str!("runtime/mail.ts")),
    (Module::Quoting, "quoting", include_str!("runtime/quoting.ts")),
    (Module::Targets, "targets", include_str!("runtime/targets.ts")),
    (Module::Elements, "elements", include_str!("runtime/elements.ts")),
    (Module::JsonPath, "jsonpath", include_str!("runtime/jsonpath.ts")),
    (Module::Address, "address", include_str!("runtime/address.ts")),
    (Module::Phrases, "phrases", include_str!("runtime/phrases.ts")),
    (Module::Text, "text", include_str!("runtime/text.ts")),
    (Module::Page, "page", include_str!("runtime/page.ts")),
];

/// The imports from packages, and the code of every module with its exports.
pub(super) fn shared() -> (String, String) {
    let (imports, code) = joined(&FILES.iter().map(|(module, ..)| *module).collect());
    (imports, format!("{code}\nexport {{ {} }};\n", exported().collect::<Vec<_>>().join(", ")))
}

/// The values that the modules export.
fn exported() -> impl Iterator<Item = &'static str> {
    let declarations =
        FILES.iter().flat_map(|(_, _, text)| text.lines()).filter_map(|line| line.strip_prefix("export "));
    declarations.filter_map(|line| {
        let rest =
            ["async function ", "function ", "const ", "class "].iter().find_map(|kind| line.strip_prefix(kind))?;
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
    })
}

/// The imports from packages, and the code, of `wanted` and of all that they import. An import takes one line.
pub(super) fn joined(wanted: &BTreeSet<Module>) -> (String, String) {
    let mut needed = wanted.clone();
    let (mut imports, mut code) = (BTreeSet::new(), String::new());
    let mut unread: Vec<_> = FILES.iter().filter(|(module, ..)| wanted.contains(module)).collect();
    while let Some((_, _, text)) = unread.pop() {
        let is_imported = |name: &str| text.contains(&format!(" from \"./{name}\";"));
        unread.extend(FILES.iter().filter(|(module, name, _)| is_imported(name) && needed.insert(*module)));
    }
    for (_, _, text) in FILES.iter().filter(|(module, ..)| needed.contains(module)) {
        let (own_imports, rest): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("import "));
        imports.extend(own_imports.into_iter().filter(|line| !line.contains(" from \"./")));
        let rest: Vec<_> = rest.into_iter().map(in_one_scope).collect();
        code.extend(["\n", rest.join("\n").trim(), "\n"]);
    }
    (imports.into_iter().flat_map(|line| [line, "\n"]).collect(), code)
}

/// A line of a module as it stands in the joined code, which has the engine's own rules for phrases.
fn in_one_scope(line: &str) -> String {
    match line.starts_with("declare const PHRASE_PATTERNS") {
        true => format!("const PHRASE_PATTERNS = {};", crate::text::phrase::patterns_json()),
        false => line.strip_prefix("export ").unwrap_or(line).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_brings_what_it_imports_and_no_more() {
        let (imports, code) = joined(&[Module::Data].into());
        assert!(code.contains("\nfunction valuesAt(") && code.contains("\nfunction agent("));
        assert!(!code.contains("function click(") && !imports.contains("./"));
    }

    #[test]
    fn no_import_is_left_in_the_code() {
        let (_, code) = joined(&FILES.iter().map(|(module, ..)| *module).collect());
        assert!(!code.contains(" from \"") && !code.contains("\nexport "));
    }
}
