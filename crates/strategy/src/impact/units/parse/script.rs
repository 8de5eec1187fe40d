//! JavaScript, TypeScript and JSX.

use std::ops::Range;

use oxc_allocator::{Allocator, Vec as List};
use oxc_ast::ast::*;
use oxc_ast::{AstKind, AstType};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};
use oxc_syntax::scope::ScopeFlags;

use super::{Fault, extension, is_log, is_prose, is_throw};
use crate::impact::units::pieces::{Effect, Import, Kind, Tree};
use crate::pattern;

pub(in crate::impact::units) fn source_type(file: &str) -> SourceType {
    match extension(file) {
        "ts" | "mts" | "cts" => SourceType::ts().with_typescript_definition(file.contains(".d.")),
        "tsx" => SourceType::tsx(),
        _ => SourceType::jsx(),
    }
}

fn parser<'a>(arena: &'a Allocator, code: &'a str, source: SourceType) -> Parser<'a> {
    let options = ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    Parser::new(arena, code, source).with_options(options)
}

/// Adds the statements of `code`, which starts at `base` in its file.
pub(super) fn program(tree: &mut Tree, code: &str, base: usize, source: SourceType) -> Result<(), Fault> {
    let arena = Allocator::default();
    let parsed = parser(&arena, code, source).parse();
    // An old script may use as names what a module reserves.
    let as_script = || parser(&arena, code, source.with_script(true)).parse();
    let Some(error) = parsed.errors.first() else {
        Reader::new(tree, code, base).visit_program(&parsed.program);
        return Ok(());
    };
    let parsed = as_script();
    if !parsed.errors.is_empty() {
        let at = error.labels.iter().flatten().next().map_or(0, |label| label.offset());
        return Err(Fault { at: base + at, cause: error.message.to_string() });
    }
    Reader::new(tree, code, base).visit_program(&parsed.program);
    Ok(())
}

/// The name of each function at the top of the module `code`, with the bytes from its parameters to its end.
pub(in crate::impact) fn top_level_functions(file: &str, code: &str) -> Option<Vec<(String, Range<usize>)>> {
    let arena = Allocator::default();
    let parsed = Some(parser(&arena, code, source_type(file)).parse()).filter(|it| it.errors.is_empty())?;
    let found = |name: &str, from: Span, to: Span| (name.to_owned(), from.start as usize..to.end as usize);
    let declared = |it: &Function| Some(found(&it.id.as_ref()?.name, it.params.span, it.span));
    let assigned = |it: &VariableDeclarator| match (it.id.get_identifier_name()?, it.init.as_ref()?) {
        (name, Expression::ArrowFunctionExpression(arrow)) => Some(found(&name, arrow.params.span, arrow.span)),
        _ => None,
    };
    let mut functions = Vec::new();
    for statement in &parsed.program.body {
        let declaration = match statement {
            Statement::ExportNamedDeclaration(export) => export.declaration.as_ref(),
            Statement::ExportDefaultDeclaration(export) => {
                if let ExportDefaultDeclarationKind::FunctionDeclaration(function) = &export.declaration {
                    functions.extend(declared(function));
                }
                None
            }
            other => other.as_declaration(),
        };
        match declaration {
            Some(Declaration::FunctionDeclaration(function)) => functions.extend(declared(function)),
            Some(Declaration::VariableDeclaration(all)) => functions.extend(all.declarations.iter().flat_map(assigned)),
            _ => {}
        }
    }
    Some(functions)
}

/// Adds `code` to the current piece if it is one expression, and says whether it is.
pub(super) fn expression(tree: &mut Tree, code: &str, base: usize) -> bool {
    let (arena, code) = (Allocator::default(), code.trim_end());
    let parsed = parser(&arena, code, SourceType::tsx()).parse_expression();
    let is_whole =
        |found: &Expression| code[found.span().end as usize..].chars().all(|c| c == ')' || c.is_whitespace());
    parsed.ok().filter(is_whole).map(|found| Reader::new(tree, code, base).visit_expression(&found)).is_some()
}

struct Reader<'t> {
    tree: &'t mut Tree,
    code: &'t str,
    base: usize,
    /// The nodes around the current one.
    path: Vec<AstType>,
    styling: Option<Styling>,
}

/// A value that decides only how something looks.
#[derive(Clone, Copy, PartialEq)]
enum Styling {
    /// That of `className`, or an argument of a helper that joins classes.
    Classes,
    Style,
}

/// Whether a node only wraps another, so that it makes no difference.
fn is_wrapper(node: AstType) -> bool {
    use AstType::*;
    matches!(
        node,
        Program
            | Hashbang
            | BlockStatement
            | FunctionBody
            | ExportNamedDeclaration
            | ExportDefaultDeclaration
            | JSXExpressionContainer
            | TSAsExpression
            | TSSatisfiesExpression
            | TSNonNullExpression
            | TSTypeAssertion
            | TSInstantiationExpression
    )
}

fn is_markup(node: AstType) -> bool {
    use AstType::*;
    matches!(
        node,
        JSXElement
            | JSXFragment
            | JSXOpeningElement
            | JSXOpeningFragment
            | JSXClosingFragment
            | JSXAttribute
            | JSXIdentifier
    )
}

fn is_nothing(value: &Expression) -> bool {
    match value.get_inner_expression() {
        Expression::StringLiteral(string) => string.value.is_empty(),
        Expression::ArrayExpression(array) => array.elements.is_empty(),
        Expression::ObjectExpression(object) => object.properties.is_empty(),
        Expression::JSXFragment(fragment) => fragment.children.is_empty(),
        other => other.is_null() || other.is_undefined() || other.is_void_0(),
    }
}

fn is_code(value: &Expression) -> bool {
    let value = value.get_inner_expression();
    value.is_function() || value.is_require_call() || matches!(value, Expression::ClassExpression(_))
}

impl<'t> Reader<'t> {
    fn new(tree: &'t mut Tree, code: &'t str, base: usize) -> Self {
        Self { tree, code, base, path: Vec::new(), styling: None }
    }

    fn at(&self, span: Span) -> usize {
        self.base + span.start as usize
    }

    fn range(&self, span: Span) -> Range<usize> {
        self.at(span)..self.base + span.end as usize
    }

    fn piece(&mut self, kind: Kind, span: Span, effect: Effect, read: impl FnOnce(&mut Self)) {
        self.tree.open(kind, self.range(span), effect);
        read(self);
        self.tree.close();
    }

    fn effect_of_call(&self, value: &Expression) -> Effect {
        let Expression::CallExpression(call) = value else { return Effect::Any };
        match call.callee.span().source_text(self.code) {
            // In a page, `print()` prints it.
            callee if callee != "print" && is_log(callee) => Effect::Log,
            callee if is_throw(callee) => Effect::Exit,
            _ => Effect::Any,
        }
    }

    fn effect(&self, statement: &Statement) -> Effect {
        match statement {
            Statement::ExpressionStatement(it) => self.effect_of_call(&it.expression),
            Statement::ReturnStatement(it) => match &it.argument {
                Some(value) if !is_nothing(value) => self.effect_of_call(value),
                _ => Effect::Exit,
            },
            Statement::ThrowStatement(_) | Statement::BreakStatement(_) | Statement::ContinueStatement(_) => {
                Effect::Exit
            }
            Statement::DebuggerStatement(_) => Effect::Log,
            Statement::IfStatement(_) | Statement::TryStatement(_) => Effect::Choice,
            _ => Effect::Any,
        }
    }

    fn arm(&mut self, value: &Expression) {
        let effect = if is_nothing(value) { Effect::Exit } else { self.effect_of_call(value) };
        self.piece(Kind::Arm, value.span(), effect, |reader| reader.visit_expression(value));
    }

    /// A value that may not be evaluated. A function is a piece already.
    fn choice(&mut self, value: &Expression) {
        if value.is_function() { self.visit_expression(value) } else { self.arm(value) }
    }

    fn default(&mut self, value: &Expression) {
        match value.is_literal() || is_nothing(value) {
            true => self.piece(Kind::ConstantDefault, value.span(), Effect::Any, |it| it.visit_expression(value)),
            false => self.choice(value),
        }
    }

    fn string(&mut self, value: &str, span: Span) {
        use AstType::*;
        let parent = self.path.last().copied();
        let is_text = match parent {
            Some(JSXAttribute | TaggedTemplateExpression) => true,
            Some(ComputedMemberExpression | SwitchCase | ImportExpression) => false,
            _ => self.styling.is_some() || is_prose(value),
        };
        let at = self.at(span);
        // In a template literal or a sum, the words at the ends run on into their neighbours.
        let is_quoted = span.size() as usize == value.len() + 2;
        let is_whole =
            is_quoted && matches!(parent, Some(JSXAttribute | CallExpression | ArrayExpression | ObjectProperty));
        if is_whole && self.styling == Some(Styling::Classes) {
            self.tree.class_list(value, at);
        } else {
            self.tree.token(value, at, !is_text);
            self.tree.literal(value, at);
        }
        self.tree.word(pattern!(r"^[\w ./#-]{0,20}").find(value).map_or("", |start| start.as_str()), at);
    }

    fn import(&mut self, import: &ImportDeclaration) {
        use ImportDeclarationSpecifier::*;
        let module = import.source.value.to_string();
        let Some(specifiers) = &import.specifiers else { return self.tree.links.push(format!("import {module}")) };
        for specifier in specifiers.iter().filter(|_| import.import_kind.is_value()) {
            let name = match specifier {
                ImportSpecifier(it) if it.import_kind.is_type() => continue,
                ImportSpecifier(it) => it.imported.name().to_string(),
                ImportDefaultSpecifier(_) => "default".to_owned(),
                ImportNamespaceSpecifier(_) => "*".to_owned(),
            };
            self.tree.imports.insert(specifier.local().name.to_string(), Import { module: module.clone(), name });
        }
    }

    fn declaration(&mut self, declaration: &Declaration, span: Span) {
        match declaration {
            _ if declaration.declare() => {}
            Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => {}
            Declaration::FunctionDeclaration(function) => self.visit_function(function, ScopeFlags::Function),
            _ => self.piece(Kind::Statement, span, Effect::Any, |reader| {
                reader.tree.current().binds_code |= match declaration {
                    Declaration::VariableDeclaration(it) => {
                        it.declarations.iter().all(|one| one.init.as_ref().is_some_and(is_code))
                    }
                    other => matches!(other, Declaration::ClassDeclaration(_)),
                };
                reader.visit_declaration(declaration);
            }),
        }
    }

    fn export(&mut self, export: &ExportNamedDeclaration) {
        let from = export.source.as_ref().map_or("", |source| source.value.as_str());
        for one in export.specifiers.iter().filter(|one| one.export_kind.is_value()) {
            self.tree.links.push(format!("export {} as {} from {from}", one.local, one.exported));
        }
        let Some(declaration) = &export.declaration else { return };
        let first = self.tree.pieces.len();
        self.declaration(declaration, declaration.span());
        let name = self.tree.pieces.get(first).and_then(|piece| piece.binds.first());
        self.tree.links.extend(name.map(|name| format!("export {0} as {0} from ", name.text)));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::EmptyStatement(_) => {}
            Statement::BlockStatement(block) => block.body.iter().for_each(|inner| self.statement(inner)),
            Statement::ImportDeclaration(import) => self.import(import),
            Statement::ExportNamedDeclaration(export) if export.export_kind.is_type() => {}
            Statement::ExportNamedDeclaration(export) => self.export(export),
            Statement::ExportAllDeclaration(all) => {
                self.tree.links.push(format!(
                    "export {:?} from {}",
                    all.exported.as_ref().map(|as_| as_.name()),
                    all.source.value
                ));
            }
            Statement::ExportDefaultDeclaration(export) => {
                self.tree.links.push("export default".to_owned());
                match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                        self.tree.links.push(format!("default is {:?}", function.name()));
                        self.visit_function(function, ScopeFlags::Function);
                    }
                    ExportDefaultDeclarationKind::TSInterfaceDeclaration(_) => drop(self.tree.links.pop()),
                    value => self.piece(Kind::Statement, value.span(), Effect::Any, |reader| {
                        reader.visit_export_default_declaration_kind(value);
                    }),
                }
            }
            _ => match statement.as_declaration() {
                Some(declaration) => self.declaration(declaration, statement.span()),
                None => self.piece(Kind::Statement, statement.span(), self.effect(statement), |reader| {
                    walk::walk_statement(reader, statement);
                }),
            },
        }
    }

    fn block(&mut self, span: Span, statements: &[Statement]) {
        self.piece(Kind::Block, span, Effect::Any, |reader| statements.iter().for_each(|one| reader.statement(one)));
    }

    /// Ends a run of JSX text.
    fn jsx_text(&mut self, run: &mut Option<(String, usize)>) {
        if let Some((text, at)) = run.take().filter(|(text, _)| !text.is_empty()) {
            let shown = self.tree.literal(&text, at);
            self.tree.token((shown, text.starts_with(' '), text.ends_with(' ')), at, false);
        }
    }
}

impl<'a> Visit<'a> for Reader<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        if is_wrapper(node.ty()) {
            return;
        }
        let at = self.at(node.span());
        let is_assigned = matches!(self.path.last(), Some(AstType::AssignmentExpression))
            && pattern!(r"^\s*=[^=]").is_match(&self.code[node.span().end as usize..]);
        let number;
        let (detail, flags) = match node {
            AstKind::IdentifierReference(it) => {
                self.tree.word(&it.name, at);
                if !is_assigned {
                    self.tree.read(&it.name, at);
                }
                (it.name.as_str(), [false; 2])
            }
            AstKind::BindingIdentifier(it) => {
                self.tree.bind(&it.name, at);
                (it.name.as_str(), [false; 2])
            }
            AstKind::IdentifierName(IdentifierName { name, .. })
            | AstKind::JSXIdentifier(JSXIdentifier { name, .. }) => {
                self.tree.word(name, at);
                (name.as_str(), [false; 2])
            }
            AstKind::NumericLiteral(it) => {
                number = it.value.to_string();
                self.tree.word(&number, at);
                (number.as_str(), [false; 2])
            }
            AstKind::BooleanLiteral(_)
            | AstKind::BigIntLiteral(_)
            | AstKind::RegExpLiteral(_)
            | AstKind::LabelIdentifier(_)
            | AstKind::PrivateIdentifier(_) => (node.span().source_text(self.code), [false; 2]),
            AstKind::BinaryExpression(it) => (it.operator.as_str(), [false; 2]),
            AstKind::UnaryExpression(it) => (it.operator.as_str(), [false; 2]),
            AstKind::AssignmentExpression(it) => (it.operator.as_str(), [false; 2]),
            AstKind::UpdateExpression(it) => (it.operator.as_str(), [it.prefix, false]),
            AstKind::VariableDeclaration(it) => (it.kind.as_str(), [false; 2]),
            AstKind::StaticMemberExpression(it) => ("", [it.optional, false]),
            AstKind::ComputedMemberExpression(it) => ("", [it.optional, false]),
            AstKind::PrivateFieldExpression(it) => ("", [it.optional, false]),
            AstKind::CallExpression(it) => ("", [it.optional, false]),
            AstKind::YieldExpression(it) => ("", [it.delegate, false]),
            AstKind::ForOfStatement(it) => ("", [it.r#await, false]),
            AstKind::ForStatement(it) => ("", [it.init.is_some(), it.test.is_some()]),
            AstKind::Function(it) => ("", [it.r#async, it.generator]),
            AstKind::ObjectProperty(it) => ("", [it.kind == PropertyKind::Get, it.kind == PropertyKind::Set]),
            AstKind::MethodDefinition(it) => ("", [it.r#static, it.kind.is_accessor()]),
            AstKind::PropertyDefinition(it) => ("", [it.r#static, false]),
            AstKind::FormalParameter(it) => ("", [it.has_modifier(), false]),
            _ => ("", [false; 2]),
        };
        let is_markup = is_markup(node.ty());
        self.tree.current().has_markup |= is_markup;
        self.tree.token((node.ty() as u8, detail, flags), at, !is_markup);
        self.path.push(node.ty());
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if !is_wrapper(node.ty()) {
            self.path.pop();
            // Nesting shows in where nodes end.
            self.tree.token((), self.range(node.span()).end.saturating_sub(1), !is_markup(node.ty()));
        }
    }

    fn visit_statements(&mut self, statements: &List<'a, Statement<'a>>) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    /// Reached only for the body of another statement, where braces make no difference.
    fn visit_statement(&mut self, body: &Statement<'a>) {
        self.block(body.span(), std::slice::from_ref(body));
    }

    fn visit_block_statement(&mut self, block: &BlockStatement<'a>) {
        self.block(block.span, &block.body);
    }

    fn visit_static_block(&mut self, block: &StaticBlock<'a>) {
        self.block(block.span, &block.body);
    }

    fn visit_ts_module_block(&mut self, block: &TSModuleBlock<'a>) {
        self.block(block.span, &block.body);
    }

    fn visit_function_body(&mut self, body: &FunctionBody<'a>) {
        self.visit_directives(&body.directives);
        self.block(body.span, &body.statements);
    }

    fn visit_directive(&mut self, directive: &Directive<'a>) {
        self.tree.token(directive.directive.as_str(), self.at(directive.span), true);
    }

    fn visit_switch_case(&mut self, case: &SwitchCase<'a>) {
        self.path.push(AstType::SwitchCase);
        case.test.iter().for_each(|test| self.visit_expression(test));
        self.path.pop();
        self.block(case.span, &case.consequent);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        if function.body.is_some() {
            let kind = if function.is_declaration() { Kind::Declaration } else { Kind::Function };
            self.piece(kind, function.span, Effect::Any, |reader| walk::walk_function(reader, function, flags));
        }
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        self.piece(Kind::Function, arrow.span, Effect::Any, |reader| {
            reader.tree.token(("=>", arrow.r#async), reader.at(arrow.span), true);
            reader.visit_formal_parameters(&arrow.params);
            match arrow.get_expression() {
                Some(value) => reader.arm(value),
                None => reader.visit_function_body(&arrow.body),
            }
        });
    }

    fn visit_conditional_expression(&mut self, it: &ConditionalExpression<'a>) {
        self.tree.token("?", self.at(it.span), true);
        self.visit_expression(&it.test);
        self.choice(&it.consequent);
        self.choice(&it.alternate);
    }

    fn visit_logical_expression(&mut self, it: &LogicalExpression<'a>) {
        self.tree.token(it.operator.as_str(), self.at(it.span), true);
        self.visit_expression(&it.left);
        if it.operator == LogicalOperator::And {
            return self.choice(&it.right);
        }
        self.tree.enter_fallback();
        self.visit_expression(&it.right);
        self.tree.leave_fallback();
    }

    fn visit_assignment_pattern(&mut self, it: &AssignmentPattern<'a>) {
        self.visit_binding_pattern(&it.left);
        self.default(&it.right);
    }

    fn visit_property_definition(&mut self, it: &PropertyDefinition<'a>) {
        self.visit_decorators(&it.decorators);
        self.visit_property_key(&it.key);
        self.tree.token(it.r#static, self.at(it.span), true);
        it.value.iter().for_each(|value| self.choice(value));
    }

    fn visit_property_key(&mut self, key: &PropertyKey<'a>) {
        let Some(name) = key.static_name() else { return walk::walk_property_key(self, key) };
        self.tree.token(&name, self.at(key.span()), true);
        // A key of a pattern may be compiled away with it.
        if self.path.last() == Some(&AstType::ObjectProperty) {
            self.tree.word(&name, self.at(key.span()));
        }
    }

    fn visit_string_literal(&mut self, it: &StringLiteral<'a>) {
        self.string(&it.value, it.span);
    }

    fn visit_template_literal(&mut self, it: &TemplateLiteral<'a>) {
        for (index, part) in it.quasis.iter().enumerate() {
            self.string(part.value.cooked.as_ref().unwrap_or(&part.value.raw), part.span);
            it.expressions.get(index).into_iter().for_each(|value| self.visit_expression(value));
        }
    }

    fn visit_jsx_attribute(&mut self, it: &JSXAttribute<'a>) {
        let styling = match it.name.get_identifier().name.as_str() {
            "className" | "class" => Some(Styling::Classes),
            "style" => Some(Styling::Style),
            _ => None,
        };
        let outer = std::mem::replace(&mut self.styling, styling);
        walk::walk_jsx_attribute(self, it);
        self.styling = outer;
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        let outer = self.styling;
        self.styling = match it.callee_name() {
            Some("cn" | "clsx" | "cva" | "cx" | "classNames" | "classnames" | "twMerge") => Some(Styling::Classes),
            // What another function makes of its words is unknown.
            _ => outer.map(|_| Styling::Style),
        };
        match &it.arguments[..] {
            // The last is React's fallback for a server, which an app that is rendered in the browser never calls.
            [subscribe, read, on_server] if it.callee_name() == Some("useSyncExternalStore") => {
                self.visit_expression(&it.callee);
                self.visit_argument(subscribe);
                self.visit_argument(read);
                self.tree.enter_fallback();
                self.visit_argument(on_server);
                self.tree.leave_fallback();
            }
            _ => walk::walk_call_expression(self, it),
        }
        self.styling = outer;
    }

    /// Text is joined as JSX renders it, so that wrapping it, or writing a space as `{" "}`, changes nothing.
    fn visit_jsx_children(&mut self, children: &List<'a, JSXChild<'a>>) {
        let mut run = None;
        for child in children {
            let text = match child {
                JSXChild::Text(text) => pattern!(r"^\s*\n\s*|\s*\n\s*$").replace_all(&text.value, ""),
                JSXChild::ExpressionContainer(inner) => match &inner.expression {
                    JSXExpression::StringLiteral(string) => string.value.as_str().into(),
                    JSXExpression::EmptyExpression(_) => continue,
                    _ => {
                        self.jsx_text(&mut run);
                        self.visit_jsx_expression(&inner.expression);
                        continue;
                    }
                },
                _ => {
                    self.jsx_text(&mut run);
                    self.visit_jsx_child(child);
                    continue;
                }
            };
            let raw = child.span().source_text(self.code);
            let at = self.at(child.span()) + raw.len() - raw.trim_start().len();
            run.get_or_insert_with(|| (String::new(), at)).0.push_str(&text);
        }
        self.jsx_text(&mut run);
    }

    fn visit_jsx_closing_element(&mut self, _: &JSXClosingElement<'a>) {}
    fn visit_ts_type(&mut self, _: &TSType<'a>) {}
    fn visit_ts_type_annotation(&mut self, _: &TSTypeAnnotation<'a>) {}
    fn visit_ts_this_parameter(&mut self, _: &TSThisParameter<'a>) {}
    fn visit_ts_class_implements(&mut self, _: &TSClassImplements<'a>) {}
    fn visit_ts_index_signature(&mut self, _: &TSIndexSignature<'a>) {}
    fn visit_ts_type_parameter_declaration(&mut self, _: &TSTypeParameterDeclaration<'a>) {}
    fn visit_ts_type_parameter_instantiation(&mut self, _: &TSTypeParameterInstantiation<'a>) {}
}
