//! What `lint` would ask for, for `init` to write down.

use std::collections::{BTreeMap, BTreeSet};

use doorward_catalog::Catalog;

use super::operations::Privilege;
use super::{definition, fields};

pub struct StartingPolicy {
    /// The tools that only admins should have, each with the reason.
    pub admin_only: Vec<(String, &'static str)>,
    /// The POST operations that look like reads.
    pub reads: Vec<String>,
    /// Paths to redact from every reply, by what their fields look like.
    pub redact: BTreeMap<&'static str, BTreeSet<String>>,
}

impl StartingPolicy {
    pub fn of(catalog: &Catalog) -> Self {
        let tools = || catalog.tools().iter();
        let mut redact = BTreeMap::<_, BTreeSet<_>>::new();
        for field in fields::exposed(catalog) {
            redact.entry(field.sensitivity.as_str()).or_default().insert(field.redaction());
        }
        Self {
            admin_only: tools()
                .filter_map(|it| Some((it.name().into(), Privilege::lacking_in(it)?.reason())))
                .collect(),
            reads: tools().filter(|it| definition::is_unmarked_read(it)).map(|it| it.name().into()).collect(),
            redact,
        }
    }
}
