//! Sorts a result's blocks into JSON, text and files, with each thing in it once.

use bytes::Bytes;
use doorward_catalog::{Paths, WRAPPER};
use doorward_json::{RawJson, tree_bytes};
use doorward_proto::tools::v1::{Block, ToolResult, content::Kind};

use crate::answer;

const MAX_TREE_BYTES: usize = 16 << 20;

/// Files do not count: they cannot be cut, and clients do not read them as text.
pub fn size(result: &ToolResult) -> usize {
    let (mut shown, mut structured) = (0, 0);
    for kind in result.content.iter().filter_map(|content| content.kind.as_ref()) {
        match kind {
            Kind::Text(text) => shown += text.len(),
            Kind::Json(json) => shown += json.len(),
            Kind::Block(block) if block.is_text => shown += block.json.len(),
            // It repeats what is shown.
            Kind::Structured(json) => structured = json.len(),
            Kind::Blob(_) | Kind::Block(_) => {}
        }
    }
    shown.max(structured)
}

#[derive(Default)]
pub struct Contents {
    /// Structured content comes first, since a schema is about it.
    pub json: Vec<Bytes>,
    pub text: String,
    pub files: Vec<Kind>,
}

impl Contents {
    pub fn of(result: ToolResult) -> Self {
        let (mut contents, mut texts, is_alone) = (Self::default(), Vec::new(), result.content.len() == 1);
        for kind in result.content.into_iter().filter_map(|content| content.kind) {
            match kind {
                Kind::Json(json) | Kind::Structured(json) => contents.json.push(json),
                Kind::Text(text) => texts.push(text),
                Kind::Block(Block { json, is_text: true }) => texts.push(text_of(&json, is_alone)),
                file => contents.files.push(file),
            }
        }
        if let Some(structured) = contents.json.first().filter(|_| !texts.is_empty()) {
            drop_repeats(&mut texts, structured);
        }
        let mut json: Vec<_> = texts.iter().map(|text| as_json(text)).collect();
        match json.iter().flatten().count() {
            0 => {}
            1 => {
                let mut is_prose = json.iter().map(Option::is_none);
                texts.retain(|_| is_prose.next() == Some(true));
                contents.json.extend(json.drain(..).flatten());
            }
            // SDKs give each element of a list a block of its own.
            all if all == texts.len() => {
                let elements = Vec::from_iter(json.into_iter().flatten()).join(&b',');
                contents.json.push([b"[", &elements[..], b"]"].concat().into());
                texts.clear();
            }
            // The prose between them may say which is which.
            _ => {}
        }
        Self { text: texts.join("\n"), ..contents }
    }

    /// Only the first piece of JSON can be structured content.
    pub fn into_kinds(self) -> Vec<Kind> {
        let mut json = self.json.into_iter();
        let first = json.next().map(Kind::Json);
        let texts = json.map(|json| answer::text(&json).into_owned()).chain([self.text]);
        first
            .into_iter()
            .chain(texts.filter(|text| !text.is_empty()).map(Kind::Text))
            .chain(self.files)
            .collect()
    }
}

/// Among others, an embedded resource keeps its address as a heading.
fn text_of(json: &[u8], is_alone: bool) -> String {
    let block = doorward_json::parse(json).unwrap_or_default();
    match (block["text"].as_str().or(block["resource"]["text"].as_str()), block["resource"]["uri"].as_str()) {
        (Some(text), Some(uri)) if !is_alone => format!("{uri}\n{text}"),
        (Some(text), _) => text.to_owned(),
        (None, _) => block.to_string(),
    }
}

fn as_json(text: &str) -> Option<Bytes> {
    text.trim_start().starts_with(['{', '[']).then(|| Paths::default().strip(&text.to_owned().into()))?
}

/// Text usually repeats structured content: all of it, what its wrapper holds, or each element of that in turn.
fn drop_repeats(texts: &mut Vec<String>, structured: &[u8]) {
    texts.retain(|text| text.as_bytes() != structured);
    let Some(whole) = str::from_utf8(structured).ok().filter(|_| !texts.is_empty()) else { return };
    let wrapped =
        whole.strip_prefix(&format!("{{\"{WRAPPER}\":")).and_then(|it| RawJson::parse(it.strip_suffix('}')?));
    let value = wrapped.map_or(whole, RawJson::get);
    let mut elements =
        serde_json::from_str::<Vec<RawJson<'_>>>(value).unwrap_or_default().into_iter().peekable();
    texts.retain(|text| {
        let compact = Paths::default().strip(&text.clone().into());
        let is_said = |json: &str| {
            // An escape has at most six bytes for one. Without this, each text would cost as much as all of `json`.
            let may_be_text = json.starts_with('"') && json.len() <= 6 * text.len() + 2;
            (may_be_text && serde_json::from_str::<String>(json).is_ok_and(|it| it == *text))
                || compact.as_ref().is_some_and(|compact| is_same_json(compact, json.as_bytes()))
        };
        elements.next_if(|element| is_said(element.get())).is_none() && !is_said(whole) && !is_said(value)
    });
}

/// Both are compact. Only small ones are parsed, to find members that are in another order.
fn is_same_json(one: &[u8], other: &[u8]) -> bool {
    let parse =
        |json| (tree_bytes(json) <= MAX_TREE_BYTES).then(|| doorward_json::parse(json).ok()).flatten();
    one.len() == other.len() && (one == other || parse(one).is_some_and(|one| Some(one) == parse(other)))
}
