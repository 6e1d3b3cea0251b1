//! Adds the tools that are scripts, once those of the sources are known.

use super::Catalog;
use super::build::ReadFor;
use crate::policy::PolicyResolver;
use crate::text::suggestion;
use crate::{BUILT_IN_TOOLS, CatalogError, Location, MAX_SCRIPT_BYTES, SourceSpec, Tool, decode_text, names};

impl Catalog {
    pub(super) fn add_scripts(
        &mut self,
        resolver: &mut PolicyResolver<'_>,
        read: ReadFor<'_>,
        is_any_down: bool,
    ) -> Result<(), CatalogError> {
        let scripts = &resolver.policy.scripts;
        for (name, spec) in scripts {
            let key = format!("scripts.{name}");
            if !names::is_tool_name(name) {
                return Err(CatalogError::config(key, "a name has only letters, digits, `_` and `-`"));
            }
            let is_built_in =
                BUILT_IN_TOOLS.iter().chain(&["run_script", "run_read_script"]).any(|it| it == name);
            if is_built_in || self.get(name).is_some() {
                return Err(CatalogError::config(key, "there is another tool with this name"));
            }
            let file = Location::File(spec.file.clone());
            let unreadable =
                |cause| CatalogError::config(format!("{key}.file"), format!("cannot read {file}: {cause}"));
            let content = read(&SourceSpec::new("", file.clone()), &file).map_err(unreadable)?;
            if content.len() > MAX_SCRIPT_BYTES {
                return Err(unreadable(format!("it is larger than {} KiB", MAX_SCRIPT_BYTES >> 10)));
            }
            let tool = spec.tool(name, name, &decode_text(&content).map_err(unreadable)?, resolver)?;
            self.depend_on(file, &content);
            self.by_name.insert(name.clone(), self.tools.len());
            self.tools.push(tool);
        }
        // An excluded tool stays out of reach, but naming it is no misspelling.
        let used = scripts.iter().flat_map(|(name, spec)| spec.uses.iter().map(move |used| (name, used)));
        for (name, used) in used {
            if self.get(used).is_none() && !self.excluded.iter().any(|it| it.name == *used) {
                let advice = suggestion(used, self.tools.iter().map(Tool::name));
                let error = CatalogError::config(
                    format!("scripts.{name}.uses"),
                    format!("there is no tool `{used}`{advice}"),
                );
                if !is_any_down {
                    return Err(error);
                }
                self.unmatched_settings.push(error);
            }
        }
        Ok(())
    }
}
