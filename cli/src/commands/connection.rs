//! `doorward connection`.

use clap::builder::NonEmptyStringValueParser;
use doorward_channel::Channel;
use doorward_proto::tokens::v1::{
    Connection, DisconnectRequest, ListConnectionsRequest,
    disconnect_request::{Assistant, Target},
};
use serde_json::{Value, json};

use super::workspace::Choice;
use crate::output::{self, List};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List people's OAuth connections, most recently used first
    List {
        /// Only this person's, by email or id
        #[arg(long, value_name = "EMAIL", value_parser = NonEmptyStringValueParser::new())]
        user: Option<String>,
        #[command(flatten)]
        workspace: Choice,
        #[command(flatten)]
        list: List,
    },
    /// End a connection with all its tokens and sessions
    #[command(visible_alias = "revoke", alias = "remove")]
    Disconnect {
        /// Its id from `connection list`
        #[arg(required_unless_present = "assistant", conflicts_with_all = ["assistant", "user"])]
        id: Option<String>,
        /// Every connection of this assistant, such as Claude, for --user
        #[arg(long, value_name = "NAME", requires = "user")]
        assistant: Option<String>,
        /// The person, by email or id
        #[arg(long, value_name = "EMAIL")]
        user: Option<String>,
    },
}

impl Command {
    pub async fn run(self, tokens: Channel) -> anyhow::Result<()> {
        let mut connections = tokens.connections();
        match self {
            Self::List { user, workspace, list } => {
                let (user, workspace) = (user.unwrap_or_default(), workspace.into());
                let request = ListConnectionsRequest { user, workspace, ..Default::default() };
                let listed = connections.list_connections(request).await?.into_inner().connections;
                let columns =
                    ["id", "email", "workspace_id", "assistant", "client_name", "scopes", "last_used"];
                list.print(&columns, listed.iter().map(row))
            }
            Self::Disconnect { id, assistant, user } => {
                let assistant = user.zip(assistant).map(|(user, name)| Assistant { user, name });
                let target = id.map(Target::Id).or(assistant.map(Target::Assistant));
                let reply = connections.disconnect(DisconnectRequest { target }).await?;
                for Connection { id, client_name, email, .. } in reply.into_inner().connections {
                    eprintln!(
                        "Disconnected {id} ({}).",
                        output::printable(&format!("{client_name} for {email}"))
                    );
                }
                Ok(())
            }
        }
    }
}

fn row(connection: &Connection) -> Value {
    let given = |text: &String| (!text.is_empty()).then(|| text.clone());
    json!({
        "id": connection.id,
        "subject": connection.person_id,
        "email": connection.email,
        "workspace_id": connection.workspace_id,
        "assistant": given(&connection.assistant),
        "client_id": connection.client_id,
        "client_name": connection.client_name,
        "verified_host": given(&connection.verified_host),
        "destination": connection.destination,
        "scopes": connection.scopes,
        "resources": connection.resources,
        "created": output::time(connection.create_time),
        "last_used": output::time(connection.last_use_time),
    })
}
