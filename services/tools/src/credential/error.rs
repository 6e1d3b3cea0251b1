//! Why a caller has no credential for a source.

use doorward_proto::tools::v1::Link;

#[derive(Clone)]
pub enum CredentialError {
    /// They must provide one first.
    Unlinked(Link),
    /// They can have none, for this reason.
    Refused(String),
    Unavailable,
}
