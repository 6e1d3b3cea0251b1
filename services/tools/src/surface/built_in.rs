//! The tools that Doorward itself provides.

use std::sync::LazyLock;

use bytes::Bytes;
use serde_json::Value;

/// In the order of `built_in.json`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltIn {
    Search,
    Describe,
    CallRead,
    CallWrite,
    ReadResult,
    RunScript,
    RunReadScript,
}

impl BuiltIn {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "search_tools" => Some(Self::Search),
            "describe_tool" => Some(Self::Describe),
            "call_read_tool" => Some(Self::CallRead),
            "call_write_tool" => Some(Self::CallWrite),
            "read_result" => Some(Self::ReadResult),
            "run_script" => Some(Self::RunScript),
            "run_read_script" => Some(Self::RunReadScript),
            _ => None,
        }
    }

    pub fn definition(self) -> &'static Bytes {
        static DEFINITIONS: LazyLock<[Bytes; 7]> = LazyLock::new(|| {
            let all: [Value; 7] = serde_json::from_str(include_str!("built_in.json")).expect("one for each");
            all.map(|definition| definition.to_string().into())
        });
        &DEFINITIONS[self as usize]
    }
}
