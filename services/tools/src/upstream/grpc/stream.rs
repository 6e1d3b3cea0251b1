//! Gathers a stream of replies into one result, which says whether it is all of them.

use std::time::Duration;

use doorward_support::duration;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// A source's `stream` table: where a server-streaming method is cut.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct StreamLimits {
    /// The most messages in a result.
    pub max_messages: usize,
    /// The most that they may take together, as JSON.
    pub max_bytes: usize,
    /// How long the stream is read, if the source's `timeout` is no shorter.
    #[serde(with = "duration::AboveZero")]
    pub max_time: Duration,
}

impl Default for StreamLimits {
    fn default() -> Self {
        Self { max_messages: 100, max_bytes: 1 << 20, max_time: Duration::from_secs(10) }
    }
}

/// The limit that was reached.
#[derive(thiserror::Error, Debug)]
pub enum Cut {
    #[error("{0} messages")]
    Count(usize),
    #[error("{0} bytes")]
    Bytes(usize),
    #[error("{0:?}")]
    Time(Duration),
}

/// Messages as JSON, with commas between them.
#[derive(Default)]
pub struct Gathered {
    pub count: usize,
    pub json: Vec<u8>,
}

impl Gathered {
    pub fn add(&mut self, message: Vec<u8>, limits: &StreamLimits) -> Result<(), Cut> {
        if self.count >= limits.max_messages {
            return Err(Cut::Count(limits.max_messages));
        }
        if self.json.len() + message.len() > limits.max_bytes {
            return Err(Cut::Bytes(limits.max_bytes));
        }
        self.json.extend((self.count > 0).then_some(b','));
        self.json.extend(message);
        self.count += 1;
        Ok(())
    }

    /// The verdict comes first, so that it is on the first page of a long result.
    pub fn into_result(self, is_complete: bool, cut: Option<&Cut>) -> Vec<u8> {
        let note = cut.map(|limit| {
            let text = format!(
                "The stream was cut at the limit of {limit}, and there may be more. The call was cancelled there; \
                 whatever it had done stands."
            );
            format!(r#""note":{},"#, Value::from(text))
        });
        let head = format!(r#"{{"complete":{is_complete},{}"messages":["#, note.unwrap_or_default());
        [head.as_bytes(), &self.json, b"]}"].concat()
    }
}
