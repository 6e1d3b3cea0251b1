//! The revisions of MCP, and which of them a deployment serves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// Ordered from oldest to newest.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("enum" = Revision::NEWEST_FIRST))]
pub enum Revision {
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

/// The legacy revisions agree on a version once, in `initialize`; the modern ones name it in every request.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Era {
    Legacy,
    Modern,
}

impl Revision {
    const NEWEST_FIRST: [Self; 4] =
        [Self::V2026_07_28, Self::V2025_11_25, Self::V2025_06_18, Self::V2025_03_26];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Self::NEWEST_FIRST.into_iter().find(|revision| revision.as_str().as_bytes() == name)
    }

    pub(crate) fn era(self) -> Era {
        if self >= Self::V2026_07_28 { Era::Modern } else { Era::Legacy }
    }

    pub(crate) fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }

    pub(crate) fn has_structured_content(self) -> bool {
        self >= Self::V2025_06_18
    }

    /// Whether invalid arguments are a tool's result, which the model sees, rather than a protocol error.
    pub(crate) fn shows_invalid_arguments(self) -> bool {
        self >= Self::V2025_11_25
    }
}

impl TryFrom<String> for Revision {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::named(name.as_bytes()).ok_or_else(|| {
            let known = Self::NEWEST_FIRST.map(Self::as_str).join(", ");
            format!("unknown MCP revision {name:?}, expected one of {known}")
        })
    }
}

impl Serialize for Revision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// The revisions that are switched on: at least one, and by default all.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "Vec<Revision>")]
pub struct Revisions(Vec<Revision>);

impl Revisions {
    /// Newest first.
    pub fn iter(&self) -> impl Iterator<Item = Revision> {
        self.0.iter().copied()
    }

    pub(crate) fn of(&self, era: Era) -> impl Iterator<Item = Revision> {
        self.iter().filter(move |revision| revision.era() == era)
    }

    pub(crate) fn find(&self, era: Era, name: &str) -> Option<Revision> {
        self.of(era).find(|revision| revision.as_str() == name)
    }
}

impl Default for Revisions {
    fn default() -> Self {
        Self(Revision::NEWEST_FIRST.into())
    }
}

impl TryFrom<Vec<Revision>> for Revisions {
    type Error = &'static str;

    fn try_from(chosen: Vec<Revision>) -> Result<Self, Self::Error> {
        if chosen.is_empty() {
            return Err("at least one MCP revision must be served");
        }
        Ok(Self(Revision::NEWEST_FIRST.into_iter().filter(|revision| chosen.contains(revision)).collect()))
    }
}
