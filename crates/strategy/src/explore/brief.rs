//! Reads who is to test what, and where, from prose.

use crate::explore::topics;
use crate::pattern;

/// What a brief says. Each part is in the words of its author.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Brief {
    /// Who uses the site.
    pub persona: Option<String>,
    /// What they try to do.
    pub objectives: Option<String>,
    /// The site's address.
    pub site: Option<String>,
    /// The name of the variable that holds the password.
    pub credentials: Option<String>,
    /// Who signs in.
    pub username: Option<String>,
}

/// The text after the label `names`: the rest of its line, or the section below its heading.
fn labelled(text: &str, names: &[&str]) -> Option<String> {
    let label = |line: &str| {
        let found = pattern!(r#"^\s*(?:#+\s*([\w ]+?)\s*:?\s*$|[-*\s"]*([\w ]{3,24}?)[*"]*\s*:[*]*(?:\s+(.*))?$)"#)
            .captures(line)?;
        let name = found.get(1).or(found.get(2))?.as_str().to_lowercase().replace('_', " ");
        Some((name, found.get(3).map_or("", |rest| rest.as_str()).trim().to_owned()))
    };
    let mut lines = text.lines();
    let (_, rest) = lines.by_ref().find_map(|line| label(line).filter(|(name, _)| names.contains(&name.as_str())))?;
    let is_next = |line: &&str| {
        line.starts_with('#') || label(line).is_some_and(|(name, _)| LABELS.concat().contains(&name.as_str()))
    };
    let below = lines.take_while(|line| !is_next(line)).collect::<Vec<_>>().join("\n");
    let value = if rest.is_empty() { below.trim() } else { rest.trim_end_matches(',').trim_matches(['"', '`']) };
    Some(value.to_owned()).filter(|value| !value.is_empty() && value != "null")
}

const LABELS: [&[&str]; 5] = [
    &["persona", "persona description", "who"],
    &["objectives", "objective", "goal", "goals", "task", "tasks"],
    &["site", "target", "target site", "url"],
    &["credentials", "env var", "credentials reference"],
    &["username", "user name", "user", "login"],
];

/// The first web address in `text`.
fn address_in(text: &str) -> Option<String> {
    let found = pattern!(r#"https?://[^\s<>"'`)\]|]+|(?:localhost|127\.0\.0\.1):[0-9]+[^\s<>"'`)\]|]*"#).find(text)?;
    Some(found.as_str().trim_end_matches(['.', ',', ';', '*']).to_owned())
}

/// The address under the heading "Dev Environment" of a design document.
pub fn dev_address(design: &str) -> Option<String> {
    let heading = pattern!(r"(?im)^(#+) *dev(?:elopment)? environment.*$").captures(design)?;
    let is_inside = |line: &&str| !line.starts_with('#') || line.starts_with(&format!("{}#", &heading[1]));
    let section: Vec<_> = design[heading.get(0)?.end()..].lines().take_while(is_inside).collect();
    let is_of_pages = |line: &&&str| {
        pattern!(r"(?i)front|web|site|app|(?-u:\bui\b)").is_match(line.split("http").next().unwrap_or(line))
    };
    section.iter().filter(is_of_pages).chain(&section).find_map(|line| address_in(line))
}

impl Brief {
    /// Reads labelled lines and sections, as in `Persona: a clerk`, or else a sentence, as in "a clerk filing an invoice,
    /// against <https://app.example.com>, using credentials in $CLERK".
    pub fn read(text: &str) -> Self {
        let [persona, objectives, site, credentials, username] = LABELS.map(|names| labelled(text, names));
        let variable = |text: &str| {
            let named = pattern!(
                r"\$\{?([A-Za-z_][A-Za-z0-9_]*)|(?i:credentials|password) (?:in|from) `?([A-Z][A-Z0-9_]+)|^([A-Z][A-Z0-9_]+)$"
            );
            named.captures(text).and_then(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
        };
        let signs_in_as = pattern!(
            r"(?i),? *(?:(?:sign(?:ed|ing)?|log(?:ged|ging)?) in as|as (?:the )?user|with (?:the )?username) `?([^\s,`]*[^\s,.`])"
        );
        let mut brief = Self {
            site: site.as_deref().and_then(address_in).or_else(|| address_in(text)),
            credentials: credentials.as_deref().and_then(variable).or_else(|| variable(text)),
            username: username.or_else(|| Some(signs_in_as.captures(text)?[1].to_owned())),
            persona,
            objectives,
        };
        if brief.persona.is_none() && brief.objectives.is_none() {
            let aside = pattern!(
                r"(?im)^#.*$|,? *(?:(?:against|on|at|in|using) )?(?:https?://|localhost:|127\.0\.0\.1:)\S*|,? *(?:using |with )?(?:the )?(?:credentials|password) (?:in|from) \S+"
            );
            (brief.persona, brief.objectives) = split(&aside.replace_all(&signs_in_as.replace(text, ""), ""));
        }
        brief
    }
}

/// "a clerk filing an invoice" is "a clerk" and "filing an invoice".
fn split(sentence: &str) -> (Option<String>, Option<String>) {
    let sentence = sentence.split_whitespace().collect::<Vec<_>>().join(" ");
    let part =
        |text: &str| Some(text.trim_matches([' ', ',', '.', ':', ';']).to_owned()).filter(|text| !text.is_empty());
    let wish =
        pattern!(r"(?i),? (?:(?:who|that|I) )?(?:wants?|wanting|needs?|would like|is trying|tries|trying|has) to |: ");
    // In "a marketing manager", the second word is no deed.
    let deed = pattern!(r"^\S+ \S+.*?( )\w{2,}ing(?: |$)").captures(&sentence).and_then(|found| found.get(1));
    match wish.find(&sentence).or(deed).or_else(|| pattern!(r"(?i),? who ").find(&sentence)) {
        Some(at) => (part(sentence[..at.start()].trim_start_matches("As ")), part(&sentence[at.end()..])),
        None => (part(&sentence), None),
    }
}

/// Whether `objectives` name no task that a flow could be written for.
pub fn is_vague(objectives: &str) -> bool {
    let is_hollow = pattern!(
        "^(test|testing|try|use|using|look|around|browse|explore|site|website|app|application|everything|anything|something|thing|stuff|work|working|sure|well|good|fine|whether|out)$"
    );
    topics(objectives).iter().all(|topic| is_hollow.is_match(topic))
}

/// `text` in kebab case, for the name of a file or a branch.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = String::new();
    for word in words.skip_while(|word| ["a", "an", "the"].contains(word)) {
        if !slug.is_empty() && slug.len() + word.len() >= 48 {
            break;
        }
        slug.extend((!slug.is_empty()).then_some('-').into_iter().chain(word.chars().take(16)));
    }
    uiproof_core::text::file_name(if slug.is_empty() { "persona" } else { &slug })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn parts(text: &str) -> [String; 5] {
        let Brief { persona, objectives, site, credentials, username } = Brief::read(text);
        [persona, objectives, site, credentials, username].map(Option::unwrap_or_default)
    }

    #[test]
    fn a_sentence_is_taken_apart() {
        assert_eq!(
            parts(
                "a billing clerk filing and finding invoices, against https://a.test/app, using credentials in $CLERK_PW"
            ),
            ["a billing clerk", "filing and finding invoices", "https://a.test/app", "CLERK_PW", ""]
        );
        assert_eq!(
            parts("As a shopper I want to add a note on localhost:3000, signed in as ada."),
            ["a shopper", "add a note", "localhost:3000", "", "ada"]
        );
        assert_eq!(parts("some user"), ["some user", "", "", "", ""]);
    }

    #[test]
    fn labels_and_sections_are_read() {
        let expected = ["A clerk", "- file an invoice\n- find it", "http://a.test", "PW", "ada"];
        let text = "# Brief\n\n## Persona\nA clerk\n\n## Objectives\n- file an invoice\n- find it\n\n**Site:** <http://a.test>\n- Credentials: `PW`\nUsername: ada";
        assert_eq!(parts(text), expected);
        assert_eq!(
            parts("{\n \"persona_description\": \"A clerk\",\n \"url\": \"http://a.test\"\n}")[..3],
            ["A clerk", "", "http://a.test"]
        );
    }

    #[test]
    fn the_dev_address_is_that_of_the_pages() {
        let design = "# A\nhttps://prod.test\n## Dev Environment\n- API: http://localhost:8000\n- Frontend: `http://localhost:5173`\n## B";
        assert_eq!(dev_address(design).as_deref(), Some("http://localhost:5173"));
        assert_eq!(dev_address("## Dev Environment\nnone\n## Production\nhttps://prod.test"), None);
    }

    #[test]
    fn objectives_without_a_thing_are_vague() {
        assert!(is_vague("test the site and make sure everything works") && !is_vague("add a note"));
    }

    #[test]
    fn a_slug_keeps_the_words_that_tell_personas_apart() {
        assert_eq!(["A billing clerk, new to the job", "?"].map(slug), ["billing-clerk-new-to-the-job", "persona"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_is_read_and_gives_a_safe_slug(text in "(\\PC|[\n#:$ ]|ing |Persona|http://){0,30}") {
            Brief::read(&text);
            let slug = slug(&text);
            prop_assert!(!slug.is_empty() && slug.len() <= 121 && !slug.contains(['/', '.', ' ']));
        }
    }
}
