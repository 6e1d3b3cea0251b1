//! Validators, compiled on first use: most of a large API's tools are never called.

use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use serde_json::Value;

use super::{Keywords, Schemas};

#[derive(Debug)]
pub(crate) struct LazyValidator {
    /// The true schema as text, which takes a tenth of the memory of its tree.
    schema: Box<str>,
    schemas: Arc<Schemas>,
    compiled: OnceLock<Result<Validator, String>>,
}

impl LazyValidator {
    pub fn new(schema: &Value, schemas: &Arc<Schemas>) -> Self {
        Self { schema: schema.to_string().into(), schemas: Arc::clone(schemas), compiled: OnceLock::new() }
    }

    pub fn get(&self) -> Result<&Validator, &str> {
        self.compiled.get_or_init(|| self.compile()).as_ref().map_err(String::as_str)
    }

    fn compile(&self) -> Result<Validator, String> {
        let mut schema: Value = serde_json::from_str(&self.schema).map_err(|error| error.to_string())?;
        schema["$defs"] = self.reachable(&schema).into();
        jsonschema::draft202012::new(&schema).map_err(|error| error.masked().to_string())
    }

    /// The shared schemas that `schema` refers to, directly or not.
    fn reachable(&self, schema: &Value) -> Keywords {
        let mut found = Keywords::new();
        let mut pending = vec![schema];
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => {
                    pending.extend(fields.values());
                    if let Some((index, target)) = self.schemas.target(fields) {
                        found.entry(index.to_string()).or_insert_with(|| {
                            pending.push(target);
                            target.clone()
                        });
                    }
                }
                _ => {}
            }
        }
        found
    }
}
