//! Keeps results within `max_result_bytes`: the first page is sent, and all are stored for `read_result`.

mod entity;
mod pieces;
mod store;

use doorward_catalog::{OutputSchema, Page};
use doorward_proto::tools::v1::{ToolResult, content::Kind};
use serde_json::json;
use uuid::Uuid;

pub use self::{
    pieces::Pieces,
    store::{Origin, Store, WHOLE},
};
use crate::answer;

const CARRIED_OUT: &str = "The call was carried out; do not repeat it. ";
const BREAKS_SCHEMA: &str = "Marked as an error only because this part does not meet the output schema. ";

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

/// What the first page must honour.
#[derive(Clone, Copy, Default)]
pub struct Promises<'a> {
    pub schema: Option<&'a OutputSchema>,
    /// The result is that of a write which succeeded.
    pub changed_something: bool,
}

impl Store {
    pub async fn fit(
        &self,
        result: ToolResult,
        limit: usize,
        origin: Origin<'_>,
        promises: Promises<'_>,
    ) -> ToolResult {
        if size(&result) <= limit {
            return result;
        }
        // Boxed, so that small results do not pay for the size of its state.
        Box::pin(self.cut(result, limit, origin, promises)).await
    }

    async fn cut(
        &self,
        result: ToolResult,
        limit: usize,
        origin: Origin<'_>,
        promises: Promises<'_>,
    ) -> ToolResult {
        let note_room = (limit / 2).clamp(200, 512);
        let room = limit.saturating_sub(note_room).max(limit / 2);
        let (is_error, bytes) = (result.is_error, size(&result));
        let mut preface = if promises.changed_something { CARRIED_OUT } else { "" }.to_owned();
        let parts = tokio::task::spawn_blocking(move || Parts::of(result, room)).await.unwrap_or_default();
        let Parts { whole, pages, beside } = parts;
        let Some(first) = pages.first() else {
            return answer::error(preface + "The result could not be cut.");
        };

        let meets = |schema: &OutputSchema| first.is_json && schema.accepts(first.text.as_bytes());
        let breaks_schema = !is_error && !promises.schema.is_none_or(meets);
        if breaks_schema {
            preface += BREAKS_SCHEMA;
        }
        let (id, count) = (Uuid::now_v7(), pages.len());
        let first_block = block(first.text.clone(), first.is_json);
        let first_page = |last| {
            answer::result(is_error || breaks_schema, [first_block].into_iter().chain(beside).chain(last))
        };
        // Without white space and repeats, it fits after all.
        if count == 1 {
            return first_page(breaks_schema.then_some(Kind::Text(preface)));
        }
        let note = |number: usize, preface: &str, page: &Page| {
            let text = format!(
                "{preface}Page {number} of {count} ({bytes} bytes in all). For the next, call read_result with this \
                 handle and cursor; add `select` to get only some fields. Left out: {}.",
                if page.rest.is_empty() { "more blocks" } else { &page.rest }
            );
            note(id, number + 1, &text, note_room)
        };
        let mut first_note = note(1, &preface, first);

        let numbered = (1..).zip(pages).map(|(number, page)| {
            let note = (number < count).then(|| note(number, "", &page));
            (number as i64, answer::result(false, [block(page.text, page.is_json)].into_iter().chain(note)))
        });
        let stored = numbered.chain(whole.map(|json| (WHOLE, answer::result(false, [json])))).collect();
        if let Err(cause) = self.put(id, origin, stored).await {
            tracing::error!(%cause, "a large result could not be stored");
            first_note =
                Kind::Text(format!("{preface}This is page 1 of {count}; the rest could not be stored."));
        }
        first_page(Some(first_note))
    }
}

#[derive(Default)]
struct Parts {
    /// The JSON that selections read.
    whole: Option<Kind>,
    pages: Vec<Page>,
    /// What goes with the first page.
    beside: Vec<Kind>,
}

impl Parts {
    fn of(result: ToolResult, mut room: usize) -> Self {
        let Pieces { json, mut text, files: mut beside } = Pieces::of(result);
        // A few words about the data must not wait for its last page.
        if !json.is_empty() && (1..=room / 4).contains(&text.len()) {
            room -= text.len();
            beside.insert(0, Kind::Text(std::mem::take(&mut text)));
        }
        let pages = json.iter().flat_map(|json| Page::of_json(&String::from_utf8_lossy(json), room));
        let pages = pages.chain(Page::of_text(&text, room)).collect();
        Self { whole: json.into_iter().max_by_key(|json| json.len()).map(Kind::Json), pages, beside }
    }
}

fn block(text: String, is_json: bool) -> Kind {
    if is_json { Kind::Json(text.into()) } else { Kind::Text(text) }
}

/// The last block of a page that another follows. `text` is shortened until the block fits in `room`.
fn note(handle: Uuid, cursor: usize, text: &str, room: usize) -> Kind {
    let mut text = &text[..text.floor_char_boundary(room)];
    loop {
        let block =
            json!({ "handle": handle.simple(), "cursor": cursor.to_string(), "note": text }).to_string();
        match block.len().checked_sub(room + 1) {
            Some(excess) if !text.is_empty() => {
                text = &text[..text.floor_char_boundary(text.len().saturating_sub(excess / 2 + 1))];
            }
            _ => return Kind::Text(block),
        }
    }
}
