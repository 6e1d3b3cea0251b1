//! Finds the code in Markdown (CommonMark, section 4.5).

const BACKTICKS: &str = "```";
const TILDES: &str = "~~~";
const LANGUAGES: [&str; 8] = ["javascript", "typescript", "js", "jsx", "mjs", "ts", "tsx", "node"];

/// The fence that `text` uses, if it has one. `is_code` says that it parses as it is.
pub fn find(text: &str, is_code: bool) -> Option<&'static str> {
    // Further on, tildes may well be in a template literal, whose text must never run.
    if text.trim_start().starts_with(TILDES) {
        return Some(TILDES);
    }
    let is_fenced = text.trim_start().starts_with(BACKTICKS)
        || text.trim_end().ends_with("\n```")
        || (!is_code && text.lines().any(|line| line.starts_with(BACKTICKS)));
    is_fenced.then_some(BACKTICKS)
}

/// What is between the first and the last fence, on the lines where it was.
pub fn inside(text: &str, fence: &str) -> String {
    let (before, rest) = text.split_once(fence).unwrap_or(("", text));
    let rest = rest.trim_start_matches(|it| fence.contains(it)).trim_start_matches(' ');
    let (tag, untagged) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(0));
    let rest = if LANGUAGES.iter().any(|it| it.eq_ignore_ascii_case(tag)) { untagged } else { rest };
    let rest = rest.trim_end();
    // A string in the code may hold a fence, though hardly at the start of a line or at the very end.
    let end = rest.rfind(&format!("\n{fence}")).or_else(|| rest.strip_suffix(fence).map(str::len));
    "\n".repeat(before.matches('\n').count()) + &rest[..end.unwrap_or(rest.len())]
}
