//! Records as a Slack message. Of a record's detail, where a call's arguments may be, it holds at most a count.

use doorward_proto::audit::v1::Record;
use doorward_protocol::{Base, call_detail::CallDetail};
use serde_json::{Value, json};
use uuid::Uuid;

pub const APPROVAL_REQUESTED: &str = "approval.requested";
/// A record takes up to two blocks, and a message may have 50.
pub const MAX_RECORDS: usize = 20;
/// Even if every character is escaped, a line then stays within a block's 3,000.
const MAX_NAME_CHARS: usize = 100;

pub fn message(records: &[Record], base: &Base) -> Value {
    let (mut lines, mut blocks) = (Vec::new(), Vec::new());
    for record in records {
        let line = describe(record);
        // Slack finds no formatting, mention or link in plain text.
        blocks.push(
            json!({ "type": "section", "text": { "type": "plain_text", "text": line, "emoji": false } }),
        );
        lines.push(line);
        if let (APPROVAL_REQUESTED, Ok(id)) = (record.event.as_str(), Uuid::from_slice(&record.id)) {
            let url = base.url(&format!("/approvals/{id}"));
            let link = format!("<{url}|Allow or deny it>");
            blocks.push(json!({ "type": "section", "text": { "type": "mrkdwn", "text": link } }));
            lines.push(url);
        }
    }
    // With blocks, `text` is only for notifications, and for other products that take this format.
    json!({ "text": lines.join("\n"), "blocks": blocks, "mrkdwn": false, "unfurl_links": false })
}

fn describe(record: &Record) -> String {
    let who = if record.email.is_empty() { &record.subject } else { &record.email };
    let [event, who, tool, workspace] =
        [&record.event, who, &record.tool, &record.workspace_id].map(|text| escape(text));
    if record.event == APPROVAL_REQUESTED {
        return format!("A call of {tool} by {who} in {workspace} waits for approval.");
    }
    let facts = [("tool", tool), ("person", who), ("workspace", workspace), ("in all", final_count(record))];
    let facts = facts.iter().filter(|(_, value)| !value.is_empty());
    let facts: String = facts.map(|(name, value)| format!(", {name} {value}")).collect();
    format!("{event}: {}{facts}", record.outcome())
}

/// Of refusals, whose record comes a second time with it.
fn final_count(record: &Record) -> String {
    let CallDetail { count, is_final, .. } = CallDetail::parse(&record.detail);
    count.filter(|_| is_final).map(|count| count.to_string()).unwrap_or_default()
}

/// One short line, without the three characters that begin Slack's mentions, links and entities.
fn escape(text: &str) -> String {
    let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    let line = format!("{text:.MAX_NAME_CHARS$}").replace(is_break, " ");
    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
