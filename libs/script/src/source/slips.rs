//! Mends what can have only one meaning, and explains what the engine's syntax errors do not.

use tree_sitter::Node;

use super::edits::{Edits, children, descendants};

/// The global that holds the last plain value that was thrown, and its line. Only errors have a stack.
pub const LAST_THROW: &str = "$lastThrow";
const PLAIN_VALUES: [&str; 7] =
    ["string", "template_string", "number", "object", "identifier", "member_expression", "binary_expression"];

pub fn rewrite(node: Node<'_>, edits: &mut Edits<'_>) {
    match node.kind() {
        "member_expression" => _ = quote_tool_name(node, edits),
        // `import()` fails with its line, and with the advice that `require` gets.
        "call_expression" => {
            if let Some(word) = node.child(0).filter(|it| it.kind() == "import") {
                edits.replace(word.byte_range(), "require");
            }
        }
        "throw_statement" => {
            if let Some(thrown) = children(node).get(1).filter(|it| PLAIN_VALUES.contains(&it.kind())) {
                edits.insert(thrown.start_byte(), format!(" (globalThis.{LAST_THROW} = [("));
                edits.insert(thrown.end_byte(), format!("), {}])[0]", node.start_position().row + 1));
            }
        }
        "program" | "statement_block" => {
            // The engine notes no line for a destructuring, so its errors would have that of an earlier expression.
            for declaration in node.named_children(&mut node.walk()).filter(|it| destructures(*it)) {
                edits.insert(declaration.start_byte(), ";0;");
            }
        }
        _ => {}
    }
}

/// `tools.pulls_list-files()` is no subtraction.
fn quote_tool_name(member: Node<'_>, edits: &mut Edits<'_>) -> Option<()> {
    let rest = edits.text_from(member).strip_prefix("tools.")?;
    let end = rest.find(|it: char| !(it.is_ascii_alphanumeric() || matches!(it, '_' | '-')))?;
    let (name, dot) = (&rest[..end], member.start_byte() + "tools".len());
    // A script may have a list or set of its own that is called `tools`.
    if name.contains('-') && !name.starts_with("length-") && !name.starts_with("size-") {
        edits.replace(dot..dot + 1 + end, format!("['{name}']"));
    }
    Some(())
}

fn destructures(statement: Node<'_>) -> bool {
    matches!(statement.kind(), "lexical_declaration" | "variable_declaration")
        && statement
            .named_child(0)
            .and_then(|declarator| declarator.child_by_field_name("name"))
            .is_some_and(|name| name.kind() != "identifier")
}

/// Whether `line` has an `await` in a function that is not async.
pub fn misplaced_await(program: Node<'_>, line: usize) -> bool {
    let is_function =
        |it: &Node<'_>| it.kind() == "arrow_function" || it.child_by_field_name("parameters").is_some();
    let is_misplaced = |awaited: Node<'_>| {
        let function = std::iter::successors(awaited.parent(), Node::parent).find(is_function);
        function.is_some_and(|it| !it.children(&mut it.walk()).any(|word| word.kind() == "async"))
    };
    descendants(program)
        .filter(|it| it.kind() == "await_expression" && it.start_position().row + 1 == line)
        .any(is_misplaced)
}
