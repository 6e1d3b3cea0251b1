//! What a process prints besides its messages. A bounded amount is logged, and the last lines explain a failure.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::io::AsyncRead;

use crate::{
    credential::Credential,
    upstream::mcp::transport::{Line, Lines},
};

const MAX_READ_BYTES: usize = 16 << 10;
const MAX_LOGGED_CHARS: usize = 500;
const LINES_PER_WINDOW: u64 = 100;
const WINDOW: Duration = Duration::from_secs(10);
const KEPT_LINES: usize = 12;

pub struct ProcessLog {
    source: String,
    credential: Arc<Credential>,
    state: Mutex<State>,
}

struct State {
    last_lines: VecDeque<String>,
    window_start: Instant,
    in_window: u64,
}

impl ProcessLog {
    pub fn new(source: String, credential: Arc<Credential>) -> Self {
        let state = State { last_lines: VecDeque::new(), window_start: Instant::now(), in_window: 0 };
        Self { source, credential, state: Mutex::new(state) }
    }

    pub async fn read(&self, stderr: impl AsyncRead + Unpin) {
        let mut lines = Lines::new(stderr);
        while let Some(line) = lines.next(|length| length > MAX_READ_BYTES).await {
            match line {
                Line::Whole(line) => self.write("stderr", &line),
                // It may be cut in the middle of a secret, which could then not be found.
                Line::Start(_) => self.write("stderr", b"(a line that is too long)"),
                Line::End(_) => {}
            }
        }
    }

    pub fn write(&self, stream: &'static str, line: &[u8]) {
        let line = self.credential.scrub(String::from_utf8_lossy(line).trim_end());
        let printable = line.chars().map(|it| if it.is_control() { ' ' } else { it });
        let line: String = printable.take(MAX_LOGGED_CHARS).collect();
        if line.is_empty() {
            return;
        }
        let (source, mut state) = (&self.source, self.state.lock());
        if state.window_start.elapsed() >= WINDOW {
            (state.window_start, state.in_window) = (Instant::now(), 0);
        }
        state.in_window += 1;
        if state.in_window <= LINES_PER_WINDOW {
            tracing::info!(source, stream, line, "a server printed");
        } else if state.in_window == LINES_PER_WINDOW + 1 {
            tracing::warn!(source, "a server prints too much; the rest of these {WINDOW:?} is not logged");
        }
        if state.last_lines.len() == KEPT_LINES {
            state.last_lines.pop_front();
        }
        state.last_lines.push_back(line);
    }

    /// For a fresh attempt, which earlier lines would not explain.
    pub fn forget(&self) {
        self.state.lock().last_lines.clear();
    }

    /// `cause`, followed by the last lines if there are any.
    pub fn explain(&self, cause: &str) -> String {
        match self.state.lock().last_lines.make_contiguous() {
            [] => cause.to_owned(),
            lines => format!("{cause}; it last printed: {}", lines.join(" | ")),
        }
    }
}
