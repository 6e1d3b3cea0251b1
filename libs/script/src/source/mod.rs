//! Turns code as models write it into one async function, with every line where it was.

mod edits;
mod entry;
mod fence;
mod integers;
mod slips;
mod types;

use std::borrow::Cow;

use tree_sitter::{Parser, Tree};
use tree_sitter_typescript::LANGUAGE_TYPESCRIPT;

use self::edits::Edits;
pub use self::slips::LAST_THROW;

/// Running them all might do what was only meant as an example.
const SEVERAL_BLOCKS: &str = "SyntaxError: the code has several fenced blocks. Send the whole script as one.";

/// The ways to read `code`, each a function expression. The first that compiles is the one meant; if none does, the
/// last has the error to show. `is_tool` says that an operator wrote it, for others to call.
pub fn readings(code: &str, is_tool: bool) -> Result<Vec<String>, String> {
    let (code, tree) = unfenced(code)?;
    let code = &*code;
    let Some(tree) = tree else { return Ok(vec![function(code)]) };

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
    Ok(as_written.into_iter().chain([function(&edits.apply())]).collect())
}

/// What is wrong with `code` at the `line` of a syntax error, where the engine's own words would mislead.
pub fn explain_syntax_error(code: &str, line: usize) -> Option<String> {
    let (code, tree) = unfenced(code).ok()?;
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

fn unfenced(code: &str) -> Result<(Cow<'_, str>, Option<Tree>), String> {
    let tree = parse(code);
    let is_code = tree.as_ref().is_none_or(|tree| !tree.root_node().has_error());
    let Some(fence) = fence::find(code, is_code) else { return Ok((code.into(), tree)) };
    let inside = fence::inside(code, fence);
    if let Some(index) = inside.lines().position(|line| line.trim_end() == fence) {
        return Err(format!("line {}: {SEVERAL_BLOCKS}", index + 1));
    }
    let tree = parse(&inside);
    Ok((inside.into(), tree))
}

fn parse(code: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&LANGUAGE_TYPESCRIPT.into()).ok()?;
    // The grammar takes a name such as `in_stock` at the start of a line for the operator `in`.
    let masked = code.split_inclusive('\n').map(|line| match line.trim_start().starts_with("in_") {
        true => Cow::from(line.replacen("in_", "xx_", 1)),
        false => Cow::from(line),
    });
    parser.parse(String::from_iter(masked), None)
}

fn function(body: &str) -> String {
    format!("(async function () {{{body}\n}})")
}
