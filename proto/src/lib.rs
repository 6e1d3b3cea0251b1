//! The gRPC contracts between Doorward's roles, and what their generated types say of themselves.

mod actor;
mod audit_query;
mod caller;
mod errors;
mod methods;

pub use actor::AdminScope;
pub use caller::scope;
pub use methods::{DESCRIPTORS, METHODS, Method, RpcRequest, accepts_admin_token, method_name};
pub use prost_types::Timestamp;

macro_rules! packages {
    ($($name:ident),*) => {$(
        pub mod $name {
            pub mod v1 {
                include!(concat!(env!("OUT_DIR"), "/doorward.", stringify!($name), ".v1.rs"));
            }
        }
    )*};
}

packages!(audit, identity, limits, tokens, tools);

/// The endpoint that a credential is for unless it names another.
pub const DEFAULT_RESOURCE: &str = "/mcp";
/// Where the admin API is, and so what a token with the scope `admin` is for.
pub const ADMIN_RESOURCE: &str = "/admin/api";
pub const PERSONAL_TOKEN_PREFIX: &str = "dw_pat_";

/// Gives an enum the lower-case words that people and the database use for it.
macro_rules! words {
    ($enum:ty, $prefix:literal, $expected:literal) => {
        impl std::fmt::Display for $enum {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(&self.as_str_name().trim_start_matches($prefix).to_ascii_lowercase())
            }
        }

        impl std::str::FromStr for $enum {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                Self::from_str_name(&format!("{}{}", $prefix, word.to_ascii_uppercase()))
                    .filter(|value| *value != Self::Unspecified)
                    .ok_or_else(|| format!("expected {}, found {word:?}", $expected))
            }
        }
    };
}

words!(audit::v1::Outcome, "OUTCOME_", "an outcome");
words!(identity::v1::Role, "ROLE_", "viewer, editor or admin");
words!(tokens::v1::OauthErrorCode, "OAUTH_ERROR_CODE_", "an OAuth error code");
words!(tokens::v1::ClientOrigin, "CLIENT_ORIGIN_", "an origin");
words!(tokens::v1::KeyState, "KEY_STATE_", "a state");
words!(tokens::v1::ApplyAction, "APPLY_ACTION_", "an action");
words!(tokens::v1::Action, "ACTION_", "an action");
words!(tokens::v1::SignInError, "SIGN_IN_ERROR_", "a sign-in error");
words!(tools::v1::ApprovalState, "APPROVAL_STATE_", "a state");
