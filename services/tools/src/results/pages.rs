//! Cuts a result into pages, and says on each how to go on.

use doorward_catalog::{FieldTree, Page, text::shorten};
use doorward_proto::tools::v1::{ToolResult, content::Kind};

use super::{
    contents::{Contents, size},
    whole::Assembly,
};
use crate::answer;

pub struct Pages {
    pub pages: Vec<Page>,
    /// What goes with the first page.
    pub beside: Vec<Kind>,
    /// The JSON that `select` and `_fields` read.
    pub whole: Option<Assembly>,
    pub has_other_json: bool,
    bytes: usize,
    /// Each path, with its percentage.
    largest: Vec<(String, usize)>,
}

impl Pages {
    /// Each has at most `room` bytes.
    pub fn of(result: ToolResult, mut room: usize) -> Self {
        let bytes = size(&result);
        let Contents { json, mut text, files: mut beside } = Contents::of(result);
        // A few words about the data must not wait for its last page.
        if !json.is_empty() && (1..=room / 4).contains(&text.len()) {
            room -= text.len();
            beside.insert(0, Kind::Text(std::mem::take(&mut text)));
        }
        let largest_json = json.iter().enumerate().max_by_key(|(_, json)| json.len()).map(|(index, _)| index);
        let (mut pages, mut whole, mut largest) = (Vec::new(), None, Vec::new());
        for (index, json) in json.iter().enumerate() {
            let json = answer::text(json);
            let own = Page::of_json(&json, room);
            if Some(index) == largest_json {
                whole = Some(Assembly::of(json.as_bytes(), &own, pages.len() as i64 + 1));
                largest = FieldTree::of(json.as_bytes()).largest();
            }
            pages.extend(own);
        }
        pages.extend(Page::of_text(&text, room));
        Self { pages, beside, whole, has_other_json: json.len() > 1, bytes, largest }
    }

    /// What the note of page `number` says of the paging, in at most `room` bytes of a JSON string.
    pub fn explain(&self, number: usize, room: usize) -> String {
        let count = self.pages.len();
        let Some(page) = self.pages.get(number - 1).filter(|_| number < count) else {
            return format!("Page {number} of {count}.");
        };
        let mut text = format!(
            "Page {number} of {count} ({} bytes in all). For the next, call read_result with this handle and cursor.",
            self.bytes
        );
        if number == 1 && self.whole.is_some() {
            text += " For all of it with fewer fields, give it the handle and `_fields`.";
            let fields =
                Vec::from_iter(self.largest.iter().map(|(path, percent)| format!("{path} ({percent}%)")));
            text.extend((!fields.is_empty()).then(|| format!(" The largest: {}.", fields.join(", "))));
        }
        text += &format!(" Left out: {}.", if page.rest.is_empty() { "more blocks" } else { &page.rest });
        let escapes =
            serde_json::Value::from(shorten(&text, room)).to_string().len().saturating_sub(room + 2);
        shorten(&text, room.saturating_sub(escapes)).into()
    }
}

pub fn block(page: Page) -> Kind {
    if page.is_json { Kind::Json(page.text.into()) } else { Kind::Text(page.text) }
}
