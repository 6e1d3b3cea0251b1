//! Cuts a large result into pages, and selects from one.

mod layout;
mod select;
mod string;
mod writer;

pub use select::{Selection, SelectionError};

/// One page of a result.
#[derive(Debug, Clone)]
pub struct Page {
    pub text: String,
    pub is_json: bool,
    /// Says where the next page resumes.
    pub rest: String,
    /// How many nested values are unfinished where the page ends. The next page begins inside them.
    pub unfinished: usize,
    /// They cover nearly all of the page, so whoever keeps the pages need not keep the whole too.
    pub excerpts: Vec<Excerpt>,
}

/// Bytes that are the same in a page and in the text that was cut.
#[derive(Debug, Clone, Copy)]
pub struct Excerpt {
    pub in_whole: usize,
    pub in_page: usize,
    pub length: usize,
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
        let (mut pages, whole_length) = (Vec::new(), text.len());
        while !text.is_empty() {
            let most = text.floor_char_boundary(room.max(char::MAX.len_utf8()));
            let line_end = text[..most].rfind('\n').filter(|at| most < text.len() && *at > room / 2);
            let (page, rest) = text.split_at(line_end.map_or(most, |at| at + 1));
            let left = format!("{} more bytes of text", rest.len());
            let excerpts =
                vec![Excerpt { in_whole: whole_length - text.len(), in_page: 0, length: page.len() }];
            pages.push(Self { text: page.to_owned(), is_json: false, rest: left, unfinished: 0, excerpts });
            text = rest;
        }
        pages
    }
}
