//! Turns code as models write it into one async function, with every line where it was.

mod edits;
mod entry;
mod integers;
mod slips;
mod types;

use std::borrow::Cow;

use tree_sitter::{Parser, Tree};
use tree_sitter_typescript::LANGUAGE_TYPESCRIPT;

use self::edits::Edits;

const FENCE: &str = "```";
const LANGUAGES: [&str; 8] = ["javascript", "typescript", "js", "jsx", "mjs", "ts", "tsx", "node"];

/// The ways to read `code`, each a function expression. The first that compiles is the one meant; if none does, the
/// last has the error to show. `is_tool` says that an operator wrote it, for others to call.
pub fn readings(code: &str, is_tool: bool) -> Vec<String> {
    let (code, tree) = unfenced(code);
    let code = &*code;
    let Some(tree) = tree else { return vec![function(code)] };

    let (program, mut edits) = (tree.root_node(), Edits::new(code));
    entry::rewrite(program, is_tool, &mut edits);
    let mut pending = vec![program];
    while let Some(node) = pending.pop() {
        integers::rewrite(node, &mut edits);
        slips::rewrite(node, &mut edits);
        if !types::erase(node, &mut edits) {
            pending.extend(node.named_children(&mut node.walk()));
        }
    }
    // The grammar refuses a little valid JavaScript, which the engine then gets as it is.
    let as_written = program.has_error().then(|| function(code));
    as_written.into_iter().chain([function(&edits.apply())]).collect()
}

/// What is wrong with `code` at the `line` of a syntax error, where the engine's own words would mislead.
pub fn explain_syntax_error(code: &str, line: usize) -> Option<String> {
    let (code, tree) = unfenced(code);
    let last = code.split('\n').count();
    if line > last {
        let last = code.trim_end().split('\n').count();
        return Some(format!(
            "line {last}: SyntaxError: the script ends too soon, or its brackets do not match."
        ));
    }
    slips::misplaced_await(tree?.root_node(), line)
        .then(|| format!("line {line}: SyntaxError: await is in a function that is not async."))
}

fn unfenced(code: &str) -> (Cow<'_, str>, Option<Tree>) {
    let tree = parse(code);
    let is_fenced = code.trim_start().starts_with(FENCE)
        || code.trim_end().ends_with("\n```")
        || (tree.as_ref().is_some_and(|tree| tree.root_node().has_error())
            && code.lines().any(|line| line.starts_with(FENCE)));
    if !is_fenced {
        return (code.into(), tree);
    }
    let inside = inside_fence(code);
    let tree = parse(&inside);
    (inside.into(), tree)
}

fn parse(code: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&LANGUAGE_TYPESCRIPT.into()).ok()?;
    parser.parse(code, None)
}

fn function(body: &str) -> String {
    format!("(async function () {{{body}\n}})")
}

fn inside_fence(text: &str) -> String {
    let (before, rest) = text.split_once(FENCE).unwrap_or(("", text));
    let rest = rest.trim_start_matches('`');
    let (tag, untagged) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(0));
    let rest = if LANGUAGES.iter().any(|it| it.eq_ignore_ascii_case(tag)) { untagged } else { rest };
    let rest = rest.trim_end();
    // A string in the code may hold a fence, though hardly at the start of a line or at the very end.
    let end = rest.rfind("\n```").or_else(|| rest.strip_suffix(FENCE).map(str::len));
    "\n".repeat(before.matches('\n').count()) + &rest[..end.unwrap_or(rest.len())]
}
