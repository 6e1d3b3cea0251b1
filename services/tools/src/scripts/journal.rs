//! All that a script was told, in order. A fresh engine that is told it again arrives where the script stopped.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{self, SHA256};
use bytes::Bytes;
use doorward_catalog::{Access, Tool};
use doorward_proto::identity::v1::Caller;
use serde_json::json;

use crate::{call::Write, input::CallInput, surface::Surface};

/// A script that has read more runs on, but cannot wait for a person.
pub const MAX_BYTES: usize = 16 << 20;

#[derive(prost::Message)]
pub struct Journal {
    #[prost(string, tag = 1)]
    pub code: String,
    /// The `[scripts.NAME]` that this is a call of, and its `args` and `uses`.
    #[prost(string, optional, tag = 2)]
    pub tool: Option<String>,
    #[prost(string, optional, tag = 3)]
    pub arguments: Option<String>,
    #[prost(string, repeated, tag = 4)]
    pub uses: Vec<String>,
    #[prost(bool, tag = 5)]
    pub reads_only: bool,
    /// 32 bytes, for the random numbers.
    #[prost(bytes = "vec", tag = 11)]
    pub seed: Vec<u8>,
    /// In milliseconds, as all times here.
    #[prost(int64, tag = 7)]
    pub started_at: i64,
    #[prost(message, repeated, tag = 8)]
    pub entries: Vec<Entry>,
    /// By name, the tools whose results are in the entries, each with a digest of the terms under which it gave them.
    #[prost(btree_map = "string, bytes", tag = 9)]
    pub terms: BTreeMap<String, Vec<u8>>,
    /// By the id of the call that made them.
    #[prost(btree_map = "uint32, message", tag = 10)]
    pub writes: BTreeMap<u32, Writes>,
}

/// A call or a sleep that has ended.
#[derive(Clone, prost::Message)]
pub struct Entry {
    #[prost(uint32, tag = 1)]
    pub id: u32,
    #[prost(int64, tag = 2)]
    pub now: i64,
    /// See [`call_digest`]. Empty for a sleep.
    #[prost(bytes = "bytes", tag = 3)]
    pub digest: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    pub reply: Bytes,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Writes {
    #[prost(message, repeated, tag = 1)]
    pub all: Vec<Write>,
}

pub fn call_digest(tool: &str, arguments: &[u8]) -> Bytes {
    let mut call = digest::Context::new(&SHA256);
    [tool.as_bytes(), b"\0", arguments].into_iter().for_each(|part| call.update(part));
    Bytes::copy_from_slice(call.finish().as_ref())
}

impl Journal {
    pub fn all_writes(&self) -> Vec<Write> {
        self.writes.values().flat_map(|writes| writes.all.clone()).collect()
    }

    /// Fills in the digests of `terms`, and adds the script's own tool.
    pub fn fix_terms(&mut self, surface: &Surface, caller: &Caller) {
        self.terms.extend(self.tool.clone().map(|name| (name, Vec::new())));
        for (name, digest) in &mut self.terms {
            *digest = surface.catalog.get(name).map(|tool| terms(tool, caller)).unwrap_or_default();
        }
    }

    /// A tool whose results the caller would not be given now, or not in the same form.
    pub fn changed_tool(&self, surface: &Surface, input: &CallInput) -> Option<&str> {
        let (caller, facts) = (&input.caller, surface.facts(&input.caller));
        let still_holds = |name: &String, digest: &[u8]| {
            surface.catalog.get(name).is_some_and(|tool| {
                let is_used = self.uses.contains(name) || input.uses().contains(name);
                let access = if is_used { tool.access_anywhere(&facts) } else { tool.access(&facts) };
                access == Access::Allowed && terms(tool, caller) == digest
            })
        };
        self.terms.iter().find(|(name, digest)| !still_holds(name, digest)).map(|(name, _)| name.as_str())
    }
}

fn terms(tool: &Tool, caller: &Caller) -> Vec<u8> {
    let policy = tool.exposure();
    let reads_facts = !(policy.rules.is_empty() && policy.bind.is_empty() && policy.from_caller.is_empty());
    let facts = reads_facts.then_some((caller.role, &caller.email, &caller.groups, &caller.claims));
    digest::digest(&SHA256, json!([tool.version(), facts]).to_string().as_bytes()).as_ref().to_vec()
}
