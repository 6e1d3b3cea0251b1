//! Work that several requests share, such as a grouped commit. Its spans are repeated in each of their traces,
//! because few trace viewers follow links.

use http::{HeaderMap, HeaderName};
use opentelemetry::{
    Context, SpanId, TraceFlags, TraceId,
    trace::{SpanContext, TraceContextExt},
};

use super::operation::exports_spans;

/// Each parent as `TRACE-SPAN`, with commas between them.
const HEADER: HeaderName = HeaderName::from_static("doorward-shared-parents");
/// So that the header stays well within the 16 KiB that a gRPC server accepts.
const MAX_PARENTS: usize = 200;

struct Parents(Vec<SpanContext>);

/// The current span, if work that is done for it elsewhere should show in its trace.
pub fn sampled_span() -> Option<SpanContext> {
    let current = || Context::map_current(|context| context.span().span_context().clone());
    exports_spans().then(current).filter(SpanContext::is_sampled)
}

/// The context for work that is done for all of `parents` at once.
pub fn context(parents: impl IntoIterator<Item = SpanContext>) -> Context {
    let parents: Vec<_> = parents.into_iter().take(MAX_PARENTS).collect();
    if parents.is_empty() { Context::new() } else { Context::new().with_value(Parents(parents)) }
}

pub(super) fn is_current() -> bool {
    Context::map_current(|context| context.get::<Parents>().is_some())
}

/// The sampled spans that the running task works for.
pub(super) fn parents() -> Vec<Context> {
    if !exports_spans() {
        return Vec::new();
    }
    Context::map_current(|context| match context.get() {
        Some(Parents(parents)) => {
            parents.iter().map(|parent| Context::new().with_remote_span_context(parent.clone())).collect()
        }
        None if context.span().span_context().is_sampled() => vec![context.clone()],
        None => Vec::new(),
    })
}

pub(super) fn inject(context: &Context, headers: &mut HeaderMap) {
    let Some(Parents(parents)) = context.get() else { return };
    let parents: Vec<_> = parents.iter().map(|it| format!("{}-{}", it.trace_id(), it.span_id())).collect();
    headers.extend(parents.join(",").try_into().ok().map(|value| (HEADER, value)));
}

pub(super) fn extract(headers: &HeaderMap) -> Option<Context> {
    let parents = exports_spans().then(|| headers.get(HEADER))??.to_str().ok()?;
    Some(context(parents.split(',').filter_map(|parent| {
        let (trace, span) = parent.split_once('-')?;
        let (trace, span) = (TraceId::from_hex(trace).ok()?, SpanId::from_hex(span).ok()?);
        Some(SpanContext::new(trace, span, TraceFlags::SAMPLED, true, Default::default()))
    })))
}
