//! Keeps results within `max_result_bytes`: the first page is sent, and all are stored for `read_result`.

use bytes::Bytes;
use doorward_catalog::OutputSchema;
use doorward_proto::tools::v1::{ToolResult, content::Kind};
use uuid::Uuid;

use super::{
    contents::size,
    note::{self, Handle, Note},
    pages::{self, Pages},
    store::{ResultOrigin, Store},
    whole,
};
use crate::{answer, memory};

pub const CARRIED_OUT: &str = "The call was carried out; do not repeat it.";
const BREAKS_SCHEMA: &str = "Marked as an error only because this part does not meet the output schema.";
/// What a page's note takes besides its sentences: the handle, the cursor and their names.
const NOTE_FRAME_BYTES: usize = 80;

/// How a result is to be sent.
#[derive(Clone, Copy)]
pub struct Paging<'a> {
    pub origin: ResultOrigin<'a>,
    pub max_bytes: usize,
    /// That of the tool which the client called.
    pub schema: Option<&'a OutputSchema>,
    /// The result is that of a write which succeeded.
    pub changed_something: bool,
}

impl Store {
    /// The result with its note, or else its first page.
    pub async fn fit(&self, result: ToolResult, note: Note, paging: Paging<'_>) -> ToolResult {
        let written = note.on_whole();
        if size(&result) + written.as_ref().map_or(0, String::len) <= paging.max_bytes {
            return note::attach(result, written, paging.schema);
        }
        // Boxed, so that small results do not pay for the size of its state.
        Box::pin(self.cut(result, note, paging)).await
    }

    /// Stores JSON for `read_result` to choose from, and returns its handle.
    pub async fn keep(&self, json: Bytes, origin: ResultOrigin<'_>) -> Option<Handle> {
        let id = Uuid::now_v7();
        let is_stored = self.put(id, origin, vec![whole::page(Kind::Json(json), &Note::default())]).await;
        is_stored.then_some(Handle { id, cursor: None })
    }

    async fn cut(&self, result: ToolResult, mut note: Note, paging: Paging<'_>) -> ToolResult {
        let Paging { origin, max_bytes, schema, changed_something } = paging;
        let mut uncut_note = note.clone();
        if changed_something {
            note.remark(CARRIED_OUT);
        }
        let paging_room = (max_bytes / 2).clamp(200, 640);
        let remarks_room =
            note.on_first_page("", None).len().max(note.on_last_page("").map_or(0, |it| it.len()));
        let spare = schema.map_or(0, |_| BREAKS_SCHEMA.len());
        let room = max_bytes.saturating_sub(paging_room + remarks_room + spare).max(max_bytes / 4);
        let is_error = result.is_error;
        let mut pages = memory::work_on(size(&result), || Pages::of(result, room));
        let beside = std::mem::take(&mut pages.beside);
        let Some(first) = pages.pages.first() else {
            note.remark("The result could not be cut.");
            return note::attach(answer::result(true, []), note.on_whole(), None);
        };
        let meets = |schema: &OutputSchema| first.is_json && schema.accepts_part(first.text.as_bytes());
        let breaks_schema = !is_error && !schema.is_none_or(meets);
        if breaks_schema {
            note.remark(BREAKS_SCHEMA);
        }
        let first = answer::result(
            is_error || breaks_schema,
            [pages::block(first.clone())].into_iter().chain(beside),
        );
        let (id, count) = (Uuid::now_v7(), pages.pages.len());
        // Without white space and repeats, it fits after all.
        if count == 1 {
            return note::attach(first, if breaks_schema { note } else { uncut_note }.on_whole(), schema);
        }
        let note_on = |number: usize| {
            let text = pages.explain(number, paging_room - NOTE_FRAME_BYTES);
            let handle = Handle { id, cursor: Some(number + 1) };
            match number {
                1 => Some(note.on_first_page(&text, Some(handle))),
                _ if number < count => Some(Note::on_middle_page(&text, handle)),
                _ => note.on_last_page(&text),
            }
        };
        let notes = Vec::from_iter((1..=count).map(note_on));
        let first_note = notes.first().cloned().flatten();
        let numbered = (1..).zip(pages.pages.into_iter().zip(notes)).map(|(number, (page, note))| {
            (number, answer::result(false, [pages::block(page)].into_iter().chain(note.map(Kind::Text))))
        });
        if pages.has_other_json {
            uncut_note.remark(
                "This is from the largest of the result's blocks of JSON. The pages have all of them.",
            );
        }
        let whole = pages.whole.map(|assembly| whole::page(assembly.into_block(), &uncut_note));
        if self.put(id, origin, numbered.chain(whole).collect()).await {
            return note::attach(first, first_note, schema);
        }
        let text = format!("This is page 1 of {count}; the rest could not be stored.");
        note::attach(first, Some(note.on_first_page(&text, None)), schema)
    }
}
