//! `doorward apply`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use doorward_channel::Channel;
use doorward_proto::tokens::v1::{
    ApplyAction, ApplyRequest, DesiredPerson, DesiredWorkspace, Difference, Membership,
    apply_service_client::ApplyServiceClient,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{self, RoleName};
use crate::{
    config::Config,
    output::{self, List},
};

#[derive(clap::Args)]
pub struct Command {
    /// A TOML file with [workspaces.ID], [people."EMAIL"] and [clients.ID] tables
    file: PathBuf,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also remove what `apply` once added and the file no longer lists
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    list: List,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ApplyFile {
    workspaces: BTreeMap<String, WorkspaceTable>,
    people: BTreeMap<String, PersonTable>,
    clients: BTreeMap<String, client::Settings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WorkspaceTable {
    name: Option<String>,
    disabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct PersonTable {
    operator: bool,
    disabled: Option<bool>,
    memberships: BTreeMap<String, RoleName>,
}

impl ApplyFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text =
            std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = text.trim_start_matches('\u{feff}');
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("{}:{}: {}", path.display(), before.matches('\n').count() + 1, error.message())
        })
    }

    /// Other files are relative to `dir`.
    pub fn into_request(self, dir: &Path) -> anyhow::Result<ApplyRequest> {
        let workspace = |(id, WorkspaceTable { name, disabled })| DesiredWorkspace { id, name, disabled };
        let membership = |(workspace_id, RoleName(role))| Membership { workspace_id, role: role.into() };
        let person = |(user, PersonTable { operator, disabled, memberships })| DesiredPerson {
            user,
            operator,
            disabled,
            memberships: memberships.into_iter().map(membership).collect(),
        };
        let clients = self.clients.into_iter().map(|(id, settings)| settings.into_request(id, dir));
        Ok(ApplyRequest {
            workspaces: self.workspaces.into_iter().map(workspace).collect(),
            people: self.people.into_iter().map(person).collect(),
            clients: clients.collect::<Result<_, _>>()?,
            ..Default::default()
        })
    }
}

impl Command {
    pub async fn run(self, tokens: Channel, config: &Config) -> anyhow::Result<()> {
        let request = ApplyRequest {
            dry_run: self.dry_run,
            prune: self.prune,
            existing_people_only: !config.sign_in.uses_passwords(),
            ..ApplyFile::read(&self.file)?.into_request(self.file.parent().unwrap_or(Path::new("")))?
        };
        let mut service = ApplyServiceClient::new(tokens);
        let differences = service.apply(request).await?.into_inner().differences;
        if self.list.json {
            self.list.print(&[], differences.iter().map(row))?;
        } else {
            differences.iter().try_for_each(|difference| output::print(line(difference)))?;
        }
        match differences.iter().filter(|it| it.action() != ApplyAction::Skip).count() {
            0 => eprintln!("Nothing to change."),
            count if self.dry_run => eprintln!("This was a dry run. Changes to make: {count}."),
            count => eprintln!("Changes made: {count}."),
        }
        if differences.iter().any(|difference| !difference.secret.is_empty()) {
            eprintln!("A client's secret will not be shown again.");
        }
        Ok(())
    }
}

fn line(difference: &Difference) -> String {
    let Difference { kind, name, detail, secret, .. } = difference;
    let detail = if detail.is_empty() { String::new() } else { format!(" ({detail})") };
    let line = output::printable(&format!("{:<6} {kind} {name}{detail}", difference.action().to_string()));
    if secret.is_empty() { line } else { format!("{line}\n       client_secret: {secret}") }
}

fn row(difference: &Difference) -> Value {
    let Difference { kind, name, detail, secret, .. } = difference;
    let mut row =
        json!({ "action": difference.action().to_string(), "kind": kind, "name": name, "detail": detail });
    if !secret.is_empty() {
        row["client_secret"] = secret.as_str().into();
    }
    row
}
