//! Python. The spans of statements and arms are those that Python's own `ast` gives them.

use tree_sitter::{Node, Parser};

use super::{Fault, is_log, is_prose, is_throw};
use crate::impact::units::pieces::{Effect, Import, Kind, Tree};
use crate::pattern;

pub(super) fn read(tree: &mut Tree, code: &str) -> Result<(), Fault> {
    let mut parser = Parser::new();
    let parsed = parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok().and_then(|()| parser.parse(code, None));
    let parsed = parsed.ok_or(Fault { at: 0, cause: "the parser of Python does not load".to_owned() })?;
    if parsed.root_node().has_error() {
        let inner = |node: &Node<'_>| node.children(&mut node.walk()).position(|child| child.has_error());
        let mut node = parsed.root_node();
        while let Some(child) = inner(&node).and_then(|index| node.child(index)) {
            node = child;
        }
        let cause = if node.is_missing() { format!("expected `{}`", node.kind()) } else { "invalid syntax".to_owned() };
        return Err(Fault { at: node.start_byte(), cause });
    }
    Reader { tree, code, is_reading: true }.statements(parsed.root_node());
    Ok(())
}

struct Reader<'t> {
    tree: &'t mut Tree,
    code: &'t str,
    /// Whether a name is read as the current piece runs. A decorator is read long before its function runs.
    is_reading: bool,
}

fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn without_parentheses(node: Node<'_>) -> Node<'_> {
    match (node.kind(), parts(node).as_slice()) {
        ("parenthesized_expression", &[inner]) => without_parentheses(inner),
        _ => node,
    }
}

impl<'t> Reader<'t> {
    fn text(&self, node: Node) -> &'t str {
        &self.code[node.byte_range()]
    }

    fn piece(&mut self, kind: Kind, node: Node, effect: Effect, read: impl FnOnce(&mut Self)) {
        self.tree.open(kind, node.byte_range(), effect);
        read(self);
        self.tree.close();
    }

    fn effect_of_value(&self, value: Node) -> Effect {
        match (value.kind(), value.child_by_field_name("function").map(|callee| self.text(callee))) {
            ("call", Some(callee)) if is_log(callee) => Effect::Log,
            ("call", Some(callee)) if is_throw(callee) => Effect::Exit,
            _ if matches!(self.text(value), "None" | "..." | "\"\"" | "''" | "[]" | "{}") => Effect::Exit,
            _ => Effect::Any,
        }
    }

    fn statements(&mut self, list: Node) {
        for statement in parts(list) {
            let first = parts(statement).first().copied();
            let effect = match statement.kind() {
                "import_statement" | "import_from_statement" => {
                    self.import(statement);
                    continue;
                }
                "future_import_statement" | "type_alias_statement" => continue,
                "global_statement" | "nonlocal_statement" => {
                    self.tree.token(self.text(statement), statement.start_byte(), true);
                    continue;
                }
                "expression_statement" if first.is_some_and(|value| value.kind() == "string") => continue,
                "if_statement" if first.is_some_and(|test| self.text(test).ends_with("TYPE_CHECKING")) => continue,
                "function_definition" | "class_definition" | "decorated_definition" => {
                    self.definition(statement);
                    continue;
                }
                "expression_statement" | "return_statement" => {
                    first.map_or(Effect::Exit, |it| self.effect_of_value(it))
                }
                "raise_statement" | "break_statement" | "continue_statement" => Effect::Exit,
                "pass_statement" => Effect::Log,
                "if_statement" | "try_statement" => Effect::Choice,
                _ => Effect::Any,
            };
            self.piece(Kind::Statement, statement, effect, |reader| reader.children(statement));
        }
    }

    fn import(&mut self, statement: Node) {
        let from = statement.child_by_field_name("module_name").map(|module| self.text(module));
        if parts(statement).iter().any(|part| part.kind() == "wildcard_import") {
            self.tree.links.push(format!("import * from {from:?}"));
        }
        for one in statement.children_by_field_name("name", &mut statement.walk()) {
            let name = self.text(one.child_by_field_name("name").unwrap_or(one));
            let local = one.child_by_field_name("alias").map_or(name, |alias| self.text(alias));
            let local = local.split('.').next().unwrap_or(local).to_owned();
            // `from app import routes` is there for what it registers, which shows in that nothing reads the name.
            if self.code.matches(&local).count() == self.text(statement).matches(&local).count() {
                self.tree.links.push(format!("import {name} from {from:?}"));
            }
            self.tree.imports.insert(local, Import { module: from.unwrap_or(name).to_owned(), name: name.to_owned() });
        }
    }

    fn definition(&mut self, whole: Node) {
        let definition = whole.child_by_field_name("definition").unwrap_or(whole);
        let kind = if definition.kind() == "class_definition" { Kind::Statement } else { Kind::Declaration };
        self.piece(kind, definition, Effect::Any, |reader| {
            reader.tree.current().binds_code = true;
            let was_reading = std::mem::replace(&mut reader.is_reading, false);
            parts(whole).into_iter().filter(|part| part.kind() == "decorator").for_each(|part| reader.node(part));
            reader.is_reading = was_reading;
            reader.children(definition);
        });
    }

    fn arm(&mut self, value: Node) {
        let value = without_parentheses(value);
        self.piece(Kind::Arm, value, self.effect_of_value(value), |reader| reader.node(value));
    }

    fn children(&mut self, node: Node) {
        self.tree.token(node.kind_id(), node.start_byte(), true);
        let mut cursor = node.walk();
        let mut has_next = cursor.goto_first_child();
        while has_next {
            let (child, field) = (cursor.node(), cursor.field_name());
            let is_name = child.kind() == "identifier";
            let is_list_of_names =
                ["parameters", "lambda_parameters", "pattern_list", "as_pattern_target"].contains(&node.kind());
            let is_bound = match field {
                Some("left") => ["assignment", "for_statement", "for_in_clause"].contains(&node.kind()),
                Some("name") => node.kind().ends_with("_definition"),
                _ => is_list_of_names,
            };
            let is_label = field == Some("attribute") || node.kind() == "keyword_argument" && field == Some("name");
            if is_name && (is_bound || is_label) {
                self.tree.token(self.text(child), child.start_byte(), true);
                if is_bound {
                    self.tree.bind(self.text(child), child.start_byte());
                }
            } else {
                self.node(child);
            }
            has_next = cursor.goto_next_sibling();
        }
        self.tree.token((), node.end_byte().saturating_sub(1).max(node.start_byte()), true);
    }

    fn node(&mut self, node: Node) {
        let (at, field) = (node.start_byte(), |name| node.child_by_field_name(name));
        match (node.kind(), parts(node).as_slice()) {
            _ if node.is_extra() => {}
            ("," | ":" | "->" | "(" | ")", _) if node.parent().is_none_or(|parent| parent.kind() != "slice") => {}
            ("type", _) if !self.acts_on_annotation(node) => {}
            ("parenthesized_expression", &[inner]) => self.node(inner),
            ("typed_parameter" | "typed_default_parameter" | "default_parameter", inner) => {
                self.tree.bind(self.text(inner[0]).trim_start_matches('*'), at);
                self.tree.token(self.text(inner[0]), at, true);
                inner[1..].iter().for_each(|&part| self.node(part));
            }
            ("block", _) => self.piece(Kind::Block, node, Effect::Any, |reader| reader.statements(node)),
            ("conditional_expression", &[yes, test, no]) => {
                self.arm(yes);
                self.node(test);
                self.arm(no);
            }
            ("boolean_operator", &[left, right]) => {
                let operator = field("operator").map_or("", |operator| operator.kind());
                self.tree.token(operator, at, true);
                self.node(left);
                if operator == "and" {
                    return self.arm(right);
                }
                self.tree.enter_fallback();
                self.node(right);
                self.tree.leave_fallback();
            }
            ("lambda", &[ref parameters @ .., body]) => self.piece(Kind::Function, node, Effect::Any, |reader| {
                parameters.iter().for_each(|&list| reader.node(list));
                reader.arm(body);
            }),
            ("string", inner) => self.string(inner),
            ("concatenated_string", inner) => inner.iter().for_each(|&part| self.node(part)),
            (kind, _) if node.child_count() == 0 => {
                self.tree.token(self.text(node), at, true);
                if kind == "identifier" {
                    self.tree.word(self.text(node), at);
                    if self.is_reading {
                        self.tree.read(self.text(node), at);
                    }
                }
            }
            _ => self.children(node),
        }
    }

    /// Whether a framework may act on this annotation: it is of a field of a class, or in a decorated function's head.
    fn acts_on_annotation(&self, annotation: Node) -> bool {
        let owners = ["function_definition", "class_definition"];
        let owner = std::iter::successors(annotation.parent(), Node::parent).find(|node| owners.contains(&node.kind()));
        let is_decorated = |owner: Node| owner.parent().is_some_and(|outer| outer.kind() == "decorated_definition");
        let is_typed_by_framework = pattern!(r"\b(fastapi|ninja|litestar|pydantic)\b").is_match(self.code);
        owner.is_some_and(|owner| owner.kind() == "class_definition" || is_decorated(owner) && is_typed_by_framework)
    }

    fn string(&mut self, inner: &[Node]) {
        let prefix = inner.first().map_or("", |&start| self.text(start)).to_lowercase();
        for &part in inner {
            match part.kind() {
                "string_content" => {
                    let raw = self.text(part);
                    let value = if prefix.contains('r') { raw.to_owned() } else { super::plain::unescape(raw) };
                    self.tree.token((&value, prefix.contains('b')), part.start_byte(), !is_prose(&value));
                    self.tree.literal(&value, part.start_byte());
                }
                // Before Python 3.12, what stands in an f-string has no position to put a probe at.
                "interpolation" => {
                    let reads = pattern!(r"[\w.]+").find_iter(self.text(part));
                    for name in reads.filter(|_| self.is_reading).filter_map(|path| path.as_str().split('.').next()) {
                        self.tree.read(name, part.start_byte());
                    }
                    super::plain::tokens(self.tree, self.text(part), part.start_byte());
                }
                "string_end" => self.tree.token("\"", part.start_byte(), false),
                _ => {}
            }
        }
    }
}
