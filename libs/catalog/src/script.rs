//! Tools that are scripts: a `[scripts.NAME]` table and a file.

use std::path::PathBuf;
use std::sync::Arc;

use heck::ToTitleCase;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::operation::OperationInfo;
use crate::policy::PolicyResolver;
use crate::{
    CatalogError, FIELDS_ARGUMENT, Location, McpKind, OperationKind, Policy, ServerCapabilities, SourceSpec,
    Tool, TypeScript,
};

/// Of a script's code, whoever wrote it.
pub const MAX_SCRIPT_BYTES: usize = 256 << 10;

/// A `[scripts.NAME]` table.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScriptSpec {
    /// The JavaScript or TypeScript to run. It finds the call's arguments in `args`.
    pub file: PathBuf,
    /// The title that people see. By default, the name in words.
    pub title: Option<String>,
    /// Tells a model what the tool does.
    pub description: String,
    /// The JSON Schema of the arguments. By default there are none.
    pub input_schema: Option<Map<String, Value>>,
    /// Whether it only reads. If so, it can call no tool that writes.
    #[serde(default)]
    pub read_only: bool,
    /// Tools that it may call even where the caller's endpoint does not serve them.
    #[serde(default)]
    pub uses: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Script {
    pub code: String,
    /// Sorted.
    pub uses: Vec<String>,
}

impl ScriptSpec {
    /// It belongs to no source. Its definition is read as an MCP server's would be.
    pub(crate) fn tool(
        &self,
        name: &str,
        path: &str,
        code: &str,
        resolver: &mut PolicyResolver<'_>,
    ) -> Result<Tool, CatalogError> {
        // A checkout with other line ends is the same tool to the lock.
        let mut script = Script { code: code.replace("\r\n", "\n"), uses: self.uses.clone() };
        script.uses.sort();
        let no_arguments = || json!({ "type": "object", "properties": {}, "additionalProperties": false });
        let definition = json!({
            "name": name,
            "title": self.title.clone().unwrap_or_else(|| name.to_title_case()),
            "description": self.description,
            "inputSchema": self.input_schema.clone().map_or_else(no_arguments, Value::from),
            "annotations": { "readOnlyHint": self.read_only },
            "code": script.code,
            "uses": script.uses,
        });
        let key = format!("scripts.{name}");
        let spec = SourceSpec::new("", Location::File(key.clone().into()));
        let kind = OperationKind::Script(Arc::new(script));
        let identity = OperationInfo::new(&spec, name.to_owned(), kind, path, vec!["scripts".to_owned()]);
        let operation = McpKind::Tool.operation(identity, &definition, ServerCapabilities::default());
        let mut operation = operation.map_err(|cause| CatalogError::config(key, cause))?;
        operation.responses.may_be_wrapped = false;
        Tool::new(operation, usize::MAX, &spec, resolver)
    }
}

impl Tool {
    pub fn script(&self) -> Option<&Script> {
        self.kind().script()
    }

    /// How a script calls it, in TypeScript. The arguments' own fields are left to their schema.
    pub fn typescript_signature(&self, max_bytes: usize) -> String {
        let mut input = doorward_json::parse(self.definition()).unwrap_or_default()["inputSchema"].take();
        if let Some(Value::Object(arguments)) = input.get_mut("properties") {
            arguments.retain(|name, _| name != FIELDS_ARGUMENT || !self.reply().takes_fields());
            arguments.values_mut().for_each(drop_fields);
        }
        let (arguments, reply) =
            (TypeScript::of(&input, max_bytes / 4), self.reply().typescript(max_bytes * 3 / 4));
        let TypeScript { expression, aliases } =
            reply.unwrap_or_else(|| TypeScript { expression: "unknown".to_owned(), aliases: Vec::new() });
        let name = self.name();
        let is_identifier = !name.contains('-') && !name.starts_with(|first: char| first.is_ascii_digit());
        let function = if is_identifier { format!("tools.{name}") } else { format!("tools['{name}']") };
        let expression = format!("{function}(args:{}):Promise<{expression}>", arguments.expression);
        TypeScript { expression, aliases }.to_string()
    }

    /// Stands for whatever code a model runs, where something must be filed under a tool. No catalogue has it.
    pub fn for_ad_hoc_scripts(name: &str, path: &str) -> Result<Self, CatalogError> {
        let policy = Policy::default();
        let spec = ScriptSpec { read_only: true, ..ScriptSpec::default() };
        spec.tool(name, path, "", &mut PolicyResolver::new(&policy, &[])?)
    }
}

fn drop_fields(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.shift_remove("properties");
            keywords.values_mut().for_each(drop_fields);
        }
        Value::Array(each) => each.iter_mut().for_each(drop_fields),
        _ => {}
    }
}
