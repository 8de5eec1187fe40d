//! CSS, SCSS and Less, read only as far as their blocks and declarations.

use std::ops::Range;

use super::Fault;
use crate::impact::units::pieces::{Effect, Kind, Tree, collapse};
use crate::impact::units::signs::StyleSign;
use crate::pattern;

/// A declaration, or the head of a block with what is in it.
struct Node {
    text: String,
    span: Range<usize>,
    body: Option<Vec<Node>>,
}

/// What stands around a block.
#[derive(Clone, Default)]
struct Context {
    /// With nesting resolved.
    selectors: Vec<String>,
    conditions: Vec<String>,
}

/// Adds the rules of `code`, which starts at `base`. The classes of a local sheet are renamed or scoped by a compiler.
pub(super) fn read(tree: &mut Tree, code: &str, base: usize, language: &str, is_local: bool) -> Result<(), Fault> {
    let part = pattern!(
        r#"(?s)/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|url\([^)"']*\)|[#@]\{[^}]*\}|\\.|//|[\w\s-]+|."#
    );
    let (mut around, mut nodes) = (Vec::<(Node, Vec<Node>)>::new(), Vec::new());
    let (mut text, mut start, mut at) = (String::new(), 0, 0);
    while let Some(found) = part.find_at(code, at) {
        at = found.end();
        match found.as_str() {
            "//" if language != "css" => at += code[at..].find('\n').unwrap_or(code.len() - at),
            comment if comment.starts_with("/*") => {}
            end @ ("{" | "}" | ";") => {
                let node =
                    Node { text: normalized(&std::mem::take(&mut text)), span: base + start..base + at, body: None };
                if end == "{" {
                    around.push((node, std::mem::take(&mut nodes)));
                    continue;
                }
                nodes.extend(Some(node).filter(|node| !node.text.is_empty()));
                if end == "}" {
                    let stray = || Fault { at: base + found.start(), cause: "this `}` closes nothing".to_owned() };
                    let (head, outer) = around.pop().ok_or_else(stray)?;
                    let body = Some(std::mem::replace(&mut nodes, outer));
                    nodes.push(Node { text: head.text, span: head.span.start..base + at, body });
                }
            }
            other => {
                if text.trim().is_empty() {
                    start = at - other.trim_start().len();
                }
                text += other;
            }
        }
    }
    if let Some((head, _)) = around.pop() {
        return Err(Fault { at: head.span.start, cause: "this block is never closed".to_owned() });
    }
    nodes.extend(
        Some(Node { text: normalized(&text), span: base + start..base + at, body: None })
            .filter(|last| !last.text.is_empty()),
    );
    Sheet { tree, is_local }.block(&nodes, &Context::default(), None);
    Ok(())
}

fn normalized(text: &str) -> String {
    let text = collapse(text).replace('\'', "\"");
    let text = pattern!(r#"("[^"]*")| ?([,>~]) ?|([:(]) | (\))"#).replace_all(&text, "$1$2$3$4");
    pattern!(r":#[0-9A-Fa-f]{3,8}$").replace(&text, |colour: &regex::Captures| colour[0].to_lowercase()).into_owned()
}

struct Sheet<'t> {
    tree: &'t mut Tree,
    is_local: bool,
}

impl Sheet<'_> {
    fn block(&mut self, nodes: &[Node], context: &Context, head: Option<&Node>) {
        // A variable is a rule of its own, so that the rules which read it can be found.
        let defined = |node: &Node| {
            let name = pattern!(r"^((?:--|[$@])[\w-]+) ?:|^@(?:[\w-]*keyframes|mixin|function|utility) ([\w-]+)");
            name.captures(&node.text).and_then(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()))
        };
        let declarations: Vec<_> = nodes.iter().filter(|node| node.body.is_none() && defined(node).is_none()).collect();
        match head {
            Some(head) if !declarations.is_empty() => self.rule(head.span.clone(), context, &declarations, None),
            _ => declarations.iter().for_each(|&node| self.rule(node.span.clone(), context, &[node], None)),
        }
        for node in nodes {
            match (defined(node), &node.body) {
                (Some(name), _) => self.rule(node.span.clone(), context, &[node], Some(&name)),
                (None, Some(body)) => self.block(body, &context.within(&node.text), Some(node)),
                (None, None) => {}
            }
        }
    }

    fn rule(&mut self, span: Range<usize>, context: &Context, declarations: &[&Node], name: Option<&str>) {
        self.tree.open(Kind::Rule, span.clone(), Effect::Any);
        self.tree.token((&context.selectors, &context.conditions), span.start, false);
        declarations.iter().for_each(|node| self.declaration(node));
        name.into_iter().for_each(|name| self.tree.bind(name, span.start));
        let properties = declarations.iter().filter_map(|node| node.text.split_once(':'));
        self.tree.current().style = Some(StyleSign {
            selectors: context.selectors.clone(),
            properties: properties.map(|(property, _)| property.trim().to_owned()).collect(),
            is_local: self.is_local,
            hides: declarations
                .iter()
                .any(|node| pattern!(r"^display ?:(none|contents)|^@apply.*\bhidden").is_match(&node.text)),
        });
        self.tree.close();
    }

    fn declaration(&mut self, node: &Node) {
        self.tree.token(&node.text, node.span.start, false);
        let value = node.text.split_once([':', ' ']).map_or("", |(_, value)| value);
        pattern!(r"[$@]?[\w-]+").find_iter(value).for_each(|name| self.tree.read(name.as_str(), node.span.start));
        if let Some(content) = pattern!(r#"^content ?:"(.*)""#).captures(&node.text) {
            self.tree.literal(&content[1], node.span.start);
        }
        node.body.iter().flatten().for_each(|inner| self.declaration(inner));
    }
}

impl Context {
    fn within(&self, head: &str) -> Self {
        let mut inner = self.clone();
        // `font: { size: 1em }` nests properties.
        if head.starts_with('@') || head.ends_with(':') {
            inner.conditions.push(head.to_owned());
            return inner;
        }
        let listed = pattern!(r#"(?:[^,(\[]|\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])+"#).find_iter(head);
        let nested = |own: regex::Match| match (own.as_str(), self.selectors.as_slice()) {
            (own, []) => vec![own.to_owned()],
            (own, outer) if own.contains('&') => outer.iter().map(|outer| own.replace('&', outer)).collect(),
            (own, outer) => outer.iter().map(|outer| format!("{outer} {own}")).collect(),
        };
        /// Nested lists multiply.
        const MOST_SELECTORS: usize = 200;
        inner.selectors = listed.flat_map(nested).take(MOST_SELECTORS).collect();
        inner
    }
}
