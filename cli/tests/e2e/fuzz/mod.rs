//! Mutations of what clients and browsers send, against a server on each database.

mod mcp;
mod oauth;
mod pages;

use doorward_fuzz::Case;
use url::form_urlencoded;

use crate::{harness::Process, oauth::deployment::Fields};

/// The fields as a form, with one of them changed, dropped or repeated, or with damaged bytes.
fn form(case: &mut Case, fields: Fields<'_>) -> Vec<u8> {
    let (chosen, value) = *case.pick(fields);
    let changed = if case.one_in(5) { case.pick(fields).1.to_owned() } else { case.text(value) };
    let is_damaged = case.one_in(5);
    let keeps_original = is_damaged || case.one_in(5);
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(fields.iter().filter(|(name, _)| keeps_original || *name != chosen));
    let form = if is_damaged {
        case.bytes(form.finish().as_bytes())
    } else {
        form.append_pair(chosen, &changed).finish().into()
    };
    case.note(String::from_utf8_lossy(&form));
    form
}

/// Bad input is the sender's fault, and a server that logs it as its own has met something unforeseen.
#[track_caller]
fn assert_untroubled(server: &Process) {
    let output = server.output();
    let is_trouble =
        |line: &&str| [r#""ERROR""#, "panicked", "could not be served"].iter().any(|it| line.contains(it));
    assert_eq!(output.lines().find(is_trouble), None);
}
