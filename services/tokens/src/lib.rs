//! Doorward's people, workspaces, tokens and sessions.
