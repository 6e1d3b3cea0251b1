//! The `[server.tls]` table.

use std::path::PathBuf;

use doorward_support::Secret;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Table")]
#[schemars(rename = "ServerTls")]
pub enum Settings {
    Files { cert_file: PathBuf, key: Secret },
    Acme(AcmeSettings),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Table {
    /// The PEM certificate chain. It is read again when it changes.
    cert_file: Option<PathBuf>,
    /// The PEM private key, likewise.
    key: Option<Secret>,
    /// In place of those, gets and renews a certificate for the hosts of `public_url` and `trusted_origins`.
    acme: Option<AcmeSettings>,
}

impl TryFrom<Table> for Settings {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        match table {
            Table { cert_file: Some(cert_file), key: Some(key), acme: None } => {
                Ok(Self::Files { cert_file, key })
            }
            Table { cert_file: None, key: None, acme: Some(acme) } => Ok(Self::Acme(acme)),
            _ => Err("expected either `cert_file` and `key`, or `acme`"),
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Acme")]
pub struct AcmeSettings {
    /// An email address for the account. Setting it accepts the authority's terms of service.
    pub contact: String,
    /// The authority's directory. `outbound.ca_file` applies to it.
    #[serde(default = "lets_encrypt")]
    pub directory: Url,
}

fn lets_encrypt() -> Url {
    "https://acme-v02.api.letsencrypt.org/directory".parse().expect("it is a URL")
}
