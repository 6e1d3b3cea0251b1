//! Shorthand for common queries of the audit trail.

use crate::audit::v1::QueryRequest;

impl QueryRequest {
    /// For the records of one person, by email or id.
    pub fn about(person: String) -> Self {
        if person.contains('@') {
            Self { email: person, ..Self::default() }
        } else {
            Self { subject: person, ..Self::default() }
        }
    }
}
