//! The `[oauth]` table.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, time::Duration};

use doorward_proto::scope;
use doorward_protocol::oauth::is_scope_token;
use doorward_support::{Secret, duration};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OauthSettings {
    /// Whether clients can connect with OAuth. Personal tokens work either way.
    pub enabled: bool,
    /// The scopes that clients may be granted. Without `mcp:write`, OAuth clients can only read.
    #[serde(deserialize_with = "scopes")]
    pub scopes: Vec<String>,
    /// How long an authorization code can be redeemed.
    #[serde(with = "duration::Lifetime")]
    pub code_lifetime: Duration,
    /// How long an access token works.
    #[serde(with = "duration::Lifetime")]
    pub access_token_lifetime: Duration,
    /// How long a connection lasts without being refreshed.
    #[serde(with = "duration::Lifetime")]
    pub refresh_token_lifetime: Duration,
    /// How long a spent refresh token may be sent again without ending its grant. `0` is strict.
    #[serde(with = "duration::Any")]
    pub refresh_grace: Duration,
    /// Whether metadata says that authorization responses carry `iss`. They do either way. Codex 0.143 to
    /// 0.145 needs `false`.
    pub advertise_iss: bool,
    /// A P-256 private key in PKCS#8 PEM to sign with, in place of generated keys.
    pub signing_key: Option<Secret>,
    /// More such keys, which are published and accepted but do not sign.
    pub previous_signing_keys: Vec<Secret>,
    /// Dynamic client registration.
    pub registration: Registration,
    /// Clients whose id is the URL of their metadata.
    pub metadata_documents: MetadataDocuments,
    /// For each assistant's name, the hosts and app schemes (`cursor:`) by which its connections are recognised.
    /// These come before the built-in rules.
    pub assistants: BTreeMap<String, Vec<String>>,
}

impl Default for OauthSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            scopes: vec![scope::READ.to_owned(), scope::WRITE.to_owned()],
            code_lifetime: Duration::from_mins(1),
            access_token_lifetime: Duration::from_mins(15),
            refresh_token_lifetime: Duration::from_hours(30 * 24),
            refresh_grace: Duration::from_mins(2),
            advertise_iss: true,
            signing_key: None,
            previous_signing_keys: Vec::new(),
            registration: Registration::default(),
            metadata_documents: MetadataDocuments::default(),
            assistants: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Registration {
    /// Whether clients may register themselves.
    pub enabled: bool,
    /// How many registrations that nobody has ever approved are kept. The oldest make room.
    pub max_unused: NonZeroU32,
    /// How long such a registration is kept.
    #[serde(with = "duration::Lifetime")]
    pub unused_lifetime: Duration,
}

impl Default for Registration {
    fn default() -> Self {
        Self {
            enabled: true,
            max_unused: const { NonZeroU32::new(10_000).expect("it is not zero") },
            unused_lifetime: Duration::from_hours(30 * 24),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct MetadataDocuments {
    /// Whether such clients are accepted.
    pub enabled: bool,
    /// If any are listed, documents and keys come only from these hosts. Through an egress proxy, an empty list
    /// means the hosts of the known assistants.
    pub allowed_hosts: Vec<String>,
    /// Hosts that may be fetched although their address is not public.
    pub private_hosts: Vec<String>,
    /// For a client id, a file with its document, to use when the document cannot be fetched.
    pub copies: BTreeMap<String, PathBuf>,
}

impl Default for MetadataDocuments {
    fn default() -> Self {
        Self { enabled: true, allowed_hosts: Vec::new(), private_hosts: Vec::new(), copies: BTreeMap::new() }
    }
}

fn scopes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let scopes = Vec::<String>::deserialize(deserializer)?;
    if let Some(odd) = scopes.iter().find(|scope| !is_scope_token(scope)) {
        return Err(D::Error::custom(format!("a scope is one word of ASCII without quotes, found {odd:?}")));
    }
    if !scopes.iter().any(|offered| offered == scope::READ) {
        return Err(D::Error::custom(format!("expected {} among the scopes", scope::READ)));
    }
    Ok(scopes)
}
