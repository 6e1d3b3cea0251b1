//! Gathers a stream of replies into one result, which says whether it is all of them.

use std::time::Duration;

use serde_json::Value;

use crate::settings::StreamLimits;

/// The limit that was reached.
#[derive(thiserror::Error, Debug)]
pub enum Limit {
    #[error("{0} messages")]
    Count(usize),
    #[error("{0} bytes")]
    Bytes(usize),
    #[error("{0:?}")]
    Time(Duration),
}

/// Messages as JSON, with commas between them.
#[derive(Default)]
pub struct MessageBuffer {
    pub count: usize,
    pub json: Vec<u8>,
}

impl MessageBuffer {
    pub fn add(&mut self, message: Vec<u8>, limits: &StreamLimits) -> Result<(), Limit> {
        if self.count >= limits.max_messages {
            return Err(Limit::Count(limits.max_messages));
        }
        if self.json.len() + message.len() > limits.max_bytes {
            return Err(Limit::Bytes(limits.max_bytes));
        }
        self.json.extend((self.count > 0).then_some(b','));
        self.json.extend(message);
        self.count += 1;
        Ok(())
    }

    /// The verdict comes first, so that it is on the first page of a long result.
    pub fn into_result(self, is_complete: bool, limit: Option<&Limit>) -> Vec<u8> {
        let note = limit.map(|limit| {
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
