//! Carries the comments of a YAML file over to its next version.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::prelude::*;

/// Marks a `#` while the parser decides whether it starts a comment. It is of Unicode's private use.
const MARK: char = '\u{f8f0}';

/// The keys that lead to a line, with an item of a list named by its id.
type Path = Vec<String>;

/// The comments of a file, each with the key or the item that it is about.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Comments {
    /// The key that names an item of a list.
    id_key: &'static str,
    header: Vec<String>,
    placed: Vec<(Path, Place, String)>,
    footer: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Above it, but set off by an empty line, so that it may be about more than this.
    Apart,
    Above,
    Beside,
}

impl Comments {
    pub fn header(comment: &str) -> Self {
        Self { header: vec![comment.to_owned()], ..Self::default() }
    }

    /// The comments of `source`, whose document is `root`.
    pub fn of(source: &Arc<Source>, root: &Node, id_key: &'static str) -> Self {
        let (mut comments, anchors) = (Self { id_key, ..Self::default() }, anchors(root, id_key));
        let lines: Vec<_> = source.text().lines().collect();
        for (line, column) in starts(&lines) {
            let (text, stands_alone) = (comment_in(&lines[line][column..]), lines[line][..column].trim().is_empty());
            match (anchors.range(..=line).next_back(), anchors.range(line..).next()) {
                (None, _) => comments.header.push(text),
                (Some((_, path)), _) if !stands_alone => comments.placed.push((path.clone(), Place::Beside, text)),
                (_, Some((next, path))) => {
                    let is_apart = lines[line..*next].iter().any(|line| line.trim().is_empty());
                    comments.placed.push((path.clone(), if is_apart { Place::Apart } else { Place::Above }, text));
                }
                (_, None) => comments.footer.push(text),
            }
        }
        comments
    }

    /// `yaml`, which we have written, with the comments. Those about an item that has gone go with it.
    pub fn restore(&self, yaml: &str) -> String {
        let anchors = read_yaml(&Source::new("", yaml)).map(|root| anchors(&root, self.id_key)).unwrap_or_default();
        let line_of: HashMap<_, _> = anchors.iter().map(|(line, path)| (&path[..], *line)).collect();
        let (mut by_line, mut orphans) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (path, place, text) in &self.placed {
            // The first key of an item shares its line, and an item's own path has two parts at least.
            match (path.len().min(2)..=path.len()).rev().find_map(|length| line_of.get(&path[..length])) {
                Some(line) => by_line.entry(*line).or_default().push((*place, text.as_str())),
                None if *place == Place::Apart => orphans.push(text),
                None => {}
            }
        }
        let mut restored: String = self.header.iter().flat_map(|text| [text, "\n"]).collect();
        for (index, line) in yaml.lines().enumerate() {
            let (comments, indent) =
                (by_line.remove(&index).unwrap_or_default(), &line[..line.len() - line.trim_start().len()]);
            let mut line = line.to_owned();
            for (at, (place, text)) in comments.iter().enumerate() {
                let ends_block = *place == Place::Apart && comments.get(at + 1).is_none_or(|next| next.0 != *place);
                match place {
                    Place::Beside => line.extend([" ", text]),
                    _ => restored.extend([indent, text, if ends_block { "\n\n" } else { "\n" }]),
                }
            }
            restored.extend([&line, "\n"]);
        }
        restored.extend(orphans.into_iter().chain(&self.footer).flat_map(|text| [text, "\n"]));
        let meaning = |text| read_yaml(&Source::new("", text)).ok().map(|root| root.to_json());
        if meaning(&restored) == meaning(yaml) {
            return restored;
        }
        // A comment has come to lie in a text of several lines. At the top, none can.
        let all = self.header.iter().chain(self.placed.iter().map(|(.., text)| text)).chain(&self.footer);
        all.flat_map(|text| [text, "\n"]).chain([yaml]).collect()
    }
}

/// The comment that `rest` starts with. YAML ends it at three more kinds of line break than an editor does.
fn comment_in(rest: &str) -> String {
    rest.split(super::nesting::is_break).next().unwrap_or_default().trim_end().to_owned()
}

/// The line and the column of each comment. A `#` whose mark shows in the document is a part of a text.
fn starts(lines: &[&str]) -> Vec<(usize, usize)> {
    let (mut marked, mut candidates) = (String::new(), Vec::new());
    for (index, line) in lines.iter().enumerate() {
        for (column, c) in line.char_indices() {
            marked.push(c);
            if c == '#' && (column == 0 || line[..column].ends_with([' ', '\t'])) {
                marked.push_str(&format!("{MARK}{}{MARK}", candidates.len()));
                candidates.push((index, column));
            }
        }
        marked.push('\n');
    }
    let document = read_yaml(&Source::new("", &marked)).map(|root| root.to_json().to_string()).unwrap_or_default();
    let in_texts: HashSet<usize> = document.split(MARK).filter_map(|number| number.parse().ok()).collect();
    let comments = candidates.into_iter().enumerate().filter(|(number, _)| !in_texts.contains(number));
    let mut starts: Vec<_> = comments.map(|(_, start)| start).collect();
    starts.dedup_by_key(|(line, _)| *line);
    starts
}

/// For each line on which a key or an item starts, the path of the first.
fn anchors(root: &Node, id_key: &str) -> BTreeMap<usize, Path> {
    fn visit(node: &Node, id_key: &str, path: &mut Path, found: &mut BTreeMap<usize, Path>) {
        let keys = node.entries().unwrap_or_default().iter().map(|(key, value)| (key, key, value));
        let items = node.items().unwrap_or_default().iter().map(|item| (item, item.get(id_key).unwrap_or(item), item));
        for (index, (start, name, inner)) in keys.chain(items).enumerate() {
            path.push(name.text().map_or_else(|| index.to_string(), str::to_owned));
            found.entry(start.span.line_index()).or_insert_with(|| path.clone());
            visit(inner, id_key, path, found);
            path.pop();
        }
    }
    let mut found = BTreeMap::new();
    visit(root, id_key, &mut Vec::new(), &mut found);
    found
}
