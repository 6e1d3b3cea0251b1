//! Splits a `text/event-stream` into the data of its events (HTML, section 9.2.6).

use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};

#[derive(Default)]
pub struct EventParser {
    unread: BytesMut,
    /// How much of `unread` is known to hold no line break.
    searched: usize,
    /// A line feed that follows a carriage return ends no further line.
    after_return: bool,
    has_begun: bool,
    data: BytesMut,
    name: BytesMut,
    /// The name of the event that was last popped.
    pub last_name: BytesMut,
    /// Where the server lets the stream be taken up again, and after how long.
    pub last_id: Option<Bytes>,
    pub retry: Option<Duration>,
}

impl EventParser {
    pub fn push(&mut self, chunk: &[u8]) {
        self.unread.extend_from_slice(chunk);
    }

    /// The bytes of the event that is not yet whole.
    pub fn pending(&self) -> usize {
        self.unread.len() + self.data.len()
    }

    /// The next event that has data.
    pub fn pop(&mut self) -> Option<Bytes> {
        loop {
            let mut line = self.line()?;
            if !std::mem::replace(&mut self.has_begun, true) && line.starts_with("\u{feff}".as_bytes()) {
                line.advance(3);
            }
            if line.is_empty() {
                let data = self.data.split().freeze();
                self.last_name = std::mem::take(&mut self.name);
                if !data.trim_ascii().is_empty() {
                    return Some(data);
                }
            }
            let field = line.split_to(memchr::memchr(b':', &line).unwrap_or(line.len()));
            line.advance(if line.starts_with(b": ") { 2 } else { line.len().min(1) });
            match &field[..] {
                b"data" if self.data.is_empty() => self.data = line,
                b"data" => self.data.extend_from_slice(&[b"\n", &line[..]].concat()),
                b"event" => self.name = line,
                b"id" => self.last_id = Some(line.freeze()).filter(|id| !id.is_empty()),
                b"retry" => {
                    self.retry =
                        str::from_utf8(&line).ok().and_then(|it| it.parse().ok()).map(Duration::from_millis)
                }
                _ => {}
            }
        }
    }

    fn line(&mut self) -> Option<BytesMut> {
        if !self.unread.is_empty() && std::mem::take(&mut self.after_return) && self.unread[0] == b'\n' {
            self.unread.advance(1);
        }
        let Some(end) = memchr::memchr2(b'\n', b'\r', &self.unread[self.searched..]) else {
            self.searched = self.unread.len();
            return None;
        };
        let line = self.unread.split_to(std::mem::take(&mut self.searched) + end);
        self.after_return = self.unread.get_u8() == b'\r';
        Some(line)
    }
}
