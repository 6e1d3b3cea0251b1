//! A server's request to a client. Sealed, it is the id that the client answers.

use doorward_proto::identity::v1::Caller;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::seal::Sealer;

const PURPOSE: &str = "question";

#[derive(Deserialize, Serialize)]
pub struct ServerRequest {
    pub tool: String,
    pub session_id: Option<String>,
    pub version: Option<String>,
    #[serde(deserialize_with = "doorward_json::value")]
    pub id: Value,
}

impl ServerRequest {
    pub fn seal(&self, sealer: &Sealer, caller: &Caller) -> String {
        sealer.seal(caller, PURPOSE, self)
    }

    pub fn open(sealer: &Sealer, caller: &Caller, id: &str) -> Option<Self> {
        sealer.open(caller, PURPOSE, id)
    }
}
