//! Authorizes, runs and records Doorward's tool calls.
