//! Cuts a large result into pages, and selects from one.

mod json;
mod layout;
mod select;
mod writer;

pub use select::{Selection, SelectionError};

/// One page of a result.
#[derive(Debug)]
pub struct Page {
    pub text: String,
    pub is_json: bool,
    /// Says where the next page resumes.
    pub rest: String,
    /// How many nested values are unfinished where the page ends. The next page begins inside them.
    pub unfinished: usize,
}

impl Page {
    /// Pages of compact JSON, each valid, of the same shape, and at most `room` bytes long. Joining the pages'
    /// arrays, objects and strings gives the whole. JSON with a key, a number or a depth that leaves no room on a
    /// page is cut as text.
    pub fn of_json(json: &str, room: usize) -> Vec<Self> {
        layout::pages(json, room).unwrap_or_else(|| Self::of_text(json, room))
    }

    /// Pages of at most `room` bytes, which end with a line where they can.
    pub fn of_text(mut text: &str, room: usize) -> Vec<Self> {
        let mut pages = Vec::new();
        while !text.is_empty() {
            let most = text.floor_char_boundary(room.max(char::MAX.len_utf8()));
            let line_end = text[..most].rfind('\n').filter(|at| most < text.len() && *at > room / 2);
            let (page, rest) = text.split_at(line_end.map_or(most, |at| at + 1));
            let left = format!("{} more bytes of text", rest.len());
            pages.push(Self { text: page.to_owned(), is_json: false, rest: left, unfinished: 0 });
            text = rest;
        }
        pages
    }
}
