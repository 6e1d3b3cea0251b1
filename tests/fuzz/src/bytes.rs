//! Edits that know no format.

use crate::{Case, scraps::TEXTS};

impl Case {
    pub fn bytes(&mut self, original: &[u8]) -> Vec<u8> {
        let mut bytes = original.to_vec();
        for _ in 0..self.edits() {
            let (at, from) = (self.rng.usize(..=bytes.len()), self.rng.usize(..=bytes.len()));
            let run = |start: usize, length: usize| start..bytes.len().min(start + length);
            let (replaced, with) = match self.rng.u8(..12) {
                0 => (run(at, 1), vec![self.rng.u8(..)]),
                1 | 2 => (run(at, self.rng.usize(1..9)), Vec::new()),
                3 => (at..bytes.len(), Vec::new()),
                4 | 5 => (at..at, bytes[run(from, self.rng.usize(1..40))].to_vec()),
                6 => (at..at, self.pick(&TEXTS).repeat(*self.pick(&[130, 3000])).into()),
                _ => (run(at, self.rng.usize(..2)), self.pick(&TEXTS).as_bytes().to_vec()),
            };
            bytes.splice(replaced, with);
        }
        bytes
    }

    pub fn text(&mut self, original: &str) -> String {
        if self.one_in(4) {
            return (*self.pick(&TEXTS)).to_owned();
        }
        String::from_utf8_lossy(&self.bytes(original.as_bytes())).into_owned()
    }

    /// A header's value, without the bytes that an HTTP client refuses to send.
    pub fn header(&mut self, original: &str) -> Vec<u8> {
        let value = self.text(original).replace(|char: char| char.is_ascii_control(), "");
        self.note(&value);
        value.into_bytes()
    }
}
