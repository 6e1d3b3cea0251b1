//! Tells the model how a script ended, and which changes it must not repeat.

use std::collections::BTreeSet;

use bytes::Bytes;
use doorward_proto::tools::v1::{Link, call_tool_response::Answer, content::Kind};
use doorward_protocol::call_detail::Reason;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{answer, call::Write, input::CallInput};

const ONE_APPROVAL: &str = "/approvals/";
const APPROVALS: &str = "/approvals?ids=";
/// Of a script that is not over. If it fails later, they are all listed then.
const MAX_INTERIM_WRITES: usize = 20;
const MAX_APPROVALS_ON_A_PAGE: usize = 50;

pub fn returned(value: Bytes, log: Option<String>, writes: &[Write]) -> Answer {
    // The script may have caught the error and said nothing of it.
    let in_doubt = Vec::from_iter(writes.iter().filter(|write| write.is_in_doubt));
    let note = (!in_doubt.is_empty()).then(|| {
        let note = format!(
            "{} of the script's changes may or may not have been made; check before repeating them.",
            in_doubt.len()
        );
        json!({ "note": note, "writes": list(in_doubt.into_iter().take(MAX_INTERIM_WRITES)) }).to_string()
    });
    let texts = log.into_iter().chain(note).map(Kind::Text);
    Answer::Result(answer::result(false, [Kind::Json(value)].into_iter().chain(texts)))
}

pub fn failed(message: &str, log: Option<String>, writes: &[Write]) -> Answer {
    let in_doubt = writes.iter().filter(|write| write.is_in_doubt).count();
    let summary = match (writes.len() - in_doubt, in_doubt) {
        (0, 0) => "It changed nothing.".to_owned(),
        (made, 0) => format!("It made {made} change(s), listed as `writes`. They stand: do not repeat them."),
        (made, _) => format!(
            "It made {made} change(s), and {in_doubt} more may have been made, all listed as `writes`. Do not repeat \
             those that are `ok`, and check those that are `unknown` first."
        ),
    };
    let listed =
        (!writes.is_empty()).then(|| Kind::Json(json!({ "writes": list(writes) }).to_string().into()));
    let blocks =
        [Kind::Text(format!("{message}\n{summary}"))].into_iter().chain(listed).chain(log.map(Kind::Text));
    Answer::Result(answer::result(true, blocks))
}

/// The one page for the calls that are `held`. An account comes first, since its calls may need approval too.
pub fn link(held: &[(Link, Reason)]) -> (Link, Reason) {
    if let Some(account) = held.iter().find(|(_, reason)| *reason != Reason::ApprovalPending) {
        return account.clone();
    }
    // A tool that is a script may itself wait for several.
    let lists = held
        .iter()
        .filter_map(|(link, _)| link.url.strip_prefix(ONE_APPROVAL).or(link.url.strip_prefix(APPROVALS)));
    let ids = Vec::from_iter(
        BTreeSet::from_iter(lists.flat_map(|ids| ids.split(','))).into_iter().take(MAX_APPROVALS_ON_A_PAGE),
    );
    let (page, what) = match ids.len() {
        1 => (ONE_APPROVAL, "a call".to_owned()),
        count => (APPROVALS, format!("{count} calls")),
    };
    let link =
        Link { url: format!("{page}{}", ids.join(",")), message: format!("A person must approve {what}.") };
    (link, Reason::ApprovalPending)
}

/// A client is given a result and not a link, since it would answer a link by repeating the call. `tool` is the
/// script's own.
pub fn suspended(
    link: Link,
    input: &CallInput,
    handle: Uuid,
    tool: Option<&str>,
    writes: &[Write],
) -> Answer {
    if input.parent.is_some() {
        return Answer::Link(link);
    }
    let how = tool.map_or(format!("call {} with only the `handle`", input.name), |tool| {
        format!("call {tool} again with the same arguments")
    });
    let advice = format!(
        "Ask the person to open the link. Then {how}: the script goes on from where it stopped, and no finished call \
         is sent again. Do not redo its work in another way."
    );
    let url = match str::from_utf8(&input.client.public_url).unwrap_or_default() {
        // A command or a page has made the call, and completes the link itself.
        "" => {
            return Answer::Link(Link {
                message: format!("{} Then {how} ({}).", link.message, handle.simple()),
                ..link
            });
        }
        public_url if link.url.starts_with('/') => format!("{public_url}{}", link.url),
        _ => link.url,
    };
    let mut note = json!({ "note": advice, "handle": handle.simple(), "url": url });
    if !writes.is_empty() {
        note["writes"] = list(writes.iter().take(MAX_INTERIM_WRITES));
        note["write_count"] = writes.len().into();
    }
    let text = format!("The script has stopped to wait. {}\n{url}", link.message);
    Answer::Result(answer::result(true, [Kind::Text(text), Kind::Text(note.to_string())]))
}

fn list<'a>(writes: impl IntoIterator<Item = &'a Write>) -> Value {
    let entry = |write: &Write| {
        let outcome = if write.is_in_doubt { "unknown" } else { "ok" };
        json!({ "tool": write.tool, "arguments": doorward_json::parse(&write.arguments).ok(), "outcome": outcome })
    };
    writes.into_iter().map(entry).collect()
}
