//! Splits a process's output into lines, and holds no more of one than it is allowed to.

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

const READ_BYTES: usize = 8 << 10;
/// How much is kept of each end of a line that is too long.
const END_BYTES: usize = 512;

pub struct Lines<R> {
    reader: R,
    buffer: BytesMut,
    /// How much of `buffer` is known to hold no line feed.
    searched: usize,
    is_skipping: bool,
}

pub enum Line {
    /// Without its line feed.
    Whole(Bytes),
    /// The start of one that is too long, which may never end.
    Start(Bytes),
    /// The end of that one.
    End(Bytes),
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, buffer: BytesMut::new(), searched: 0, is_skipping: false }
    }

    /// `None` once the output is closed.
    pub async fn next(&mut self, is_too_long: impl Fn(usize) -> bool) -> Option<Line> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
                let length = self.searched + end;
                return Some(self.take(length, 1));
            }
            let length = self.buffer.len();
            if self.is_skipping || is_too_long(length) {
                let start = Bytes::copy_from_slice(&self.buffer[..length.min(END_BYTES)]);
                self.buffer = self.buffer[length.saturating_sub(END_BYTES)..].into();
                self.searched = self.buffer.len();
                if !std::mem::replace(&mut self.is_skipping, true) {
                    return Some(Line::Start(start));
                }
            }
            self.searched = self.buffer.len();
            self.buffer.reserve(READ_BYTES);
            if self.reader.read_buf(&mut self.buffer).await.unwrap_or(0) == 0 {
                let length = self.buffer.len();
                return (length > 0).then(|| self.take(length, 0));
            }
        }
    }

    fn take(&mut self, length: usize, line_feed: usize) -> Line {
        let line = self.buffer.split_to(length + line_feed).freeze().slice(..length);
        if length > READ_BYTES {
            // Else the buffer would stay this large for as long as the process lives.
            self.buffer = self.buffer[..].into();
        }
        self.searched = 0;
        match std::mem::take(&mut self.is_skipping) {
            true => Line::End(line.slice(length.saturating_sub(END_BYTES)..)),
            false => Line::Whole(line),
        }
    }
}
