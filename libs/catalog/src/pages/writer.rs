//! Writes JSON across pages, closing what is open at the end of each and opening it again on the next.

use std::fmt::Write;

use super::Page;
use super::json::Child;

/// An array, object or string that is being written.
struct Open<'a> {
    key: &'a str,
    opener: char,
    /// How many children it has been given, on any page.
    children: usize,
    has_child_here: bool,
    /// The keys of members that are shown empty until their turn.
    waiting: Vec<&'a str>,
}

pub struct Writer<'a> {
    room: usize,
    pages: Vec<Page>,
    text: String,
    open: Vec<Open<'a>>,
    /// What it takes to open and close all of `open`.
    overhead: usize,
}

pub fn closer(opener: char) -> char {
    match opener {
        '[' => ']',
        '{' => '}',
        quote => quote,
    }
}

impl<'a> Writer<'a> {
    pub fn new(room: usize) -> Self {
        Self { room, pages: Vec::new(), text: String::new(), open: Vec::new(), overhead: 0 }
    }

    pub fn free(&self) -> usize {
        self.room.saturating_sub(self.text.len() + self.open.len())
    }

    pub fn free_on_new_page(&self) -> usize {
        self.room.saturating_sub(self.overhead)
    }

    pub fn page_number(&self) -> usize {
        self.pages.len()
    }

    pub fn has_sibling_here(&self) -> bool {
        self.open.last().is_some_and(|parent| parent.has_child_here)
    }

    pub fn write(&mut self, Child { key, value }: Child<'_>) {
        if let Some(parent) = self.open.last_mut() {
            if parent.has_child_here && parent.opener != '"' {
                self.text.push(',');
            }
            parent.children += 1;
            parent.has_child_here = true;
        }
        self.text.extend([key, value]);
    }

    /// `None` if it would leave less than half of each page for data.
    pub fn open(&mut self, key: &'a str, opener: char) -> Option<()> {
        let cost = key.len() + 2;
        if self.overhead + cost > self.room / 2 {
            return None;
        }
        if cost + 1 > self.free() {
            self.turn();
        }
        self.write(Child { key, value: opener.encode_utf8(&mut [0]) });
        self.overhead += cost;
        self.open.push(Open { key, opener, children: 0, has_child_here: false, waiting: Vec::new() });
        Some(())
    }

    pub fn close(&mut self) {
        if let Some(open) = self.open.pop() {
            self.text.push(closer(open.opener));
            self.overhead -= open.key.len() + 2;
        }
    }

    /// Notes which members of the innermost object are still to come.
    pub fn announce(&mut self, keys: impl Iterator<Item = &'a str>) {
        if let Some(object) = self.open.last_mut() {
            object.waiting = keys.collect();
        }
    }

    pub fn turn(&mut self) {
        let mut text = std::mem::take(&mut self.text);
        text.extend(self.open.iter().rev().map(|open| closer(open.opener)));
        text.shrink_to_fit();
        self.pages.push(Page { text, is_json: true, rest: self.rest(), unfinished: self.open.len() });
        for open in &self.open {
            self.text.push_str(open.key);
            self.text.push(open.opener);
        }
        if let Some(innermost) = self.open.last_mut() {
            innermost.has_child_here = false;
        }
    }

    pub fn finish(mut self) -> Vec<Page> {
        self.turn();
        self.pages
    }

    fn rest(&self) -> String {
        let Some(innermost) = self.open.last() else { return String::new() };
        let name = |key: &'a str| key.trim_end_matches(':').trim_matches('"');
        let (mut path, mut split_element) = (String::from("$"), None);
        for (parent, child) in self.open.iter().zip(&self.open[1..]) {
            if parent.opener == '[' {
                _ = write!(path, "[{}]", parent.children - 1);
                split_element = Some(path.clone());
            } else {
                _ = write!(path, ".{}", name(child.key));
            }
        }
        let mut rest = match (split_element, innermost.opener) {
            (Some(element), _) => format!("the rest of {element}, which opens the next page, from {path} on"),
            (None, '[') => format!("{path} from element {} on", innermost.children),
            (None, _) => format!("the rest of {path}"),
        };
        for key in self.open.iter().rev().flat_map(|open| &open.waiting) {
            _ = write!(rest, ", then {}", name(key));
        }
        rest
    }
}
