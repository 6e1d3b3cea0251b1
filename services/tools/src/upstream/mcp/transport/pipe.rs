//! The stdio transport: one message to a line.

use std::sync::Arc;

use bytes::Bytes;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
};

use super::{
    lines::{Line, Lines},
    router::Router,
};
use crate::{
    credential::Credential,
    upstream::{error::UpstreamError, mcp::message::Message},
};

/// Past this many, callers wait for the process to read.
const QUEUED_LINES: usize = 64;

pub struct Pipe {
    pub router: Arc<Router>,
    /// What the process was started with.
    pub credential: Arc<Credential>,
    lines: mpsc::Sender<Vec<u8>>,
}

impl Pipe {
    /// Also gives the work of writing to `stdin`. A caller who gave up in mid-line would break the next message.
    pub fn new<W: AsyncWrite + Unpin>(
        mut stdin: W,
        credential: Arc<Credential>,
    ) -> (Self, impl Future<Output = ()>) {
        let (lines, mut queue) = mpsc::channel::<Vec<u8>>(QUEUED_LINES);
        let write = async move {
            while let Some(mut lines) = queue.recv().await {
                lines.push(b'\n');
                while let Ok(line) = queue.try_recv() {
                    lines.extend(line);
                    lines.push(b'\n');
                }
                if stdin.write_all(&lines).await.is_err() {
                    return;
                }
            }
        };
        (Self { router: Arc::default(), credential, lines }, write)
    }

    pub async fn send(&self, message: Vec<u8>) -> Result<(), UpstreamError> {
        self.lines.send(message).await.map_err(|_| UpstreamError::Broken.before_sending())
    }

    /// Routes messages until `stdout` is closed. A line of `max_bytes` is read even if no request is under way.
    /// `stray` is given whatever else the process prints.
    pub async fn read(&self, stdout: impl AsyncRead + Unpin, max_bytes: usize, stray: impl Fn(&[u8])) {
        let mut lines = Lines::new(stdout);
        while let Some(line) =
            lines.next(|length| length > max_bytes && length > self.router.max_bytes()).await
        {
            match line {
                Line::Whole(line) if self.route(&line) || line.trim_ascii().is_empty() => {}
                Line::Whole(line) => {
                    // What was printed with no line feed is before the next message.
                    let start = memchr::memmem::find(&line, b"{\"").filter(|start| *start > 0);
                    let start = start.filter(|start| self.route(&line.slice(*start..)));
                    stray(describe(&line[..start.unwrap_or(line.len())]));
                }
                Line::Start(piece) => {
                    stray(b"a line that is longer than `max_reply_bytes`");
                    self.router.fail_too_large(&piece);
                }
                Line::End(piece) => self.router.fail_too_large(&piece),
            }
        }
    }

    /// Whether the line is a message.
    fn route(&self, line: &Bytes) -> bool {
        let message = Message::parse(line);
        let is_message = message.method.is_some() || message.result.or(message.error).is_some();
        if is_message && let Some(response) = self.router.route(&message, line) {
            _ = self.lines.try_send(response.to_string().into());
        }
        is_message
    }
}

/// A broken message may hold private fields, which must not reach the log.
fn describe(stray: &[u8]) -> &[u8] {
    if memchr::memmem::find(stray, b"\"jsonrpc\"").is_some() { b"a message that is not valid" } else { stray }
}
