//! Makes a script return what its author meant: its default export, its last expression, or the function that it
//! only declares. The engine calls a returned function.

use std::collections::HashMap;

use tree_sitter::Node;

use super::{
    edits::{Edits, children, descendants},
    parse,
    types::is_type_declaration,
};

const DEFAULT_EXPORT: &str = "$default";

pub fn rewrite(program: Node<'_>, is_tool: bool, edits: &mut Edits<'_>) {
    let (mut statements, mut default) = (Vec::new(), None);
    for statement in children(program).into_iter().filter(|it| !is_type_declaration(*it)) {
        match statement.kind() {
            "hash_bang_line" => edits.blank(statement),
            "empty_statement" => {}
            // It fails on its own line, with the advice that `require` gets.
            "import_statement" => edits.replace(statement.byte_range(), "require();"),
            "export_statement" => {
                default = unexport(statement, edits).or(default);
                statements.extend(statement.child_by_field_name("declaration"));
            }
            _ => match assigned_export(statement, edits) {
                Some(value) => default = Some(export_default(statement, value, edits)),
                None => statements.push(statement),
            },
        }
    }
    if let Some(function) = default.or_else(|| only_declared(&statements, edits)) {
        edits.append(&format!(";return {function};"));
    } else {
        return_last(statements.last().copied(), is_tool, edits);
    }
}

/// Returns the expression by which a default export is then found.
fn unexport(export: Node<'_>, edits: &mut Edits<'_>) -> Option<String> {
    if let Some(value) = export.child_by_field_name("value") {
        return Some(export_default(export, value, edits));
    }
    let name =
        |node: Node<'_>, edits: &Edits<'_>| Some(edits.text(node.child_by_field_name("name")?).to_owned());
    let Some(declaration) = export.child_by_field_name("declaration") else {
        edits.replace(export.byte_range(), ";");
        let is_default =
            |it: &Node<'_>| it.child_by_field_name("alias").is_some_and(|it| edits.text(it) == "default");
        return name(descendants(export).find(is_default)?, edits);
    };
    edits.replace(export.start_byte()..declaration.start_byte(), ";");
    name(declaration, edits).filter(|_| children(export).iter().any(|word| word.kind() == "default"))
}

/// The value in `module.exports = VALUE`, or in `exports.handler = VALUE` and the like.
fn assigned_export<'t>(statement: Node<'t>, edits: &Edits<'_>) -> Option<Node<'t>> {
    let assignment = statement.named_child(0).filter(|it| it.kind() == "assignment_expression")?;
    let target = edits.text(assignment.child_by_field_name("left")?);
    let is_export = matches!(
        target.trim_start_matches("module."),
        "exports" | "exports.default" | "exports.handler" | "exports.main" | "exports.run"
    );
    assignment.child_by_field_name("right").filter(|_| is_export && target != "exports")
}

/// Of an object, as in `export default { async run() {} }`, a function that is its only one is meant, or `main` or
/// `run`.
fn export_default(statement: Node<'_>, value: Node<'_>, edits: &mut Edits<'_>) -> String {
    edits.replace(statement.start_byte()..value.start_byte(), format!(";var {DEFAULT_EXPORT} = "));
    if value.kind() != "object" {
        return DEFAULT_EXPORT.to_owned();
    }
    format!("({})({DEFAULT_EXPORT})", include_str!("exported.js").trim_end().trim_end_matches(';'))
}

/// The function to run, in a script that is nothing but declarations. Once the script calls anything, it must be one
/// that no other statement names, or it might run twice. Once the script awaits or logs, it must also be `main`
/// or `run`.
fn only_declared(statements: &[Node<'_>], edits: &Edits<'_>) -> Option<String> {
    let statements = Vec::from_iter(statements.iter().copied().filter(|it| !is_type_declaration(*it)));
    let (mut functions, mut values) = (Vec::new(), Vec::new());
    for statement in &statements {
        match statement.kind() {
            "function_declaration" => functions.push(*statement),
            "lexical_declaration" | "variable_declaration" => {
                for declarator in children(*statement) {
                    match declarator.child_by_field_name("value") {
                        Some(value) if is_function(value) => functions.push(declarator),
                        value => values.extend(value),
                    }
                }
            }
            "class_declaration" | "abstract_class_declaration" | "enum_declaration" => {}
            "expression_statement" if edits.text(*statement).starts_with("console.") => {
                values.push(*statement)
            }
            "expression_statement" if edits.text(*statement).get(1..11) == Some("use strict") => {}
            _ => return None,
        }
    }
    let has = |kind: &str| values.iter().flat_map(|it| descendants(*it)).any(|it| it.kind() == kind);
    let logs = values.iter().any(|it| it.kind() == "expression_statement");
    let (calls, acts) = (has("call_expression"), has("await_expression") || logs);

    let mut places = HashMap::<_, Vec<_>>::new();
    for node in statements.iter().flat_map(|it| descendants(*it)) {
        if matches!(node.kind(), "identifier" | "shorthand_property_identifier") {
            places.entry(edits.text(node)).or_default().push(node.start_byte());
        }
    }
    let ranked = functions.into_iter().filter_map(|function| {
        let name = edits.text(function.child_by_field_name("name")?);
        let is_main = matches!(name, "main" | "run");
        let is_unused = places.get(name)?.iter().all(|at| function.byte_range().contains(at));
        ((is_unused || !calls) && (is_main || !acts)).then_some(((is_main, is_unused), name))
    });
    ranked.max_by_key(|(rank, _)| *rank).map(|(_, name)| name.to_owned())
}

fn is_function(value: Node<'_>) -> bool {
    matches!(value.kind(), "arrow_function" | "function_expression")
}

/// As in a console, the value of `try` or `if` is that of the last expression in the block that ran.
fn return_last(last: Option<Node<'_>>, is_tool: bool, edits: &mut Edits<'_>) {
    if let Some(block) = last.filter(|it| !is_tool && is_object(*it, edits)) {
        return edits.insert(block.start_byte(), ";return ");
    }
    let mut pending = Vec::from_iter(last);
    while let Some(statement) = pending.pop() {
        let mut parts = children(statement).into_iter().filter(Node::is_named);
        match statement.kind() {
            // A timer's id is no answer.
            "expression_statement" if edits.text(statement).starts_with("setTimeout(") => {}
            "expression_statement" if !(is_tool && may_be_private(statement, edits)) => {
                edits.insert(statement.start_byte(), ";return ");
                parts.next().inspect(|last| keep_outcome(*last, edits));
            }
            _ if is_tool => {}
            "statement_block" => pending.extend(parts.next_back()),
            "try_statement" | "catch_clause" | "if_statement" | "else_clause" => {
                pending.extend(parts.filter(|it| {
                    matches!(it.kind(), "statement_block" | "catch_clause" | "else_clause" | "if_statement")
                }));
            }
            _ => {}
        }
    }
}

/// `void main()` would lose the value, and `main().catch(console.error)` would turn a failure into none.
fn keep_outcome(last: Node<'_>, edits: &mut Edits<'_>) {
    if let Some(word) = last.child(0).filter(|it| it.kind() == "void") {
        edits.blank(word);
    }
    if let Some(start) = edits.text(last).strip_suffix(".catch(console.error)")
        && (matches!(start.trim_end(), "main()" | "run()") || start.starts_with("(async"))
    {
        edits.replace(last.start_byte() + start.len()..last.end_byte(), " ");
    }
}

/// `{ open, closed: 2 }`, which the grammar takes for a block.
fn is_object(statement: Node<'_>, edits: &Edits<'_>) -> bool {
    statement.kind() == "statement_block"
        && statement.named_child_count() > 0
        && parse(&format!("({})", edits.text(statement))).is_some_and(|it| !it.root_node().has_error())
}

/// A tool's script may use tools that its caller lacks, so it gives away no result that it does not `return`. Its
/// last expression counts only if that is a function, or a call of one of its own.
fn may_be_private<'t>(statement: Node<'t>, edits: &Edits<'_>) -> bool {
    let inner = |node: &Node<'t>| match node.kind() {
        "expression_statement" | "await_expression" | "parenthesized_expression" => node.named_child(0),
        _ => {
            let callee = node.child_by_field_name("function")?;
            let method = edits.text(callee.child_by_field_name("property")?);
            callee.child_by_field_name("object").filter(|_| matches!(method, "catch" | "finally"))
        }
    };
    let expression = std::iter::successors(Some(statement), inner).last().unwrap_or(statement);
    let is_own = |callee: Node<'_>| {
        matches!(callee.kind(), "identifier" | "parenthesized_expression") && edits.text(callee) != "paginate"
    };
    !is_function(expression) && !expression.child_by_field_name("function").is_some_and(is_own)
}
