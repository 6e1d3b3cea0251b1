//! What stands in for a client's metadata document when it cannot be fetched, as on a server with no internet access.

use std::collections::HashMap;

use super::{Client, Kind, documents};
use crate::{Settings, SetupError};

/// The id, name and redirect URIs that these public clients publish.
pub const BUILT_IN: [(&str, &str, &str); 4] = [
    ("https://claude.ai/oauth/claude-code-client-metadata", "Claude Code", LOOPBACK),
    ("https://chatgpt.com/oauth/codex/client.json", "Codex", LOOPBACK),
    (
        "https://claude.ai/oauth/mcp-oauth-client-metadata",
        "Claude",
        "https://claude.ai/api/mcp/auth_callback",
    ),
    (
        "https://vscode.dev/oauth/client-metadata.json",
        "Visual Studio Code",
        "http://127.0.0.1/ https://vscode.dev/redirect",
    ),
];
const LOOPBACK: &str = "http://localhost/callback http://127.0.0.1/callback";

/// The documents of `oauth.metadata_documents.copies`.
pub struct Copies(HashMap<String, Client>);

impl Copies {
    pub fn read(settings: &Settings) -> Result<Self, SetupError> {
        let copies = settings.oauth.metadata_documents.copies.iter().map(|(id, file)| {
            let json = std::fs::read(settings.dir.join(file)).map_err(|cause| cause.to_string());
            let client = json.and_then(|json| documents::parse(id, &json)).map_err(|cause| {
                SetupError(format!("oauth.metadata_documents.copies: {}: {cause}", file.display()))
            })?;
            Ok((id.clone(), client))
        });
        copies.collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, id: &str) -> Option<Client> {
        self.0.get(id).cloned().or_else(|| built_in(id))
    }
}

fn built_in(id: &str) -> Option<Client> {
    let (name, redirect_uris) = match BUILT_IN.iter().find(|(known, ..)| *known == id) {
        Some((_, name, redirect_uris)) => (*name, (*redirect_uris).to_owned()),
        // Codex also has a document for each server, with the same segment in its URL and in its callback.
        None => {
            let segment =
                id.strip_prefix("https://chatgpt.com/oauth/codex/")?.strip_suffix("/client.json")?;
            let is_plain = segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            is_plain.then(|| ("Codex", LOOPBACK.replace("/callback", &format!("/callback/{segment}"))))?
        }
    };
    let (id, name) = (id.to_owned(), name.to_owned());
    Some(Client { id, name, redirect_uris, kind: Kind::Document, public: true, ..Default::default() })
}
