//! A stored page as bytes: a `ToolResult` message, compressed if that makes it smaller.

use doorward_proto::tools::v1::ToolResult;
use lz4_flex::block;
use prost::Message;

/// No message starts with it, since no field has the number 0. An LZ4 block follows, after its original length.
const COMPRESSED: u8 = 0;

pub fn encode(page: &ToolResult) -> Vec<u8> {
    let plain = page.encode_to_vec();
    let compressed = block::compress_prepend_size(&plain);
    if compressed.len() < plain.len() { [&[COMPRESSED], &compressed[..]].concat() } else { plain }
}

/// How much memory [`decode`] needs.
pub fn decoded_length(encoded: &[u8]) -> usize {
    match encoded {
        [COMPRESSED, rest @ ..] => block::uncompressed_size(rest).map_or(0, |(length, _)| length),
        plain => plain.len(),
    }
}

pub fn decode(encoded: Vec<u8>) -> Option<ToolResult> {
    let plain = match &encoded[..] {
        [COMPRESSED, rest @ ..] => block::decompress_size_prepended(rest).ok()?,
        _ => encoded,
    };
    ToolResult::decode(bytes::Bytes::from(plain)).ok()
}
