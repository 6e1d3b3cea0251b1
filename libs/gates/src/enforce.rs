//! Decides what is served of a catalogue that has changed since its review.

use doorward_catalog::{Catalog, Reviewed, ReviewedReplies, Tool, Verdict};

use crate::changes::{Class, tool_changes};
use crate::manifest::instructions_key;
use crate::{Lock, Manifest};

/// A tool, prompt or resource that is not as the lock has it.
pub struct Deviation {
    pub name: String,
    /// Why it is withheld. `None` if it is served with its reviewed definition.
    pub withheld: Option<String>,
}

impl Lock {
    /// Withholds what is new, and what has changed in a breaking or widening way. Any other tool that has changed gets
    /// its definition from the manifest, which is read only then, and only counts if it was written with this lock.
    pub fn enforce(
        &self,
        catalog: &mut Catalog,
        manifest: impl FnOnce() -> Option<Manifest>,
    ) -> Vec<Deviation> {
        let has_changed = catalog.tools().iter().any(|tool| self.holds(tool) == Some(false));
        let reviewed =
            has_changed.then(manifest).flatten().filter(|manifest| self.verifies(manifest) == Some(true));
        let manifests = reviewed.map(|reviewed| (reviewed, Manifest::new(catalog, 0, "", None)));
        let mut deviations = Vec::new();
        catalog.review(|tool| {
            let outcome = match (self.holds(tool), &manifests) {
                (Some(true), _) => return Verdict::Serve,
                (None, _) => Err("it is not in the lock".into()),
                (Some(false), Some((reviewed, current))) => as_reviewed(tool, reviewed, current),
                (Some(false), None) => Err(DIFFERS.into()),
            };
            deviations
                .push(Deviation { name: tool.name().into(), withheld: outcome.as_ref().err().cloned() });
            outcome.map_or(Verdict::Withhold, Verdict::ServeAs)
        });
        let name = |source: usize| &catalog.sources()[source].name;
        let unreviewed =
            catalog.instructions().filter(|(source, text)| !self.holds_instructions(name(*source), text));
        for (source, name) in
            Vec::from_iter(unreviewed.map(|(source, _)| (source, instructions_key(name(source)))))
        {
            catalog.withhold_instructions(source);
            deviations.push(Deviation { name, withheld: Some("they are not as the lock has them".into()) });
        }
        deviations
    }
}

const DIFFERS: &str = "it differs from the lock";

/// A prompt or a resource has no reviewed form to fall back on, since what it says is not in its definition.
fn as_reviewed(tool: &Tool, reviewed: &Manifest, current: &Manifest) -> Result<Reviewed, String> {
    let (old, new) = reviewed.tool(tool.name()).zip(current.tool(tool.name())).ok_or(DIFFERS)?;
    let changes = tool_changes((reviewed, old), (current, new));
    if let Some((class, change)) = changes.into_iter().find(|(class, _)| *class != Class::Compatible) {
        return Err(format!("a change is {}: {change}", class.as_str()));
    }
    let tags = serde_json::from_value(old.exposure["tags"].clone()).unwrap_or_default();
    let replies = match old.inputs.get("replies") == new.inputs.get("replies") {
        true => ReviewedReplies::Unchanged,
        false => ReviewedReplies::Changed(old.reply.as_ref().map(|shape| reviewed.replies.schema(shape))),
    };
    Ok(Reviewed { definition: old.definition.clone(), tags, replies })
}
