//! Doorward's audit trail.
