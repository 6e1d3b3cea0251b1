//! `doorward key`.

use doorward_channel::Channel;
use doorward_proto::tokens::v1::{ListKeysRequest, RotateKeyRequest};
use serde_json::json;

use crate::output::{self, List};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Sign with a new key, and print its id; the old one is accepted until its tokens have expired
    Rotate {
        /// Stop accepting the earlier keys at once, as after a leak; clients then refresh
        #[arg(long)]
        revoke_previous: bool,
    },
    /// List signing keys, newest first
    List(List),
}

impl Command {
    pub async fn run(self, tokens: Channel) -> anyhow::Result<()> {
        let mut keys = tokens.keys();
        match self {
            Self::Rotate { revoke_previous } => {
                let request = RotateKeyRequest { revoke_previous };
                output::print(keys.rotate_key(request).await?.into_inner().id)
            }
            Self::List(list) => {
                let listed = keys.list_keys(ListKeysRequest::default()).await?.into_inner().keys;
                let rows = listed.iter().map(|key| {
                    json!({
                        "kid": key.id,
                        "status": key.state().to_string(),
                        "created": output::time(key.create_time),
                        "retires": output::time(key.retire_time),
                    })
                });
                list.print(&["kid", "status", "created", "retires"], rows)
            }
        }
    }
}
