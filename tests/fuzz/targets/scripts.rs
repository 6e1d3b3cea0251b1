//! The rewriting of a script's source, and the values that cross to a worker and back.

use std::io::{Read, Seek};

use doorward_script::protocol::{self, Event, Message, Start};
use rquickjs::{Context, Runtime, context::EvalOptions};
use serde_json::{Value, json};

use crate::Target;

/// No line moves, and JavaScript that compiles still does. Nothing is run.
pub fn source() -> Target {
    let runtime = Runtime::new().unwrap();
    let context = Context::full(&runtime).unwrap();
    let compiles = move |code: &str| {
        context.with(|ctx| {
            let mut options = EvalOptions::default();
            options.strict = false;
            let outcome = ctx.eval_with_options::<(), _>(format!("throw 0; {code}"), options);
            outcome.is_err_and(|error| error.is_exception()) && ctx.catch().is_number()
        })
    };
    Box::new(move |input| {
        let code = str::from_utf8(input).ok()?;
        let is_fenced = code.contains("```") || code.contains("~~~");
        // Of two wrappers, code that closes the first and opens another fits only one.
        let is_valid = !is_fenced
            && compiles(&format!("(async function () {{{code}\n}})"))
            && compiles(&format!("async function f() {{{code}\n}}"));
        let compiled = [false, true].map(|is_tool| {
            let readings = doorward_script::readings(code, is_tool).unwrap_or_default();
            for reading in readings.iter().filter(|_| !is_fenced) {
                // One is added for the wrapper's end, and at most one for a `return`, unless that picks from an object.
                let own = reading.split_inclusive("\n;return ((exported)").next().unwrap_or_default();
                let added = own.matches('\n').count().checked_sub(code.matches('\n').count());
                assert!(matches!(added, Some(1 | 2)), "{reading}");
            }
            let compiled = readings.iter().any(|reading| compiles(reading));
            assert!(compiled || !is_valid, "{readings:?}");
            compiled
        });
        compiled[0].then_some(())
    })
}

/// A script that returns what a tool gave it changes nothing but the spelling of fractions.
pub fn values(input: &[u8]) -> Option<()> {
    let value = doorward_json::parse(input).ok()?;
    let start =
        Start { seed: [0; 32], now: 0, arguments: None, max_memory_bytes: 64 << 20, max_log_bytes: 0 };
    let reply = json!({ "data": { "value": value }, "status": 200 }).to_string();
    let mut events = Vec::new();
    protocol::write(&mut events, &Event::Start(start), b"return await tools.get({})").unwrap();
    protocol::write(&mut events, &Event::Settled { id: 1, now: 0 }, reply.as_bytes()).unwrap();

    let (mut file, mut frames) = (tempfile::tempfile().unwrap(), Vec::new());
    doorward_script::serve(&events[..], file.try_clone().unwrap()).expect_err("its input ends");
    file.rewind().and_then(|()| file.read_to_end(&mut frames)).unwrap();
    let mut frames = &frames[..];
    let messages = std::iter::from_fn(|| protocol::read::<Message>(&mut frames).ok());
    let (last, body) = messages.last().unwrap();
    assert!(matches!(last, Message::Returned), "{body}");
    assert_same(&value, &doorward_json::parse(body).ok()?["value"]);
    Some(())
}

fn assert_same(given: &Value, returned: &Value) {
    match (given, returned) {
        (Value::Array(given), Value::Array(returned)) if given.len() == returned.len() => {
            given.iter().zip(returned).for_each(|(given, returned)| assert_same(given, returned));
        }
        (Value::Object(given), Value::Object(returned)) if given.len() == returned.len() => {
            given.iter().for_each(|(name, field)| assert_same(field, &returned[name]));
        }
        (Value::Number(number), _)
            if number.as_str().contains(['.', 'e', 'E']) || number.as_str() == "-0" =>
        {
            assert_eq!(number.as_f64(), returned.as_f64());
        }
        _ => assert_eq!(given, returned),
    }
}
