//! Logs on stderr: text at a terminal, and otherwise one JSON object a line.

use std::{
    fmt,
    io::{IsTerminal, stderr},
};

use doorward_trace as trace;
use tracing::{Event, Subscriber};
use tracing_subscriber::{
    EnvFilter,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

pub fn init() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,doorward=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    if stderr().is_terminal() {
        let add = |line: &str, id: &str| format!("{line} trace_id={id}");
        logs.map_event_format(|format| WithTraceId { format: format.with_ansi(true), add }).init();
    } else {
        let add = |line: &str, id: &str| {
            format!(r#"{},"trace_id":"{id}"}}"#, line.strip_suffix('}').unwrap_or(line))
        };
        logs.json().flatten_event(true).map_event_format(|format| WithTraceId { format, add }).init();
    }
}

/// Gives every line that is written during a request that request's trace id.
struct WithTraceId<F> {
    format: F,
    add: fn(&str, &str) -> String,
}

impl<S, N, F> FormatEvent<S, N> for WithTraceId<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let id = trace::current_id();
        if id.is_empty() {
            return self.format.format_event(context, writer, event);
        }
        let mut line = String::new();
        self.format.format_event(context, Writer::new(&mut line), event)?;
        writeln!(writer, "{}", (self.add)(line.trim_end(), &id))
    }
}
