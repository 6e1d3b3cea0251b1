//! The libFuzzer targets, in one binary. With the `libfuzzer` feature it fuzzes the one that `DOORWARD_FUZZ_TARGET`
//! names (see `scripts/fuzz`). Without it, it is a test that gives each target the files in `seeds/NAME`.
#![cfg(test)]
#![cfg_attr(feature = "libfuzzer", no_main)]

mod client_document;
mod files;
mod json;
mod mcp;
mod next_page;
mod oauth;
mod openapi;
mod postgres_url;
mod redaction;
mod scripts;
mod server;
mod sse;

use std::cell::RefCell;

use doorward_fuzz::Case;
use http::{HeaderMap, HeaderName, HeaderValue};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// It panics if a property does not hold, and gives `None` if the input was refused.
type Target = Box<dyn FnMut(&[u8]) -> Option<()>>;

fn target(name: &str) -> Target {
    match name {
        "apply" => files::apply(),
        "arguments" => openapi::arguments(),
        "client_document" => Box::new(client_document::parse),
        "config" => files::config(),
        "import" => files::import(),
        "json" => Box::new(json::parse),
        "mcp" => mcp::request(),
        "next_page" => next_page::headers_of_reply(),
        "oauth" => oauth::request(),
        "openapi" => Box::new(openapi::document),
        "pages" => Box::new(json::pages),
        "postgres_url" => Box::new(postgres_url::parse),
        "redaction" => redaction::reply(),
        "script_source" => scripts::source(),
        "script_values" => Box::new(scripts::values),
        "sse" => Box::new(sse::stream),
        _ => panic!("there is no target `{name}`"),
    }
}

thread_local! {
    static CHOSEN: RefCell<Target> =
        RefCell::new(target(&std::env::var("DOORWARD_FUZZ_TARGET").expect("DOORWARD_FUZZ_TARGET")));
}

// The target is set up first, so that what that runs is not counted as the first input's coverage.
fuzz_target!(init: CHOSEN.with(|_| ()), |input: &[u8]| {
    CHOSEN.with_borrow_mut(|target| target(input));
});

// Most edits of bytes break JSON, so half of the time a body that is JSON has its structure edited.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let (mut case, (_, body)) = (Case::new(seed.into()), head_and_body(&data[..size]));
    let start = size - body.len();
    let value = case.one_in(2).then(|| doorward_json::parse(body).ok()).flatten();
    match value.map(|value| case.json(&value).to_string()) {
        Some(edited) if start + edited.len() <= max_size => {
            data[start..][..edited.len()].copy_from_slice(edited.as_bytes());
            start + edited.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
});

/// What comes before the first empty line, and after it. Without one, it is all body.
fn head_and_body(input: &[u8]) -> (&[u8], &[u8]) {
    let end = input.windows(2).position(|pair| pair == b"\n\n");
    end.map_or((&input[..0], input), |end| (&input[..end], &input[end + 2..]))
}

/// The lines that are valid as `name: value`.
fn headers(head: &[u8]) -> HeaderMap {
    let header = |line: &[u8]| {
        let colon = line.iter().position(|byte| *byte == b':')?;
        let name = HeaderName::from_bytes(&line[..colon]).ok()?;
        Some((name, HeaderValue::from_bytes(line[colon + 1..].trim_ascii()).ok()?))
    };
    head.split(|byte| *byte == b'\n').filter_map(header).collect()
}

#[test]
fn every_target_holds_for_its_seeds_and_accepts_some() {
    let entries = |dir: std::path::PathBuf| dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let run = move || {
        for dir in entries(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds").into()) {
            let mut target = target(dir.file_name().unwrap().to_str().unwrap());
            let accepted = entries(dir.clone()).filter_map(|file| {
                let outcome = target(&std::fs::read(&file).unwrap());
                println!("{}: {outcome:?}", file.display());
                outcome
            });
            assert_ne!(accepted.count(), 0, "{}", dir.display());
        }
    };
    std::thread::Builder::new().stack_size(doorward::STACK_BYTES).spawn(run).unwrap().join().unwrap();
}
