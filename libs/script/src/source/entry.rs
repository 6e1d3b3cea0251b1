//! Makes a script return what its author meant: its default export, its last expression, or the function that it
//! only declares. The engine calls a returned function.

use tree_sitter::Node;

use super::{
    edits::{Edits, children},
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
            "expression_statement" if edits.text(statement).starts_with("module.exports =") => {
                let start = statement.start_byte();
                edits.replace(start..start + "module.exports".len(), format!("const {DEFAULT_EXPORT}"));
                default = Some(DEFAULT_EXPORT);
            }
            _ => statements.push(statement),
        }
    }
    if let Some(name) = default.or_else(|| only_declared(&statements, edits)) {
        edits.append(&format!(";return {name};"));
    } else if let Some(last) = statements.last().filter(|it| it.kind() == "expression_statement")
        && !(is_tool && may_be_private(*last))
    {
        edits.insert(last.start_byte(), ";return ");
    }
}

/// Returns the name under which a default export is then found.
fn unexport<'a>(export: Node<'_>, edits: &mut Edits<'a>) -> Option<&'a str> {
    let is_default = children(export).iter().any(|word| word.kind() == "default");
    if let Some(value) = export.child_by_field_name("value") {
        edits.replace(export.start_byte()..value.start_byte(), format!("const {DEFAULT_EXPORT} = "));
        return Some(DEFAULT_EXPORT);
    }
    let Some(declaration) = export.child_by_field_name("declaration") else {
        edits.replace(export.byte_range(), ";");
        return None;
    };
    edits.replace(export.start_byte()..declaration.start_byte(), ";");
    declaration.child_by_field_name("name").filter(|_| is_default).map(|name| edits.text(name))
}

/// The function to run, in a script that is nothing but declarations and awaits nothing.
fn only_declared<'a>(statements: &[Node<'_>], edits: &Edits<'a>) -> Option<&'a str> {
    let mut functions = Vec::new();
    for statement in statements.iter().filter(|it| !is_type_declaration(**it)) {
        match statement.kind() {
            "function_declaration" => functions.extend(statement.child_by_field_name("name")),
            "lexical_declaration" | "variable_declaration" => {
                for declarator in children(*statement) {
                    match declarator.child_by_field_name("value").map(|value| value.kind()) {
                        Some("arrow_function" | "function_expression") => {
                            functions.extend(declarator.child_by_field_name("name"));
                        }
                        Some("await_expression" | "call_expression") => return None,
                        _ => {}
                    }
                }
            }
            "class_declaration" | "enum_declaration" => {}
            _ => return None,
        }
    }
    let names = Vec::from_iter(functions.into_iter().map(|name| edits.text(name)));
    names.iter().find(|name| matches!(**name, "main" | "run")).or(names.last()).copied()
}

/// A tool's script may use tools that its caller lacks, so it gives away no result that it does not `return`. Its
/// last expression counts only if that is a function, or a call of one of its own.
fn may_be_private(statement: Node<'_>) -> bool {
    let mut expression = statement;
    while matches!(
        expression.kind(),
        "expression_statement" | "await_expression" | "parenthesized_expression"
    ) && let Some(inner) = expression.named_child(0)
    {
        expression = inner;
    }
    let callee = expression.child_by_field_name("function").map(|callee| callee.kind());
    !matches!(expression.kind(), "arrow_function" | "function_expression")
        && !matches!(callee, Some("identifier" | "parenthesized_expression"))
}
