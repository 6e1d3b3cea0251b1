//! What a request wants done and what a tool does, in the same five terms.

use http::Method;

use super::words::{is_filler, is_plural};
use crate::text::is_among;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    List,
    Read,
    Update,
    Delete,
}

/// A hyphen joins a phrase.
const VERBS: [(Action, &str); 5] = [
    (
        Action::Create,
        "create add new make insert register post send submit write open start generate upload place put set-up \
         spin-up provision issue file leave give buy book invite schedule record log attach append upsert plan draft compose",
    ),
    (Action::List, "list enumerate browse search find query filter paginate"),
    (
        Action::Read,
        "get read fetch retrieve show view see display describe inspect look look-up check tell download print \
         pull-up give-me detail details info",
    ),
    (
        Action::Update,
        "update change edit modify patch replace set rename adjust alter correct fix mark adapt_definition configure close \
         reopen increase decrease raise lower extend reschedule overwrite switch move bump resolve reassign transfer turn toggle upgrade downgrade resize",
    ),
    (
        Action::Delete,
        "delete remove drop erase destroy discard trash revoke purge wipe clear forget kick get-rid throw-away \
         tear-down take-down clean-up cancel uninstall unregister deregister",
    ),
];

const QUESTIONS: &str = "what which who whose when where why is are am was were do does did has have how";

impl Action {
    /// The words with which APIs name the action.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Create => &["create", "add"],
            Self::List => &["list"],
            Self::Read => &["get", "read", "fetch", "retrieve"],
            Self::Update => &["update", "edit", "modify", "patch", "set"],
            Self::Delete => &["delete", "remove"],
        }
    }

    /// Whether the verb says no more than its action does, however rare it is in one API.
    pub fn is_generic(verb: &str) -> bool {
        VERBS.iter().any(|(action, _)| action.names().contains(&verb))
            || is_among("show see view make put give take change new tell", verb)
    }

    pub fn reads(self) -> bool {
        matches!(self, Self::List | Self::Read)
    }

    /// The action of the verb or phrase with which `words` begin.
    fn of_verb(words: &[String]) -> Option<Self> {
        let of = |verb: &str| VERBS.iter().find(|(_, verbs)| is_among(verbs, verb));
        let phrase = words.get(..2).and_then(|pair| of(&pair.join("-")));
        phrase.or_else(|| of(words.first()?)).map(|(action, _)| *action)
    }

    /// The action that a request asks for, and the position of its verb if it has one.
    pub fn requested(words: &[String]) -> Option<(Self, Option<usize>)> {
        const PREAMBLE: &str =
            "i we d you please can could would like want need to help me let s us just quickly";
        let asks_how = matches!(words, [how, modal, ..] if how == "how" && is_among("do can to", modal));
        let skipped = if asks_how { 2 } else { 0 };
        let at = skipped + words[skipped..].iter().position(|word| !is_among(PREAMBLE, word))?;
        let rest = &words[at..];
        // The object comes before the first preposition: "the members of a team", "a member of the teams".
        let object = rest.iter().take_while(|word| !is_among("of for in on from by with to", word));
        let wants_many = object.skip(1).any(|word| is_plural(word) || is_among("all every everyone", word));
        let reading = if wants_many || (rest[0] == "who" && !rest.contains(&"am".to_owned())) {
            Self::List
        } else {
            Self::Read
        };
        match Self::of_verb(rest) {
            Some(Self::Read) => Some((reading, Some(at))),
            // An adjective, as in "open orders" and "open purchase orders".
            Some(Self::Create) if is_among("open new", &rest[0]) && begins_with_plural(&rest[1..]) => {
                Some((Self::List, None))
            }
            Some(action) => Some((action, Some(at))),
            None if is_among(QUESTIONS, &rest[0]) => Some((reading, None)),
            None if rest[0] == "take" && rest.iter().any(|word| is_among("out off away", word)) => {
                Some((Self::Delete, Some(at)))
            }
            None => None,
        }
    }

    /// `words` are those of the tool's name and summary. `None` for an action of its own, such as a restart.
    pub fn performed(method: Option<&Method>, path: &str, read_only: bool, words: &[String]) -> Option<Self> {
        let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let is_collection = !last.contains('{') && is_plural(last.split('.').next().unwrap_or_default());
        let is_named = |action: &Self| words.iter().any(|word| action.names().contains(&word.as_str()));
        let reading = if is_collection || is_named(&Self::List) { Self::List } else { Self::Read };
        match method {
            _ if read_only => Some(reading),
            Some(&Method::DELETE) => Some(Self::Delete),
            Some(&Method::PATCH) => Some(Self::Update),
            // POST and PUT do anything, so the tool's own words say more than its method.
            _ => match [Self::Create, Self::Delete, Self::Update, Self::List, Self::Read]
                .into_iter()
                .find(is_named)
            {
                Some(Self::Read) if words.iter().any(|word| is_plural(word)) => Some(Self::List),
                Some(action) => Some(action),
                None if method == Some(&Method::PUT) || last.contains('{') => Some(Self::Update),
                None => is_collection.then_some(Self::Create),
            },
        }
    }
}

fn begins_with_plural(words: &[String]) -> bool {
    words.iter().take(2).take_while(|word| !is_filler(word)).any(|word| is_plural(word))
}
