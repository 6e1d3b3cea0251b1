//! Tells a model what there is to search for.

use std::{cmp::Reverse, collections::BTreeMap};

use doorward_catalog::Tool;

/// Clients cut instructions short: Claude Code after 2 KB.
const MAX_BYTES: usize = 1500;

/// The topics of `tools`, largest first.
pub fn outline<'a>(tools: impl Iterator<Item = &'a Tool>, has_scripts: bool) -> String {
    let (mut total, mut counts) = (0, BTreeMap::<&str, usize>::new());
    for tool in tools {
        total += 1;
        let tags = &tool.exposure().tags;
        for topic in tags.iter().map(String::as_str).chain(tags.is_empty().then(|| topic_of_path(tool))) {
            *counts.entry(topic).or_default() += 1;
        }
    }
    let mut topics = Vec::from_iter(counts);
    topics.sort_by_key(|(_, count)| Reverse(*count));
    let scripts = if has_scripts { " For a task of several calls, write a script." } else { "" };
    let mut text = format!(
        "This server has {total} tools, which are not all listed. Find one with search_tools, get its arguments \
         with describe_tool, and run it with call_read_tool or call_write_tool.{scripts} Tools by topic:"
    );
    for (at, (topic, count)) in topics.iter().enumerate() {
        if text.len() > MAX_BYTES {
            return format!("{text}, and {} smaller topics.", topics.len() - at);
        }
        text += &format!(
            "{} {:.60} ({count})",
            if at > 0 { "," } else { "" },
            topic.replace(char::is_control, " ")
        );
    }
    text + "."
}

/// The first segment that is neither a parameter nor a version. An MCP tool has no path, and so goes by its source.
fn topic_of_path(tool: &Tool) -> &str {
    let is_version =
        |segment: &str| segment.trim_start_matches('v').starts_with(|it: char| it.is_ascii_digit());
    let is_topic =
        |segment: &&str| !(matches!(*segment, "" | "api") || segment.contains('{') || is_version(segment));
    tool.path().split('/').find(is_topic).filter(|_| tool.mcp().is_none()).unwrap_or(&tool.exposure().source)
}
