//! `doorward client`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Role,
    tokens::v1::{AddClientRequest, Client, ListClientsRequest, Machine, RemoveClientRequest},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::workspace::Choice;
use crate::output::{self, List};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an OAuth client, and print its id and, this once, its secret
    ///
    /// With --redirect-uri, people sign in to it. Without, it is a machine client, which acts for itself.
    Add(Box<Add>),
    /// List OAuth clients, newest first
    List(List),
    /// Remove a client, and revoke all that it was granted
    Remove {
        /// Its id, or the name that `client add` gave it
        client: String,
    },
}

#[derive(clap::Args)]
pub struct Add {
    /// What people see
    name: String,
    /// Where the browser may be sent with a code; repeat it for several
    #[arg(long, value_name = "URI", alias = "redirect")]
    redirect_uri: Vec<String>,
    /// It has no secret [default with --redirect-uri]
    #[arg(long, requires = "redirect_uri", conflicts_with_all = ["confidential", "machine", "role", "jwks_file", "jwks_uri"])]
    public: bool,
    /// It has a secret [default without --redirect-uri]
    #[arg(long)]
    confidential: bool,
    /// Do not ask people for consent
    #[arg(long, requires = "redirect_uri", alias = "pre-approve")]
    pre_approved: bool,
    /// The most that it can be granted [default: every scope]
    #[arg(long, value_delimiter = ',')]
    scope: Vec<String>,
    /// Let it use client_credentials [default without --redirect-uri]
    #[arg(long)]
    machine: bool,
    #[command(flatten)]
    workspace: Choice,
    /// A machine client's role: viewer, editor or admin [default: editor]
    #[arg(long)]
    role: Option<Role>,
    /// It can only introspect tokens, of every workspace
    #[arg(long, conflicts_with_all = ["redirect_uri", "machine", "role", "workspace"])]
    introspect_only: bool,
    /// A JWK Set whose keys sign its assertions, in place of a secret
    #[arg(long, value_name = "FILE")]
    jwks_file: Option<PathBuf>,
    /// Where such a JWK Set is published
    #[arg(long, value_name = "URL", conflicts_with = "jwks_file")]
    jwks_uri: Option<String>,
    /// Its client id [default: a random one]
    #[arg(long)]
    id: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct RoleName(pub Role);

impl TryFrom<String> for RoleName {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        word.parse().map(Self)
    }
}

/// A client, as the flags of `client add` or a table in `apply`'s file describe it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    name: Option<String>,
    redirect_uris: Vec<String>,
    public: Option<bool>,
    confidential: bool,
    pre_approved: bool,
    scopes: Vec<String>,
    machine: Option<bool>,
    workspace: String,
    role: Option<RoleName>,
    introspect_only: bool,
    jwks_file: Option<PathBuf>,
    jwks_uri: Option<String>,
}

impl Settings {
    /// Files are relative to `dir`.
    pub fn into_request(self, id: String, dir: &Path) -> anyhow::Result<AddClientRequest> {
        let read = |file: PathBuf| {
            std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))
        };
        let jwks = self.jwks_file.map(|file| read(dir.join(file))).transpose()?.unwrap_or_default();
        let (workspace, role) = (self.workspace, self.role.map(|RoleName(role)| role));
        let has_people = !self.redirect_uris.is_empty();
        let names_machine = self.machine == Some(true) || role.is_some() || !workspace.is_empty();
        let is_no_machine = self.machine == Some(false) || self.introspect_only;
        ensure!(
            !(names_machine && is_no_machine),
            "client {id:?}: only a machine has a workspace and a role"
        );
        let is_machine = names_machine || !(has_people || is_no_machine);
        let has_proof = self.confidential || is_machine || !jwks.is_empty() || self.jwks_uri.is_some();
        Ok(AddClientRequest {
            name: self.name.unwrap_or_else(|| id.clone()),
            id,
            redirect_uris: self.redirect_uris,
            public: self.public.unwrap_or(has_people && !has_proof),
            pre_approved: self.pre_approved,
            scopes: self
                .scopes
                .iter()
                .flat_map(|scopes| scopes.split_whitespace())
                .map(String::from)
                .collect(),
            machine: is_machine.then(|| Machine { workspace, role: role.unwrap_or_default().into() }),
            jwks: jwks.trim_start_matches('\u{feff}').to_owned(),
            jwks_uri: self.jwks_uri.unwrap_or_default(),
        })
    }
}

impl Add {
    fn request(self) -> anyhow::Result<AddClientRequest> {
        let settings = Settings {
            name: Some(self.name),
            redirect_uris: self.redirect_uri,
            public: self.public.then_some(true),
            confidential: self.confidential,
            pre_approved: self.pre_approved,
            scopes: self.scope,
            machine: self.machine.then_some(true),
            workspace: self.workspace.into(),
            role: self.role.map(RoleName),
            introspect_only: self.introspect_only,
            jwks_file: self.jwks_file,
            jwks_uri: self.jwks_uri,
        };
        settings.into_request(self.id.unwrap_or_default(), Path::new(""))
    }
}

impl Command {
    pub async fn run(self, tokens: Channel) -> anyhow::Result<()> {
        let mut clients = tokens.clients();
        match self {
            Self::Add(add) => {
                let as_json = add.json;
                let added = clients.add_client(add.request()?).await?.into_inner();
                let client = added.client.unwrap_or_default();
                let (mut object, mut lines) = (row(&client), format!("client_id: {}", client.id));
                if !added.secret.is_empty() {
                    eprintln!("The secret will not be shown again.");
                    lines = format!("{lines}\nclient_secret: {}", added.secret);
                    object["client_secret"] = added.secret.into();
                }
                output::print(if as_json { format!("{object:#}") } else { lines })
            }
            Self::List(list) => {
                let listed = clients.list_clients(ListClientsRequest::default()).await?.into_inner().clients;
                let columns = ["id", "name", "origin", "type", "redirect_uris", "workspace_id", "role"];
                list.print(&columns, listed.iter().map(row))
            }
            Self::Remove { client } => {
                let request = RemoveClientRequest { client };
                let removed = clients.remove_client(request).await?.into_inner().client.unwrap_or_default();
                eprintln!("Removed {} ({}).", removed.id, output::printable(&removed.name));
                Ok(())
            }
        }
    }
}

fn row(client: &Client) -> Value {
    json!({
        "id": client.id,
        "client_id": client.id,
        "name": client.name,
        "origin": client.origin().to_string(),
        "type": if client.public { "public" } else { "confidential" },
        "redirect_uris": client.redirect_uris,
        "pre_approved": client.pre_approved,
        "scopes": (!client.scopes.is_empty()).then_some(&client.scopes),
        "workspace_id": client.machine.as_ref().map(|machine| &machine.workspace),
        "role": client.machine.as_ref().map(|machine| machine.role().to_string()),
        "created": output::time(client.create_time),
    })
}
