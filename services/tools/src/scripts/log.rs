//! What a script printed, within a bound.

pub struct Log {
    text: String,
    max_bytes: usize,
    is_cut: bool,
}

impl Log {
    pub fn new(max_bytes: usize) -> Self {
        Self { text: String::new(), max_bytes, is_cut: false }
    }

    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    pub fn add(&mut self, entry: &str) {
        if !self.is_cut {
            let room = self.max_bytes.saturating_sub(self.text.len());
            self.text.extend([&entry[..entry.floor_char_boundary(room)], "\n"]);
            self.is_cut = entry.len() >= room;
        }
    }

    /// `None` if nothing was printed.
    pub fn into_text(self) -> Option<String> {
        let end =
            if self.is_cut { "[The rest of the log was cut. Return what you need instead.]" } else { "" };
        (!self.text.is_empty()).then(|| format!("Log:\n{}{end}", self.text).trim_end().to_owned())
    }
}
