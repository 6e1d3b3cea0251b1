//! Says what a script threw, on which line, and what to write instead.

use std::io;

use rquickjs::{Array, Coerced, Ctx, Function, Value, convert::List};

use crate::source;

/// What stack traces call the script.
pub const SCRIPT_FILE: &str = "script";
const MAX_BYTES: usize = 4000;

/// Globals that other runtimes have, and what takes their place.
const ABSENT: [(&[&str], &str); 7] = [
    (
        &["fetch", "XMLHttpRequest", "WebSocket", "axios", "Request", "Headers"],
        "A script has no network. Call a tool instead: await tools.NAME(arguments).",
    ),
    (
        &["require", "module", "exports"],
        "A script cannot import or require modules. Use the globals tools, paginate, sleep, console, URL, atob, \
         btoa, TextEncoder and TextDecoder.",
    ),
    (
        &["process", "Deno", "Bun", "fs", "window", "document", "localStorage"],
        "A script has no environment, files or page. Get data with tools.NAME(arguments), and return the result.",
    ),
    (
        &["Buffer"],
        "For base64 use new TextEncoder().encode(text).toBase64() and \
         new TextDecoder().decode(Uint8Array.fromBase64(text)), or btoa and atob.",
    ),
    (&["setInterval", "setImmediate"], "Use await sleep(milliseconds), in a loop if need be."),
    (&["Intl"], NO_INTL),
    (&["print"], "A script is JavaScript. Use console.log, and return the result."),
];
const NO_INTL: &str = "Format with toISOString, toFixed and the like. Local time is UTC.";

/// How other errors end, and what to do about them.
const PITFALLS: [(&str, &str); 3] = [
    (
        "cannot convert BigInt to number",
        "An integer beyond 2^53 is a BigInt. Compare it with < or >, add 1n to it, or pass it on as it is.",
    ),
    ("String contains an invalid character", "For any text, use new TextEncoder().encode(text).toBase64()."),
    ("needs Intl", NO_INTL),
];

pub enum ScriptError {
    /// Most often an exception, which the context then holds.
    Engine(rquickjs::Error),
    /// The code does not compile, for the reason given.
    Syntax(String),
    Parent(io::Error),
}

impl From<rquickjs::Error> for ScriptError {
    fn from(error: rquickjs::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<io::Error> for ScriptError {
    fn from(error: io::Error) -> Self {
        Self::Parent(error)
    }
}

pub fn explain(ctx: &Ctx<'_>, error: rquickjs::Error) -> String {
    if error.is_exception() { describe(ctx, ctx.catch()) } else { error.to_string() }
}

pub fn explain_syntax(ctx: &Ctx<'_>, error: rquickjs::Error, code: &str) -> String {
    let text = explain(ctx, error);
    let line = text.strip_prefix("line ").and_then(|rest| rest.split(':').next()?.parse().ok());
    line.and_then(|line| source::explain_syntax_error(code, line)).unwrap_or(text)
}

pub fn describe<'js>(ctx: &Ctx<'js>, thrown: Value<'js>) -> String {
    // `Promise.any` gives no message of its own.
    let first_of_many = thrown.as_exception().filter(|it| it.message().is_none_or(|it| it.is_empty()));
    let errors = first_of_many.and_then(|error| error.get::<_, Array>("errors").ok());
    let thrown = errors.and_then(|errors| errors.iter().next()?.ok()).unwrap_or(thrown);
    let stack = thrown.as_object().and_then(|error| error.get::<_, String>("stack").ok());
    let line = stack.as_deref().and_then(line_in_script).or_else(|| line_of_throw(ctx, &thrown));
    // With no memory left for an error, the engine throws null.
    let mut text = match text_of(ctx, thrown, stack.is_some()) {
        Ok(text) if text != "null" && text != "InternalError: out of memory" => text,
        _ => "out of memory. Keep less of each result, as with `_fields`.".to_owned(),
    };
    ctx.catch();
    text.truncate(text.floor_char_boundary(MAX_BYTES));
    let advice = advice(&text);
    text.extend(advice.into_iter().flat_map(|advice| [". ", advice]));
    match line {
        Some(line) => format!("line {line}: {text}"),
        None => text,
    }
}

fn advice(error: &str) -> Option<&'static str> {
    let Some(name) = error.strip_prefix("ReferenceError: ").and_then(|it| it.strip_suffix(" is not defined"))
    else {
        return PITFALLS.iter().find(|(end, _)| error.ends_with(end)).map(|(_, advice)| *advice);
    };
    let absent = ABSENT.iter().find(|(names, _)| names.contains(&name)).map(|(_, advice)| *advice);
    absent.or(name.contains('_').then_some("If it is a tool, call it as await tools.NAME(arguments)."))
}

/// A `DOMException` has a stack, though the engine does not count it as an error.
fn text_of<'js>(ctx: &Ctx<'js>, thrown: Value<'js>, has_stack: bool) -> rquickjs::Result<String> {
    let text = match thrown.is_object() && !thrown.is_error() && !has_stack {
        true => ctx.json_stringify(thrown)?.map_or_else(|| ctx.eval("'undefined'"), Ok)?,
        false => thrown.get::<Coerced<rquickjs::String>>()?.0,
    };
    // A string that was cut may end in half a character.
    text.to_string().or_else(|_| ctx.eval::<Function, _>("(text) => text.toWellFormed()")?.call((text,)))
}

fn line_of_throw<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>) -> Option<u32> {
    let List((last, line)): List<(Value<'js>, u32)> = ctx.globals().get(source::LAST_THROW).ok()?;
    (last == *thrown).then_some(line)
}

/// A frame is `at name (script:LINE:COLUMN)`, or `at script:LINE:COLUMN`.
fn line_in_script(stack: &str) -> Option<u32> {
    stack.split([' ', '(']).find_map(|place| {
        let position = place.strip_prefix(SCRIPT_FILE)?.strip_prefix(':')?;
        position.split([':', ')', '\n']).next()?.parse().ok()
    })
}
