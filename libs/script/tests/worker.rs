//! Seeded property tests of a worker: frames in, frames out.

#![allow(clippy::unwrap_used)]

use std::{io::Read, thread};

use doorward_script::protocol::{self, Event, Message, PREFIX_BYTES, Start};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

/// Each adds one to `n`. `#` stands for a number that makes its names unique.
const STEPS: [&str; 12] = [
    "n += 1;",
    "/* ``` é\n*/ n++; // 語",
    "const a#: {\n  b?: number\n} = { b: 1 };\nn += a#.b!;",
    "interface I# {\n  a: string\n}\nn += ({ a: 'x' } as I#).a.length;",
    "type T#<A> =\n  | A\n  | null;\nn += 1 satisfies T#<number>;",
    "enum E# {\n  A,\n  B,\n}\nn += E#.B;",
    "const f# = <T,>(a: T): [\n  T\n] => [a];\nn += f#<number>(1)[0];",
    "class C# {\n  constructor(\n    private readonly a: number,\n  ) {}\n}\nn += new C#(1).a;",
    "const { a: b#, c# = 0 }: any = { a: 1 };\nn += b# + c#;",
    "n += Number(9007199254740993 - 9007199254740992);",
    "n += await Promise.resolve<number>(`a: b as c\n`.length - 9);",
    "function g#(this: void, a?: number): number {\n  return a ?? 1\n}\nn += g#();",
];

/// What goes before and after a function's body.
const FORMS: [(&str, &str); 9] = [
    ("", ""),
    ("```ts\n", "\n```"),
    ("Here it is:\n\n```TypeScript\n", "\n```\nDone."),
    ("async () => {\n", "\n}"),
    ("(async (): Promise<number> => {", "})();"),
    ("export default async function () {\n", "\n}"),
    ("export default {\n  async run() {\n", "\n},\n}"),
    ("module.exports = async ({ tools }) => {\n", "\n};"),
    ("const limit = Math.abs(1)\nasync function main() {\n", "\n}\nfunction unused() {}"),
];

/// With no loop among them, whatever they spell ends.
const TOKENS: &str = "( ) { } [ ] < > : ; , . ? ! = => - ` ``` ' /* // \n é a tools. tools.a-b this 9007199254740993 \
    as async await class const constructor default else enum export function if import interface module.exports \
    private return try type";

const FAULTS: [&str; 5] =
    ["null.a;", "missing();", "throw new Error('a');", "const { z } = null as any;", "const z = ;"];

fn start(code: &str) -> Vec<u8> {
    let start =
        Start { seed: [1; 32], now: 0, arguments: None, max_memory_bytes: 32 << 20, max_log_bytes: 100 };
    frame(&Event::Start(start), code)
}

fn frame(event: &Event, body: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    protocol::write(&mut bytes, event, body.as_bytes()).unwrap();
    bytes
}

/// All that a worker says before its input ends. It must be whole frames.
fn messages(input: Vec<u8>) -> Vec<(Message, String)> {
    let (mut reader, writer) = std::io::pipe().unwrap();
    // The engine counts on a main thread's stack.
    let worker = thread::Builder::new().stack_size(8 << 20);
    let worker = worker.spawn(move || doorward_script::serve(&input[..], writer)).unwrap();
    let mut output = Vec::new();
    reader.read_to_end(&mut output).unwrap();
    worker.join().unwrap().unwrap_err();

    let (mut rest, mut messages) = (&output[..], Vec::new());
    while !rest.is_empty() {
        let (prefix, frame) = rest.split_first_chunk::<PREFIX_BYTES>().unwrap();
        let (header, body) = protocol::lengths(*prefix);
        let text = String::from_utf8(frame[header..header + body].to_vec()).unwrap();
        messages.push((serde_json::from_slice(&frame[..header]).unwrap(), text));
        rest = &frame[header + body..];
    }
    messages
}

fn outcome(code: &str) -> Result<String, String> {
    match messages(start(code)).pop().unwrap() {
        (Message::Returned, value) => Ok(value),
        (_, error) => Err(error),
    }
}

fn body(steps: &[&str]) -> String {
    let steps = steps.iter().enumerate().map(|(at, step)| step.replace('#', &at.to_string()) + "\n");
    "let n: number = 0;\n".to_owned() + &String::from_iter(steps)
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        "-?[1-9][0-9]{0,30}".prop_map(|digits| serde_json::from_str::<Value>(&digits).unwrap()),
        r#"([\x00-\x1f"\\é😀0-9]|\\ud83d){0,20}"#.prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec(("[a-c]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rewriting_keeps_the_meaning(steps in vec(select(&STEPS[..]), 0..6), (open, close) in select(&FORMS[..])) {
        let code = format!("{open}{}return n{close}", body(&steps));
        prop_assert_eq!(outcome(&code), Ok(steps.len().to_string()), "{}", code);
    }

    #[test]
    fn rewriting_moves_no_line(
        steps in vec(select(&STEPS[..]), 0..6),
        (open, close) in select(&FORMS[..]),
        fault in select(&FAULTS[..]),
        line_end in select(vec!["\n", "\r\n"]),
    ) {
        let before = format!("{open}{}", body(&steps));
        let code = format!("{before}{fault}\nreturn n{close}").replace('\n', line_end);
        let error = outcome(&code).unwrap_err();
        prop_assert!(error.starts_with(&format!("line {}: ", before.lines().count() + 1)), "{}\n{}", code, error);
    }

    #[test]
    fn any_text_is_answered(tokens in vec(select(Vec::from_iter(TOKENS.split(' '))), 0..24), gap in " ?") {
        let last = messages(start(&tokens.join(&gap))).pop();
        prop_assert!(matches!(last, Some((Message::Returned | Message::Threw | Message::Idle, _))));
    }

    #[test]
    fn a_value_crosses_from_a_result_to_arguments_and_the_answer_unchanged(value in value()) {
        let settled = |id, data: &Value| frame(&Event::Settled { id, now: 0 }, &json!({ "data": data }).to_string());
        let code = "const it = await tools.get(); await tools.put({ it }); return it";
        let said = messages([start(code), settled(1, &value), settled(2, &Value::Null)].concat());
        let bodies = said.iter().filter(|(message, _)| matches!(message, Message::Call { .. } | Message::Returned));
        let bodies = Vec::from_iter(bodies.map(|(_, body)| serde_json::from_str::<Value>(body).unwrap()));
        prop_assert_eq!(bodies, [json!({}), json!({ "it": value }), value]);
    }

    #[test]
    fn only_the_scripts_that_arrive_whole_are_answered(count in 1..4_usize, cut in 0..400_usize) {
        let one = start("return 'é'");
        let mut input = one.repeat(count);
        input.truncate(cut);
        let whole = input.len() / one.len();
        let bodies = Vec::from_iter(messages(input).into_iter().map(|(_, body)| body));
        prop_assert_eq!(bodies, vec![r#""é""#; whole]);
    }
}
