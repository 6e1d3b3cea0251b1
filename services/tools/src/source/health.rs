//! How a source's calls, and the reading of its definitions, have gone.

use std::time::SystemTime;

use crate::upstream::UpstreamError;

#[derive(Default)]
pub struct Health {
    pub answered: Option<SystemTime>,
    pub unanswered: Option<SystemTime>,
    /// Why the latest call got no answer.
    pub call_error: Option<String>,
    /// Why the newest definitions are not being served.
    pub definitions_error: Option<String>,
}

impl Health {
    pub fn note_call(&mut self, error: Option<&UpstreamError>) {
        let last = if error.is_none() { &mut self.answered } else { &mut self.unanswered };
        *last = Some(SystemTime::now());
        self.call_error = error.map(UpstreamError::to_string);
    }
}
