//! Runs one script in a QuickJS of its own.

mod error;
mod host;
mod library;
mod surrogates;
mod url;

use std::{
    cell::RefCell,
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::{self, Read},
    rc::Rc,
};

use rquickjs::{Context, Ctx, Exception, Function, Promise, Runtime, Value, promise::PromiseState};

use self::{
    error::{SCRIPT_FILE, ScriptError},
    host::{Host, Output},
};
use crate::{
    protocol::{self, Event, MAX_MESSAGE_BYTES, Message, Start},
    source,
};

/// Half of what a main thread has.
const STACK_BYTES: usize = 4 << 20;
const MAX_UNHANDLED: usize = 20;

/// By promise, what each was rejected with while nothing handled it.
type Unhandled = Rc<RefCell<BTreeMap<u64, String>>>;

/// It fails only if the parent cannot be reached.
pub fn run(start: &Start, code: &str, input: &mut impl Read, output: Output) -> io::Result<()> {
    let runtime = Runtime::new().map_err(io::Error::other)?;
    let context = Context::full(&runtime).map_err(io::Error::other)?;
    runtime.set_memory_limit(start.max_memory_bytes);
    runtime.set_max_stack_size(STACK_BYTES);
    let unhandled = track_rejections(&runtime);
    context.with(|ctx| {
        let host = Rc::new(Host::new(start, output));
        let ended = match evaluate(&ctx, &host, start, code, input) {
            Ok(json) => {
                let errors = unhandled.take().into_values().map(|it| format!("Uncaught (in promise) {it}"));
                let errors = Vec::from_iter(errors.inspect(|error| host.log(error)));
                // Nobody would read of them in a tool's log, or in one that was cut.
                match errors.first().filter(|_| start.arguments.is_some() || host.is_log_full()) {
                    Some(error) => host.send(&Message::Threw, error),
                    None => host.send(&Message::Returned, &json),
                }
            }
            Err(ScriptError::Engine(error)) => host.send(&Message::Threw, &error::explain(&ctx, error)),
            Err(ScriptError::Syntax(text)) => host.send(&Message::Threw, &text),
            Err(ScriptError::Parent(error)) => Err(error),
        };
        host.release_values();
        ended.and_then(|()| host.flush())
    })
}

fn track_rejections(runtime: &Runtime) -> Unhandled {
    let unhandled = Unhandled::default();
    let shared = Rc::clone(&unhandled);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one(&promise);
        if is_handled {
            shared.borrow_mut().remove(&key);
        } else if shared.borrow().len() < MAX_UNHANDLED {
            let described = error::describe(&ctx, reason);
            shared.borrow_mut().insert(key, described);
        }
    })));
    unhandled
}

/// The script's value, as JSON.
fn evaluate<'js>(
    ctx: &Ctx<'js>,
    host: &Rc<Host<'js>>,
    start: &Start,
    code: &str,
    input: &mut impl Read,
) -> Result<String, ScriptError> {
    library::install(ctx, host, code)?;
    if let Some(arguments) = &start.arguments {
        ctx.globals().set("args", library::parse_json(ctx, arguments.clone())?)?;
    }
    let is_tool = start.arguments.is_some();
    let mut value = finish(ctx, host, compile(ctx, code, is_tool)?.call(())?, input)?;
    if let Some(function) = value.as_function() {
        let call: Function = ctx.eval(include_str!("library/entry.js"))?;
        value = finish(ctx, host, call.call((function.clone(), is_tool))?, input)?;
    }
    // Work that nothing awaits may follow a timer. But a race leaves its timeout behind, and a model that has its
    // answer can be told in the log.
    if (is_tool || value.is_undefined()) && !code.contains("Promise.race") {
        while host.has_timers() || host.has_calls() {
            take_event(ctx, host, input)?;
        }
    }
    if host.has_timers() {
        host.log("The script ended before one of its timers, which never fired.");
    }
    let json = surrogates::replace_unpaired(library::to_json(ctx, value)?);
    if json.len() > MAX_MESSAGE_BYTES {
        let message = format!("the returned value is over {} MiB; return less", MAX_MESSAGE_BYTES >> 20);
        return Err(Exception::throw_range(ctx, &message).into());
    }
    Ok(json)
}

fn compile<'js>(ctx: &Ctx<'js>, code: &str, is_tool: bool) -> Result<Function<'js>, ScriptError> {
    let mut compiled = Err(rquickjs::Error::Unknown);
    for reading in source::readings(code, is_tool).map_err(ScriptError::Syntax)? {
        // The earlier reading's error.
        ctx.catch();
        compiled = library::evaluate(ctx, SCRIPT_FILE, &reading);
        if compiled.is_ok() {
            break;
        }
    }
    compiled.map_err(|error| ScriptError::Syntax(error::explain_syntax(ctx, error, code)))
}

/// Takes events until `promise` is rejected, or is fulfilled and no call is under way.
fn finish<'js>(
    ctx: &Ctx<'js>,
    host: &Host<'js>,
    promise: Promise<'js>,
    input: &mut impl Read,
) -> Result<Value<'js>, ScriptError> {
    run_jobs(ctx)?;
    loop {
        if (promise.state() == PromiseState::Rejected || !host.has_calls())
            && let Some(settled) = promise.result()
        {
            return Ok(settled?);
        }
        if !host.has_calls() && !host.has_timers() {
            return Err(Exception::throw_message(
                ctx,
                "the script awaits a promise that nothing will settle",
            )
            .into());
        }
        take_event(ctx, host, input)?;
    }
}

/// Waits for a call or a timer to end, and runs all that follows from it.
fn take_event<'js>(ctx: &Ctx<'js>, host: &Host<'js>, input: &mut impl Read) -> Result<(), ScriptError> {
    host.send(&Message::Idle, "")?;
    host.flush()?;
    match protocol::read(input)? {
        (Event::Settled { id, now }, reply) => host.settle(id, now, || library::parse_json(ctx, reply))?,
        (Event::Start(_), _) => return Err(io::Error::other("a script is under way").into()),
    }
    Ok(run_jobs(ctx)?)
}

fn run_jobs(ctx: &Ctx<'_>) -> rquickjs::Result<()> {
    ctx.drain_jobs().or_else(|error| Err(ctx.throw(error.into_value(ctx)?)))
}
