//! Why a bearer token is not enough, in words for the client (RFC 6750, section 3) and for the model behind it.

use doorward_proto::tokens::v1::{Action, Refusal};
use http::StatusCode;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub enum BearerError {
    NoToken,
    Malformed,
    Refused(Refusal),
    /// `scopes` are those held and those needed, since some clients ask for nothing but what is named.
    InsufficientScope {
        message: String,
        scopes: Vec<String>,
    },
}

impl BearerError {
    pub fn insufficient_scope(message: String, held: &[String], needed: Vec<String>) -> Self {
        let mut scopes = held.to_vec();
        scopes.extend(needed.into_iter().filter(|scope| !held.contains(scope)));
        Self::InsufficientScope { message, scopes }
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::NoToken | Self::Refused(_) => StatusCode::UNAUTHORIZED,
            Self::Malformed => StatusCode::BAD_REQUEST,
            Self::InsufficientScope { .. } => StatusCode::FORBIDDEN,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::NoToken => {
                "This server needs a bearer token in the Authorization header. Connect to it again with one."
            }
            Self::Malformed => "Send exactly one Authorization header, in the form `Bearer TOKEN`.",
            Self::Refused(Refusal { message, .. }) | Self::InsufficientScope { message, .. } => message,
        }
    }

    pub fn data(&self) -> Value {
        let (reason, action) = match self {
            Self::NoToken => ("missing_token", Action::Reconnect),
            Self::Malformed => ("invalid_request", Action::Reconnect),
            Self::InsufficientScope { .. } => ("insufficient_scope", Action::Reconnect),
            Self::Refused(refusal) => match refusal.action() {
                Action::Unspecified => (refusal.reason.as_str(), Action::ContactOperator),
                action => (refusal.reason.as_str(), action),
            },
        };
        json!({"reason": reason, "action": action.to_string(), "recoverable": action != Action::ContactOperator})
    }
}
