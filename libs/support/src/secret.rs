//! A secret as configuration writes it.

use std::{
    borrow::Cow,
    fmt,
    path::{Path, PathBuf},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use secrecy::{ExposeSecret, SecretString};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};

/// Says where a secret is. It is read only by the role that needs it, so others can run without it.
#[derive(Clone, Debug)]
pub enum Secret {
    Literal(SecretString),
    Env(String),
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("the environment variable {0} is not set")]
    Unset(String),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("the secret is empty")]
    Empty,
}

impl Secret {
    /// Reads the secret; a file is looked for relative to `dir`.
    pub fn read(&self, dir: &Path) -> Result<SecretString, SecretError> {
        let text = match self {
            Self::Literal(secret) => secret.expose_secret().to_owned(),
            Self::Env(name) => std::env::var(name).map_err(|_| SecretError::Unset(name.clone()))?,
            Self::File(path) => {
                let path = dir.join(path);
                std::fs::read_to_string(&path).map_err(|cause| SecretError::Unreadable(path, cause))?
            }
        };
        match Self::trim(&text) {
            "" => Err(SecretError::Empty),
            secret => Ok(secret.into()),
        }
    }

    /// Without the byte order mark and final line break that editors and `echo` add, which nobody means.
    pub fn trim(text: &str) -> &str {
        text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n'])
    }
}

impl From<&str> for Secret {
    fn from(literal: &str) -> Self {
        Self::Literal(literal.into())
    }
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "title": "secret",
            "type": ["string", "object"],
            "properties": {
                "env": { "description": "The environment variable that holds it.", "type": "string" },
                "file": { "description": "The file that holds it.", "type": "string" },
            },
            "additionalProperties": false,
            "minProperties": 1,
            "maxProperties": 1,
        })
    }
}

// Written out because serde's own errors would quote the value, or hide which key was misspelt.
impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SecretVisitor)
    }
}

struct SecretVisitor;

const FORMS: &str = r#"a quoted string, { env = "NAME" } or { file = "path" }"#;

impl<'de> Visitor<'de> for SecretVisitor {
    type Value = Secret;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(FORMS)
    }

    fn visit_str<E>(self, literal: &str) -> Result<Secret, E> {
        Ok(literal.into())
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Secret, E> {
        Err(E::invalid_type(de::Unexpected::Other("a number"), &self))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Secret, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Reference {
            env: Option<String>,
            file: Option<PathBuf>,
        }

        match Reference::deserialize(MapAccessDeserializer::new(map))? {
            Reference { env: Some(name), file: None } => Ok(Secret::Env(name)),
            Reference { env: None, file: Some(path) } => Ok(Secret::File(path)),
            _ => Err(de::Error::custom(format_args!("expected {FORMS}"))),
        }
    }
}
