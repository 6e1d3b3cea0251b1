//! A tool that has changed compatibly since its review, and goes on being served with the definition from then.

use serde_json::{Map, Value};

use super::Tool;
use crate::schema::{Direction, LazyValidator, Schema};
use crate::{ArgumentsError, CatalogError};

/// All that a model could read of a tool when it was reviewed.
pub struct Reviewed {
    pub definition: Value,
    pub tags: Vec<String>,
    pub replies: ReviewedReplies,
}

pub enum ReviewedReplies {
    Unchanged,
    /// With a schema of the fields that they had, if any were declared.
    Changed(Option<Value>),
}

impl Tool {
    pub(crate) fn serve_as(
        &mut self,
        Reviewed { mut definition, tags, replies }: Reviewed,
    ) -> Result<(), CatalogError> {
        let (shown, infos) = (&definition["inputSchema"], self.encoder.argument_infos());
        let Schema { root, store } = Schema::standalone(shown, Direction::Request)?;
        self.reviewed_input = Some(LazyValidator::new(&root, &store).into());
        self.overrides.restrict_to(shown, &infos);
        let tool = &mut **self;
        tool.encoder.publish(shown, &tool.overrides.renames);
        if let ReviewedReplies::Changed(fields) = replies {
            self.reply.describe_as(definition.get("outputSchema").or(fields.as_ref()));
        }
        self.reply.publish(&mut definition, &infos);
        self.title = definition["title"].as_str().unwrap_or(&self.name).to_owned();
        self.exposure.tags = tags;
        self.definition = definition.to_string().into();
        Ok(())
    }
}

/// What is wrong with `given`, in the words of the reviewed schema. Those of the current one could quote text that
/// nobody has reviewed, such as a new value of an `enum`.
pub(super) fn explain(reviewed: &LazyValidator, mut given: Map<String, Value>) -> ArgumentsError {
    given.retain(|_, value| !value.is_null());
    let mut invalid = ArgumentsError::default();
    for violation in reviewed.check(&mut given.into()) {
        match violation.path() {
            "" => invalid.add(&format!("the call {}", violation.message)),
            path => invalid.about_unknown(path, &violation.message),
        }
    }
    invalid.into_result().err().unwrap_or_else(|| {
        ArgumentsError::one(
            "the API's definition has changed, and the call does not match it; its operator can help",
        )
    })
}
