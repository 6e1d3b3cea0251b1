//! A reply's bytes: one buffer, into which long ready-made parts are spliced without being copied.

use std::{convert::Infallible, mem};

use axum::body::Body;
use bytes::Bytes;

/// Below this, copying is cheaper than one more part to send.
const SHARE_FROM_BYTES: usize = 8 << 10;
/// Room for what surrounds a reply's content.
const ENVELOPE_BYTES: usize = 512;

#[derive(Default)]
pub struct Output {
    /// Parts to be sent as they are, each with the place in `buffer` where it belongs.
    shared: Vec<(usize, Bytes)>,
    buffer: Vec<u8>,
}

impl Output {
    /// With room for a reply whose content is about so long.
    pub fn for_content(bytes: usize) -> Self {
        Self { shared: Vec::new(), buffer: Vec::with_capacity(ENVELOPE_BYTES + bytes) }
    }

    /// Appends what is already JSON.
    pub fn raw(&mut self, json: impl AsRef<[u8]>) -> &mut Self {
        self.buffer.extend_from_slice(json.as_ref());
        self
    }

    /// Like [`Self::raw`], with no copy if the part is long. It is not for a result, which may be a slice of a far
    /// larger reply, and would keep all of that in memory until the client reads it.
    pub fn share(&mut self, json: &Bytes) -> &mut Self {
        if json.len() < SHARE_FROM_BYTES {
            self.buffer.extend_from_slice(json);
        } else {
            self.shared.push((self.buffer.len(), json.clone()));
        }
        self
    }

    /// Appends `text` as a JSON string.
    pub fn string(&mut self, text: &str) -> &mut Self {
        doorward_json::string_into(text, &mut self.buffer);
        self
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        let offset = self.buffer.len();
        self.shared.extend(other.shared.into_iter().map(|(place, part)| (offset + place, part)));
        self.buffer.extend_from_slice(&other.buffer);
        self
    }

    /// In JSON a line break can only be white space.
    pub fn into_one_line(self) -> Vec<u8> {
        let mut line = self.into_parts().concat();
        line.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        line
    }

    pub fn len(&self) -> usize {
        self.buffer.len() + self.shared.iter().map(|(_, part)| part.len()).sum::<usize>()
    }

    pub fn into_body(self) -> Body {
        if self.shared.is_empty() {
            return self.buffer.into();
        }
        Body::from_stream(futures_util::stream::iter(self.into_parts().into_iter().map(Ok::<_, Infallible>)))
    }

    fn into_parts(self) -> Vec<Bytes> {
        let buffer = Bytes::from(self.buffer);
        let mut parts = Vec::with_capacity(2 * self.shared.len() + 1);
        let mut start = 0;
        for (place, part) in self.shared {
            parts.extend([buffer.slice(mem::replace(&mut start, place)..place), part]);
        }
        parts.push(buffer.slice(start..));
        parts
    }
}
