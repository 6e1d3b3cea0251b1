//! What holds for the replies of all a source's tools.

use super::headers::Preconditions;
use crate::redaction::{Finding, Path};
use crate::{CatalogError, SourceSpec, Tool, WRAPPER};

/// The source's `redact`. Each tool gets every path, since an API may return more than it declares.
pub(super) fn redactions(spec: &SourceSpec, may_be_wrapped: bool) -> Result<Vec<Path>, CatalogError> {
    let paths = spec.policy.redact.iter().map(|text| text.parse::<Path>());
    let mut paths = paths.collect::<Result<Vec<_>, _>>().map_err(|cause| error(spec, cause))?;
    if may_be_wrapped {
        let wrapped = paths.iter().filter(|path| !path.is_at_any_depth()).map(|path| path.within(WRAPPER));
        paths.extend(Vec::from_iter(wrapped));
    }
    Ok(paths)
}

/// Settles what only all the `tools` of a source together can tell. Fails if a path of its `redact` matches no
/// field of any of them, unless none declares a field.
pub(crate) fn apply_source_settings(spec: &SourceSpec, tools: &mut [Tool]) -> Result<(), CatalogError> {
    let arguments: Vec<_> = tools.iter().flat_map(Tool::argument_infos).collect();
    let preconditions = Preconditions::among(arguments.iter().map(|it| it.wire_name.as_str()));
    tools.iter_mut().for_each(|tool| tool.reply_mut().headers.preconditions = preconditions);

    for path in redactions(spec, false)? {
        let schemas = || tools.iter().filter_map(|tool| tool.reply().schema.as_ref());
        let spellings = [path.clone(), path.within(WRAPPER)];
        if schemas().any(|schema| spellings.iter().any(|path| path.find_in(schema) == Finding::Found)) {
            continue;
        }
        let candidates = schemas().filter_map(|schema| path.nearest_in(schema));
        if let Some(nearest) = path.nearest(candidates, 1).pop().filter(|_| !spec.policy.is_partial) {
            return Err(error(
                spec,
                format!("`{path}` matches no field of any tool; did you mean `{nearest}`?"),
            ));
        }
        if let Some(tool) = tools.first_mut() {
            tool.reply_mut().unchecked_redactions.push(path.to_string());
        }
    }
    Ok(())
}

fn error(spec: &SourceSpec, cause: String) -> CatalogError {
    CatalogError::config(spec.key("redact"), cause)
}
