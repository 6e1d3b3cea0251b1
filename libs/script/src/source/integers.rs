//! Makes a BigInt of an integer literal that a number would round, as is done with those in a tool's result.

use tree_sitter::Node;

use super::edits::Edits;

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
/// As many as it has.
const MIN_DIGITS: usize = 16;

pub fn rewrite(node: Node<'_>, edits: &mut Edits<'_>) {
    if node.kind() != "number" || node.byte_range().len() < MIN_DIGITS {
        return;
    }
    let digits = edits.text(node).replace('_', "");
    // A BigInt cannot start with a zero, as the old octal literals do.
    let is_unsafe = !digits.starts_with('0')
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && !digits.parse().is_ok_and(|value: u64| value <= MAX_SAFE_INTEGER);
    // As in `wei / 1000000000000000000`, where the other operand is most likely a number.
    let is_scale = || {
        let operator = node.parent().and_then(|parent| parent.child_by_field_name("operator"));
        digits.ends_with("000") && operator.is_some_and(|it| matches!(it.kind(), "*" | "/" | "*=" | "/="))
    };
    if is_unsafe && !is_scale() {
        edits.replace(node.byte_range(), digits + "n");
    }
}
