//! A result's note: its last text block, a JSON object that says what qualifies the result.

use doorward_catalog::{OutputSchema, ReplyMetadata};
use doorward_json::JsonObject;
use doorward_proto::tools::v1::{ToolResult, content::Kind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::contents::Contents;
use crate::answer;

/// Of `next`. Larger arguments are the caller's own, which it need not be told again.
const MAX_NEXT_BYTES: usize = 4000;
const MAX_REPEATED_BYTES: usize = 1000;

pub const ACCEPTED: &str =
    "The API answered 202 Accepted: it has taken the work on, and may not have done it yet.";

/// What holds for a result however it is cut or selected from.
#[derive(Default, Clone, Deserialize, Serialize)]
pub struct Note {
    remarks: Vec<String>,
    headers: Vec<(String, String)>,
    /// How to get the API's next page, if it has one.
    more: Option<String>,
    next: Option<JsonObject>,
    /// Where the reply is kept with all its fields.
    #[serde(skip)]
    handle: Option<Handle>,
}

/// Where `read_result` goes on.
#[derive(Clone, Copy)]
pub struct Handle {
    pub id: Uuid,
    pub cursor: Option<usize>,
}

impl Note {
    /// Of a reply of the tool called `tool`.
    pub fn of(ReplyMetadata { headers, has_more, next }: ReplyMetadata, tool: &str) -> Self {
        let is_within = |value: &Value, bytes| value.to_string().len() <= bytes;
        let (advice, next) = match next {
            _ if !has_more => return Self { headers, ..Self::default() },
            Some(next) if is_within(&next.clone().into(), MAX_NEXT_BYTES) => (
                format!("For its next page, call {tool} with the arguments in `next`."),
                Some(JsonObject(next)),
            ),
            Some(mut next) => {
                next.retain(|_, value| is_within(value, MAX_REPEATED_BYTES));
                let changed = Value::from(next);
                (
                    format!("For its next page, repeat the call with these among its arguments: {changed}."),
                    None,
                )
            }
            None => (
                "The arguments for its next page are not known; try the tool's own for paging.".to_owned(),
                None,
            ),
        };
        Self { headers, more: Some(format!("The API has more. {advice}")), next, ..Self::default() }
    }

    pub fn remark(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if !self.remarks.contains(&sentence) {
            self.remarks.push(sentence);
        }
    }

    /// Unless the result is cut, its note then gives this handle.
    pub fn set_handle(&mut self, handle: Handle) {
        self.handle = Some(handle);
    }

    /// The note of a result that is not cut, if it needs one.
    pub fn on_whole(&self) -> Option<String> {
        let kept = self.handle.map(|_| "For other fields of the reply, call read_result with this handle.");
        let sentences = self.remarks.iter().map(String::as_str).chain(kept).chain(self.more.as_deref());
        let sentences = Vec::from_iter(sentences);
        if sentences.is_empty() && self.headers.is_empty() {
            return None;
        }
        Some(write(&sentences, self.handle, &self.headers, self.next.as_ref()))
    }

    /// `paging` says which page it is. The API's next page waits for our last, so that no rows are skipped.
    pub fn on_first_page(&self, paging: &str, handle: Option<Handle>) -> String {
        let later =
            self.more.as_ref().map(|_| "The API has more after these pages, as the last of them says.");
        let sentences = self.remarks.iter().map(String::as_str).chain([paging]).chain(later);
        write(&Vec::from_iter(sentences), handle, &self.headers, None)
    }

    pub fn on_middle_page(paging: &str, handle: Handle) -> String {
        write(&[paging], Some(handle), &[], None)
    }

    pub fn on_last_page(&self, paging: &str) -> Option<String> {
        self.more.as_ref().map(|more| write(&[paging, more], None, &self.headers, self.next.as_ref()))
    }
}

fn write(
    sentences: &[&str],
    handle: Option<Handle>,
    headers: &[(String, String)],
    next: Option<&JsonObject>,
) -> String {
    let text =
        if sentences.is_empty() { "The API also sent these headers.".into() } else { sentences.join(" ") };
    let mut note = json!({ "note": text });
    if let Some(Handle { id, cursor }) = handle {
        note["handle"] = id.simple().to_string().into();
        if let Some(cursor) = cursor {
            note["cursor"] = cursor.to_string().into();
        }
    }
    if !headers.is_empty() {
        note["headers"] = headers.iter().cloned().collect();
    }
    if let Some(JsonObject(next)) = next {
        note["next"] = next.clone().into();
    }
    note.to_string()
}

/// `note`, or a new one, with `sentence` at its start.
pub fn prefixed(note: Option<&str>, sentence: &str) -> String {
    let mut note = note.and_then(|it| doorward_json::parse_object(it).ok()).unwrap_or_default();
    let rest = note.get("note").and_then(Value::as_str).unwrap_or_default();
    note.insert("note".to_owned(), format!("{sentence} {rest}").trim_end().into());
    Value::from(note).to_string()
}

/// Clients that find structured content show the model nothing else. So a result with a note has none, unless
/// `schema`, the output schema of the tool that the client called, requires it: then it repeats the note.
pub fn attach(result: ToolResult, note: Option<String>, schema: Option<&OutputSchema>) -> ToolResult {
    let Some(note) = note else { return result };
    let is_error = result.is_error;
    let kinds = match result.content.iter().any(|it| matches!(it.kind, Some(Kind::Structured(_)))) {
        true => Contents::of(result).into_kinds(),
        false => result.content.into_iter().filter_map(|it| it.kind).collect(),
    };
    let json = kinds.iter().find_map(|kind| if let Kind::Json(json) = kind { Some(json) } else { None });
    let structured =
        json.filter(|_| schema.is_some() && !is_error).map(|json| OutputSchema::with_note(json, &note));
    let shown = kinds.into_iter().map(|kind| match kind {
        Kind::Json(json) => Kind::Text(answer::text(&json).into_owned()),
        other => other,
    });
    answer::result(is_error, shown.chain([Kind::Text(note)]).chain(structured.map(Kind::Structured)))
}
