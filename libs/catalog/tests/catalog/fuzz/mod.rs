//! Mutations of valid documents, calls and replies.

mod documents;
mod redaction;
