//! Writes JSON across pages, closing what is open at the end of each and opening it again on the next.

use std::fmt::Write;

use doorward_json::Child;

use super::{Excerpt, Page};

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
    json: &'a str,
    room: usize,
    pages: Vec<Page>,
    text: String,
    excerpts: Vec<Excerpt>,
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
    pub fn new(json: &'a str, room: usize) -> Self {
        let (pages, excerpts, open, overhead) = Default::default();
        Self {
            json,
            room,
            pages,
            text: String::with_capacity(room.min(json.len())),
            excerpts,
            open,
            overhead,
        }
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
        self.text.push_str(key);
        self.note_excerpt(value);
        self.text.push_str(value);
    }

    /// Before `value` is written, if it is a slice of the whole. It lengthens the last excerpt where it can.
    fn note_excerpt(&mut self, value: &str) {
        let json = self.json.as_bytes();
        let Some(in_whole) = value.as_bytes().first().and_then(|first| json.element_offset(first)) else {
            return;
        };
        match self.excerpts.last_mut() {
            Some(last)
                if json.get(last.in_whole + last.length..in_whole)
                    == self.text.as_bytes().get(last.in_page + last.length..) =>
            {
                last.length = in_whole + value.len() - last.in_whole;
            }
            _ => self.excerpts.push(Excerpt { in_whole, in_page: self.text.len(), length: value.len() }),
        }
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
        let mut text =
            std::mem::replace(&mut self.text, String::with_capacity(self.room.min(self.json.len())));
        text.extend(self.open.iter().rev().map(|open| closer(open.opener)));
        text.shrink_to_fit();
        let excerpts = std::mem::take(&mut self.excerpts);
        self.pages.push(Page {
            text,
            is_json: true,
            rest: self.rest(),
            unfinished: self.open.len(),
            excerpts,
        });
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
