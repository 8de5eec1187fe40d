//! The places of a compiled script where a call can go without changing what the script does.

use std::collections::{BTreeMap, BTreeSet};

use oxc_allocator::{Allocator, Vec as List};
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};
use oxc_syntax::scope::ScopeFlags;

use super::anchors::Candidates;
use super::{PROBE_FUNCTION, Script, paths};
use crate::impact::units::lines::Lines;
use crate::impact::units::parse::source_type;
use crate::impact::units::pieces::Kind;
use crate::impact::units::{Probe, ProbeId, SyntaxError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// The start of a function or a block, at this offset.
    Entry(u32),
    Statement,
    /// A statement that is the body of another, without braces.
    Body,
    Expression,
}

/// Code that runs apart from the code around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    start: u32,
    end: u32,
    form: Form,
}

/// Collects the sites around each of some offsets, outermost first.
struct Sites(BTreeMap<usize, Vec<Site>>);

/// The script with its probes, and their ids.
pub(super) fn insert(
    script: Script,
    candidates: &[Candidates],
    prelude: &str,
) -> Result<(String, BTreeSet<ProbeId>), SyntaxError> {
    let arena = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..Default::default() };
    let parse = |source: SourceType| Parser::new(&arena, script.text, source).with_options(options).parse();
    let named = source_type(paths::name(script.address));
    let parsed =
        Some(parse(named)).filter(|parsed| parsed.errors.is_empty()).unwrap_or_else(|| parse(SourceType::cjs()));
    if let Some(error) = parsed.errors.first() {
        let at = error.labels.iter().flatten().next().map_or(0, |label| label.offset());
        return Err(SyntaxError { line: Lines::of(script.text).number(at), cause: error.message.to_string() });
    }
    let program = parsed.program;

    let offsets = candidates.iter().flat_map(|one| one.choices.iter().flatten().chain(&one.outer));
    let mut sites = Sites(offsets.map(|&at| (at, Vec::new())).collect());
    sites.visit_statements(&program.body);
    let start = program.body.first().map_or(program.span.end, |first| first.span().start);
    let on_load = Site { start: 0, end: 0, form: Form::Entry(start) };
    let mut probes = BTreeMap::<Site, BTreeSet<ProbeId>>::new();
    for Candidates { id, probe, choices, outer } in candidates {
        let outer = outer.and_then(|at| sites.0[&at].last().copied());
        let site = |&at: &usize| sites.fitting(at, probe).filter(|&site| Some(site) != outer);
        let fitting = |offsets: &Vec<usize>| offsets.iter().filter_map(site).collect::<Vec<_>>();
        let chosen = choices.iter().map(fitting).find(|sites| !sites.is_empty());
        // A bundler may have put a constant in place of its readers.
        for site in chosen.unwrap_or_else(|| probe.runs_on_load.then_some(on_load).into_iter().collect()) {
            probes.entry(site).or_default().insert(*id);
        }
    }
    // A loader may yet check the types, and `Reflect` gives `any`.
    let function = match named.is_typescript() {
        true => format!("Reflect.get(globalThis,`{PROBE_FUNCTION}`)"),
        false => format!("globalThis.{PROBE_FUNCTION}"),
    };
    // By offset. There, what ends comes before what begins, and an outer site is around an inner one.
    let mut insertions = vec![((start, 1, i64::MIN), prelude.to_owned())];
    for (site, ids) in &probes {
        let calls = ids.iter().map(|id| format!("{function}?.({})", id.0)).collect::<Vec<_>>().join(",");
        let (at, opening, closing) = match site.form {
            Form::Entry(at) => (at, format!(";{calls};"), ""),
            Form::Statement => (site.start, format!("{calls};"), ""),
            Form::Body => (site.start, format!("{{{calls};"), "}"),
            Form::Expression => (site.start, format!("({calls},"), ")"),
        };
        insertions.push(((at, 1, -i64::from(site.end)), opening));
        insertions.push(((site.end, 0, -i64::from(site.start)), closing.to_owned()));
    }
    insertions.sort();
    let (mut text, mut copied) = (String::new(), 0);
    for ((at, ..), inserted) in &insertions {
        text.extend([&script.text[copied..*at as usize], inserted]);
        copied = *at as usize;
    }
    Ok((text + &script.text[copied..], probes.into_values().flatten().collect()))
}

impl Sites {
    fn fitting(&self, at: usize, probe: &Probe) -> Option<Site> {
        let around = self.0.get(&at)?;
        let is_entry = |site: &Site| matches!(site.form, Form::Entry(_));
        match probe.kind {
            Kind::Block => around.last().copied().filter(is_entry),
            // A compiler lifts what is static in markup to the top of the module.
            _ if probe.is_in_markup && around.len() < 2 => None,
            // A value that is a function starts where the function does.
            _ => around.iter().rev().copied().find(|site| !is_entry(site) || site.start as usize != at),
        }
    }

    /// Notes a site, and says whether any of the offsets is in it.
    fn site(&mut self, span: Span, form: Form) -> bool {
        let within = self.0.range_mut(span.start as usize..span.end as usize);
        within.map(|(_, around)| around.push(Site { start: span.start, end: span.end, form })).count() > 0
    }

    fn expression(&mut self, value: &Expression) {
        // A function takes its name from where it is assigned.
        if value.is_anonymous_function_definition() || self.site(value.span(), Form::Expression) {
            self.visit_expression(value);
        }
    }

    fn entry(&mut self, span: Span, body: Span, statements: &[Statement]) -> bool {
        self.site(span, Form::Entry(statements.first().map_or(body.end - 1, |first| first.span().start)))
    }
}

impl<'a> Visit<'a> for Sites {
    fn visit_statements(&mut self, statements: &List<'a, Statement<'a>>) {
        for statement in statements.iter().filter(|statement| !matches!(statement, Statement::ImportDeclaration(_))) {
            if self.site(statement.span(), Form::Statement) {
                walk::walk_statement(self, statement);
            }
        }
    }

    fn visit_statement(&mut self, body: &Statement<'a>) {
        if self.site(body.span(), Form::Body) {
            walk::walk_statement(self, body);
        }
    }

    /// `continue` needs its label right on the loop.
    fn visit_labeled_statement(&mut self, it: &LabeledStatement<'a>) {
        walk::walk_statement(self, &it.body);
    }

    fn visit_block_statement(&mut self, block: &BlockStatement<'a>) {
        self.entry(block.span, block.span, &block.body);
        self.visit_statements(&block.body);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        if function.body.as_ref().is_some_and(|body| self.entry(function.span, body.span, &body.statements)) {
            walk::walk_function(self, function, flags);
        }
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        let Some(value) = arrow.get_expression() else {
            self.entry(arrow.span, arrow.body.span, &arrow.body.statements);
            return walk::walk_arrow_function_expression(self, arrow);
        };
        self.visit_formal_parameters(&arrow.params);
        self.site(value.span(), Form::Expression);
        self.visit_expression(value);
    }

    fn visit_conditional_expression(&mut self, it: &ConditionalExpression<'a>) {
        self.visit_expression(&it.test);
        for arm in [&it.consequent, &it.alternate] {
            self.site(arm.span(), Form::Expression);
            self.visit_expression(arm);
        }
    }

    fn visit_logical_expression(&mut self, it: &LogicalExpression<'a>) {
        self.visit_expression(&it.left);
        self.site(it.right.span(), Form::Expression);
        self.visit_expression(&it.right);
    }

    /// A minifier joins statements with commas, and declarations too.
    fn visit_sequence_expression(&mut self, it: &SequenceExpression<'a>) {
        it.expressions.iter().take(1).for_each(|first| self.visit_expression(first));
        it.expressions.iter().skip(1).for_each(|later| self.expression(later));
    }

    fn visit_variable_declarators(&mut self, list: &List<'a, VariableDeclarator<'a>>) {
        for (index, one) in list.iter().enumerate() {
            self.visit_binding_pattern(&one.id);
            match &one.init {
                Some(value) if index > 0 => self.expression(value),
                Some(value) => self.visit_expression(value),
                None => {}
            }
        }
    }

    fn visit_assignment_pattern(&mut self, it: &AssignmentPattern<'a>) {
        self.visit_binding_pattern(&it.left);
        self.expression(&it.right);
    }

    fn visit_property_definition(&mut self, it: &PropertyDefinition<'a>) {
        it.value.iter().for_each(|value| self.expression(value));
    }
}
