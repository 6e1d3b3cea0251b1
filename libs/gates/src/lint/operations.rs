//! Tells from its path, name, title and tags whether an operation is one that only admins should use.

use doorward_catalog::text::is_among;
use doorward_catalog::{Role, Tool, plain_path};

use super::sensitive::{Sensitivity, classify};
use super::words;
use crate::{Finding, Level};

const ADMINISTRATIVE: &str =
    "admin admins administration administrator superadmin superuser sudo impersonate impersonation";
/// Before `key`, these make it a credential. Most other keys are public, or keys of a map.
const KEY_VERBS: &str = "generate regenerate rotate reset reveal";
/// After a credential's name, these still hand it out: `/tokens/{id}/refresh`.
const ISSUING_VERBS: &str = "create generate regenerate rotate refresh renew reveal issue exchange";
/// These do something else with one.
const OTHER_VERBS: &str = "delete remove revoke check verify validate count disable";

#[derive(Clone, Copy)]
pub(super) enum Privilege {
    Credentials,
    Administration,
}

impl Privilege {
    /// `None` for a tool that needs none, or that only admins have already.
    pub fn lacking_in(tool: &Tool) -> Option<Self> {
        let path = tool.kind().http_method().and_then(|_| plain_path(tool.path())).unwrap_or_default();
        let segments = Vec::from_iter(
            path.split(['/', ':']).map(|it| words(it.trim_end_matches(".json"))).filter(|it| !it.is_empty()),
        );
        let name = words(tool.provenance.id.as_deref().unwrap_or_default());
        if tool.exposure().role == Role::Admin {
            None
        } else if hands_out_credentials(tool, &segments, &name) {
            Some(Self::Credentials)
        } else {
            is_administrative(tool, &segments, &name).then_some(Self::Administration)
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Credentials => "it looks like it hands out a credential",
            Self::Administration => "it looks administrative",
        }
    }

    pub fn finding(self, tool: &Tool) -> Finding {
        let (level, code) = match self {
            Self::Credentials => (Level::Error, "credential-operation"),
            Self::Administration => (Level::Warning, "admin-operation"),
        };
        let message = format!("{}, but any {} may call it", self.reason(), tool.exposure().role.as_str());
        Finding::new(level, code, message).fixed_by("tools", tool.name(), r#"role = "admin""#)
    }
}

fn hands_out_credentials(tool: &Tool, segments: &[Vec<String>], name: &[String]) -> bool {
    let is_credential = |words: &[String]| match words {
        _ if words.iter().any(|word| is_among("public ssh gpg", word))
            && !words.iter().any(|word| word == "private") =>
        {
            false
        }
        // To set a password is not to be given one.
        [.., last] if is_among("password passwd passphrase", last) => tool.is_read_only(),
        [.., verb, last] if is_among("key keys", last) && is_among(KEY_VERBS, verb) => true,
        [.., verb, last] if last == "tokens" && is_among("create list get", verb) => true,
        [only] if only == "tokens" => true,
        _ => classify(&words.join("_")) == Some(Sensitivity::Secret),
    };
    let by_path = match segments {
        [.., before, last] if last.len() == 1 && is_among(ISSUING_VERBS, &last[0]) => is_credential(before),
        // Azure's way to read an account's keys.
        [.., last] => is_credential(last) || last == &["list", "keys"],
        [] => false,
    };
    // What follows says whose it is, or how it is found: `get_token_for_repo`, `get_user_by_token`.
    let is_named = |words: &[String]| {
        words.split(|word| is_among("for by of from to with using", word)).next().is_some_and(is_credential)
    };
    let title = words(tool.title());
    // The first verb decides: `create_remove_token` creates one.
    let verb = name
        .iter()
        .chain(title.first())
        .find(|word| is_among(OTHER_VERBS, word) || is_among(ISSUING_VERBS, word));
    let has_other_verb = verb.is_some_and(|verb| is_among(OTHER_VERBS, verb));
    tool.kind().as_str() != "DELETE" && !has_other_verb && (by_path || is_named(name) || is_named(&title))
}

fn is_administrative(tool: &Tool, segments: &[Vec<String>], name: &[String]) -> bool {
    let starts_so = |words: &[String]| words.first().is_some_and(|word| is_among(ADMINISTRATIVE, word));
    let has_word = |words: &[String]| words.iter().any(|word| is_among(ADMINISTRATIVE, word));
    starts_so(name)
        || segments.iter().any(|it| starts_so(it))
        || tool.exposure().tags.iter().any(|tag| has_word(&words(tag)))
}
