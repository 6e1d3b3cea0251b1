//! A small notes API, shaped for a context window.
