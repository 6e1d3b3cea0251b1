//! The frames between a worker and its parent: two lengths, a header in JSON, and a body in JSON or plain text.
//!
//! They take turns. The parent sends one [`Event`], and the worker answers with [`Message`]s, of which the last is
//! `Idle`, `Returned` or `Threw`.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub const PREFIX_BYTES: usize = 8;
/// Of a frame from a worker, and so of a call's arguments and of a returned value.
pub const MAX_MESSAGE_BYTES: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// The body is the code.
    Start(Start),
    /// A call or a sleep has ended, at `now`. The body of a call's is `{"error"}`, or else has `data` and what qualifies it.
    Settled { id: u32, now: i64 },
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    /// Of `Math.random`.
    pub seed: [u8; 32],
    /// Milliseconds since 1970.
    pub now: i64,
    /// The JSON of `args`, for a script that is a tool.
    pub arguments: Option<String>,
    pub max_memory_bytes: usize,
    pub max_log_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The body is the arguments. With `wants_parameters`, the reply also outlines the arguments that the tool has.
    Call {
        id: u32,
        tool: String,
        wants_parameters: bool,
    },
    Sleep {
        id: u32,
        millis: u32,
    },
    /// The body is one entry.
    Log,
    /// Nothing more can happen until the next event.
    Idle,
    /// The body is the value, as JSON.
    Returned,
    /// The body says what went wrong, and where.
    Threw,
}

/// The lengths of the header and of the body.
pub fn lengths([a, b, c, d, e, f, g, h]: [u8; PREFIX_BYTES]) -> (usize, usize) {
    (u32::from_le_bytes([a, b, c, d]) as usize, u32::from_le_bytes([e, f, g, h]) as usize)
}

pub fn write(output: &mut (impl Write + ?Sized), header: &impl Serialize, body: &[u8]) -> io::Result<()> {
    let header = serde_json::to_vec(header)?;
    for length in [header.len(), body.len()] {
        output.write_all(&u32::try_from(length).map_err(io::Error::other)?.to_le_bytes())?;
    }
    output.write_all(&header)?;
    output.write_all(body)
}

/// For the worker, which trusts its parent's lengths.
pub fn read<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<(T, String)> {
    let mut prefix = [0; PREFIX_BYTES];
    input.read_exact(&mut prefix)?;
    let (header, body) = lengths(prefix);
    let (mut header, mut body) = (vec![0; header], vec![0; body]);
    input.read_exact(&mut header)?;
    input.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&header)?, String::from_utf8(body).map_err(io::Error::other)?))
}
