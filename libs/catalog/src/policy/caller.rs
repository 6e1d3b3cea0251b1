//! Whoever is calling, as far as policy is concerned.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::PolicyError;
use crate::schema::Types;
use crate::text::suggestion;

/// Each role includes the ones before it.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Viewer,
    Editor,
    Admin,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Editor => "editor",
            Self::Admin => "admin",
        }
    }
}

/// An empty text is an attribute that the caller lacks.
#[derive(Debug, Default, Clone, Copy)]
pub struct Caller<'a> {
    pub subject: &'a str,
    pub email: &'a str,
    pub workspace: &'a str,
    pub workspace_name: &'a str,
    pub client: &'a str,
    /// The name of the endpoint that was called; empty for the main one.
    pub endpoint: &'a str,
    /// `None` has no tools.
    pub role: Option<Role>,
    pub scopes: &'a [String],
    pub groups: &'a [String],
    /// The identity provider did not list them, so a rule that reads `groups` cannot be evaluated.
    pub groups_unknown: bool,
    pub claims: Option<&'a BTreeMap<String, String>>,
}

impl<'a> Caller<'a> {
    /// The attributes that are one text each.
    pub(super) fn texts(&self) -> [(&'static str, &'a str); 7] {
        [
            ("subject", self.subject),
            ("email", self.email),
            ("workspace", self.workspace),
            ("workspace_name", self.workspace_name),
            ("client", self.client),
            ("endpoint", self.endpoint),
            ("role", self.role.map_or("", Role::as_str)),
        ]
    }
}

/// Names something about the caller, such as `caller.workspace` or `caller.claims.team`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallerAttribute(String);

impl CallerAttribute {
    const PREFIX: &str = "caller.";

    /// Whether `text` names an attribute or was surely meant to, as `Caller.email` and `calller.email` were.
    pub fn is_meant_by(text: &str) -> bool {
        let start = text.split_once('.').map(|(start, _)| start.trim_matches(['{', '$', ' ']).to_lowercase());
        start.is_some_and(|start| strsim::osa_distance(&start, "caller") <= 1)
    }

    /// The types that its text may spell. A claim can be anything, and an id or a name can be all digits.
    pub(super) fn types(&self) -> Types {
        match self.0.as_str() {
            "subject" | "email" | "role" => Types::STRING,
            name if name.starts_with("claims.") => Types::ANY,
            _ => Types::STRING | Types::INTEGER,
        }
    }

    /// An attribute that the caller lacks refuses the call: no default could be right.
    pub fn of<'a>(&self, caller: &Caller<'a>) -> Result<&'a str, PolicyError> {
        let value = match self.0.strip_prefix("claims.") {
            Some(claim) => caller.claims.and_then(|claims| claims.get(claim)).map(String::as_str),
            None => caller.texts().into_iter().find(|(name, _)| *name == self.0).map(|(_, value)| value),
        };
        value
            .filter(|value| !value.is_empty())
            .ok_or_else(|| PolicyError::Attribute(self.clone(), "is not known"))
    }
}

impl FromStr for CallerAttribute {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = Caller::default().texts().map(|(name, _)| name);
        let is_claim = |name: &str| name.strip_prefix("claims.").is_some_and(|claim| !claim.is_empty());
        match text.strip_prefix(Self::PREFIX) {
            Some(name) if names.contains(&name) || is_claim(name) => Ok(Self(name.to_owned())),
            _ => {
                let known = names.map(|name| format!("{}{name}", Self::PREFIX));
                let advice = match suggestion(text, known.iter().map(String::as_str)) {
                    none if none.is_empty() => {
                        format!("; there are {} and caller.claims.NAME", known.join(", "))
                    }
                    nearest => nearest,
                };
                Err(format!("`{text}` is not an attribute of the caller{advice}"))
            }
        }
    }
}

impl fmt::Display for CallerAttribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Self::PREFIX, self.0)
    }
}
