//! Why a caller has no credential for a source.

use doorward_proto::{
    audit::v1::Outcome,
    tools::v1::{Link, call_tool_response::Answer},
};

use crate::{admission::annotate, reply};

#[derive(Clone)]
pub enum Lack {
    /// They must provide one first.
    Link(Link),
    /// They can have none, for this reason.
    Refused(String),
    Unavailable,
}

impl Lack {
    /// What the audit trail and the caller are told. `detail` is the audit row's: a JSON object, or empty.
    pub fn explain(self, detail: &mut String) -> (Outcome, Answer) {
        let unsent = |why: &str| Answer::Result(reply::error(format!("Nothing was sent: {why}.")));
        let (word, outcome, answer) = match self {
            Self::Link(link) => ("unlinked", Outcome::Denied, Answer::Link(link)),
            Self::Refused(why) => ("refused", Outcome::Denied, unsent(&why)),
            Self::Unavailable => (
                "unavailable",
                Outcome::Error,
                unsent("no credential for the API could be obtained. Try again later"),
            ),
        };
        annotate(detail, "upstream_credential", word);
        (outcome, answer)
    }
}
