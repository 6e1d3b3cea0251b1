//! What MCP sources tell a model about themselves. It follows Doorward's own words, each under its source's name.

use doorward_catalog::{Access, Caller, Catalog};

const MAX_BYTES_EACH: usize = 2 << 10;
const MAX_BYTES: usize = 8 << 10;

/// Only of sources of which the caller has something.
pub fn source_instructions(catalog: &Catalog, caller: &Caller<'_>) -> Vec<String> {
    let is_used =
        |source| catalog.operations().any(|it| it.source() == source && it.access(caller) != Access::Hidden);
    let given = Vec::from_iter(catalog.instructions().filter(|(source, _)| is_used(*source)));
    let room = MAX_BYTES_EACH.min(MAX_BYTES / given.len().max(1));
    let quoted = |(source, text): (usize, &str)| {
        let (kept, name) = (&text[..text.floor_char_boundary(room)], &catalog.sources()[source].name);
        let cut = if kept.len() < text.len() { " […]" } else { "" };
        // Quoted, so that no line can pass for another source's, or for Doorward's.
        let lines = Vec::from_iter(
            kept.trim_end().lines().map(|line| format!("> {}", line.replace(char::is_control, " "))),
        );
        format!("The source `{name}` says of its own tools:\n{}{cut}", lines.join("\n"))
    };
    given.into_iter().map(quoted).collect()
}
