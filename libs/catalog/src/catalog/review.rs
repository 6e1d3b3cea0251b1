//! Holds a catalogue to what was reviewed.

use std::collections::BTreeMap;

use super::Catalog;
use crate::{ReplyShapes, Reviewed, Shape, Tool};

/// What becomes of a tool, prompt or resource.
pub enum Verdict {
    Serve,
    /// Calls go to the API as it is now, but models are shown only what was reviewed. Only for a tool.
    ServeAs(Reviewed),
    /// It can be neither listed nor called.
    Withhold,
}

impl Catalog {
    pub fn review(&mut self, mut verdict: impl FnMut(&Tool) -> Verdict) {
        for mut tool in std::mem::take(&mut self.tools) {
            let is_served = match verdict(&tool) {
                Verdict::Serve => true,
                Verdict::ServeAs(reviewed) => tool.serve_as(reviewed).is_ok(),
                Verdict::Withhold => false,
            };
            if is_served {
                self.tools.push(tool)
            } else {
                drop(self.withheld.insert(tool.name().to_owned(), tool))
            }
        }
        self.features.withhold(|tool| !matches!(verdict(tool), Verdict::Serve));
        self.by_name = self.tools.iter().map(|tool| tool.name().to_owned()).zip(0..).collect();
    }

    /// The tool called `name`, if it awaits review.
    pub fn withheld(&self, name: &str) -> Option<&Tool> {
        self.withheld.get(name)
    }

    /// The objects that the tools' successful replies hold, and by tool the shape of the reply as a whole.
    pub fn reply_shapes(&self) -> (ReplyShapes, BTreeMap<&str, Shape>) {
        ReplyShapes::of(
            self.tools.iter().filter_map(|tool| Some((tool.name(), tool.reply().schema()?))).collect(),
        )
    }
}
