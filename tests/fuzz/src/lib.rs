//! Seeded mutation of valid inputs, for the tests of what Doorward parses.
//!
//! A test runs a fixed number of cases, or as many as fit in `DOORWARD_FUZZ_SECONDS`. A case that fails prints its seed
//! and its input. `DOORWARD_FUZZ_SEED` is the first seed, so it also repeats a failure.

mod bytes;
mod json;
mod json_rpc;
mod scraps;

use std::{
    fmt::Debug,
    time::{Duration, Instant},
};

use fastrand::Rng;
pub use json_rpc::has_result;
pub use scraps::MARKUP;
use serde_json::Value;

/// At least `count` cases.
pub fn cases(count: u64) -> impl Iterator<Item = Case> {
    let setting = |name| std::env::var(name).map_or(0, |text| text.parse::<u64>().expect(name));
    let first = setting("DOORWARD_FUZZ_SEED");
    let until = Instant::now() + Duration::from_secs(setting("DOORWARD_FUZZ_SECONDS"));
    let seeds = (first..).take_while(move |seed| seed - first < count || Instant::now() < until);
    seeds.map(Case::new)
}

pub struct Case {
    seed: u64,
    rng: Rng,
    input: String,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        Self { seed, rng: Rng::with_seed(seed), input: String::new() }
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.rng.usize(..bound)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// Adds to what a failure prints.
    pub fn note(&mut self, input: impl Debug) {
        self.input += &format!("\n{input:?}");
    }

    /// The value as a body: usually with another structure, and sometimes with damaged bytes.
    pub fn body(&mut self, value: &Value) -> Vec<u8> {
        let body = if self.one_in(4) {
            self.bytes(value.to_string().as_bytes())
        } else {
            self.json(value).to_string().into_bytes()
        };
        self.note(String::from_utf8_lossy(&body));
        body
    }

    /// How many edits to make. With few, most inputs get past the first check.
    fn edits(&mut self) -> usize {
        *self.pick(&[1, 1, 1, 2, 2, 3, 6])
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("DOORWARD_FUZZ_SEED={}{}", self.seed, self.input);
        }
    }
}

/// Counts how cases end. A fuzzer whose inputs are all refused, or all accepted, shows nothing.
#[derive(Debug, Default)]
pub struct Tally {
    accepted: u64,
    refused: u64,
}

impl Tally {
    pub fn count(&mut self, is_accepted: bool) {
        *if is_accepted { &mut self.accepted } else { &mut self.refused } += 1;
    }

    #[track_caller]
    pub fn assert_mixed(&self) {
        eprintln!("{}: {self:?}", std::thread::current().name().unwrap_or_default());
        assert!(20 * self.accepted.min(self.refused) > self.accepted + self.refused, "{self:?}");
    }
}
