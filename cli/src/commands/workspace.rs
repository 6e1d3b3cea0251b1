//! `doorward workspace`.

use clap::builder::NonEmptyStringValueParser;
use doorward_channel::Channel;
use doorward_proto::tokens::v1::{
    AddWorkspaceRequest, ListWorkspacesRequest, UpdateWorkspaceRequest, Workspace,
};
use serde_json::{Value, json};

use crate::output::{self, List};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a workspace, and print its id
    Add {
        /// What people see
        name: String,
        /// What APIs and the audit trail see; it never changes [default: made from the name]
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        id: Option<String>,
    },
    /// List workspaces
    List(List),
    /// Suspend all tokens for a workspace
    Disable {
        /// Its id or name
        workspace: String,
    },
    /// Undo `disable`
    Enable {
        /// Its id or name
        workspace: String,
    },
}

/// The `--workspace` flag of other commands.
#[derive(clap::Args)]
pub struct Choice {
    /// A workspace's id or name
    // An unset shell variable must not turn "in this workspace" into "in all of them".
    #[arg(long, value_name = "W", value_parser = NonEmptyStringValueParser::new())]
    workspace: Option<String>,
}

impl From<Choice> for String {
    fn from(choice: Choice) -> Self {
        choice.workspace.unwrap_or_default()
    }
}

impl Command {
    pub async fn run(self, tokens: Channel) -> anyhow::Result<()> {
        match self {
            Self::Add { name, id } => {
                let request = AddWorkspaceRequest { name, id: id.unwrap_or_default() };
                let workspace = tokens.directory().add_workspace(request).await?.into_inner().workspace;
                let Workspace { id, name, .. } = workspace.unwrap_or_default();
                eprintln!("Added the workspace {name}.");
                output::print(id)
            }
            Self::List(list) => {
                let reply = tokens.directory().list_workspaces(ListWorkspacesRequest::default()).await?;
                list.print(&["id", "name", "disabled", "created"], reply.get_ref().workspaces.iter().map(row))
            }
            Self::Disable { workspace } => set_disabled(tokens, workspace, true).await,
            Self::Enable { workspace } => set_disabled(tokens, workspace, false).await,
        }
    }
}

async fn set_disabled(tokens: Channel, workspace: String, disabled: bool) -> anyhow::Result<()> {
    let request = UpdateWorkspaceRequest { workspace, disabled: Some(disabled), name: None };
    let workspace =
        tokens.directory().update_workspace(request).await?.into_inner().workspace.unwrap_or_default();
    eprintln!("{} the workspace {}.", if disabled { "Disabled" } else { "Enabled" }, workspace.name);
    Ok(())
}

fn row(workspace: &Workspace) -> Value {
    json!({
        "id": workspace.id,
        "name": workspace.name,
        "disabled": workspace.disabled,
        "created": output::time(workspace.create_time),
    })
}
