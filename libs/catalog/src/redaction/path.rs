//! A dotted path to a field. Lists on the way are crossed without being mentioned.

use std::fmt;
use std::str::FromStr;

use crate::schema::{Level, Schema};

/// A name within so many slips of another was probably meant as that one.
const NEAR: usize = 2;
/// Edit distance is quadratic.
const MAX_COMPARED: usize = 48;

#[derive(Debug, Clone)]
pub(crate) struct Path(Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Field(String),
    /// `*`
    AnyField,
    /// `**`, only at the start: any number of fields, or none.
    AnyDepth,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Finding {
    Found,
    /// The path leads into a part that the schema leaves free.
    Unchecked,
    Missing,
}

impl Step {
    pub fn matches(&self, key: &[u8]) -> bool {
        !matches!(self, Self::Field(name) if name.as_bytes() != key)
    }
}

impl Path {
    pub fn exactly(names: &[impl AsRef<str>]) -> Self {
        Self(names.iter().map(|name| Step::Field(name.as_ref().to_owned())).collect())
    }

    /// The same path, from one field further out.
    pub fn within(&self, name: &str) -> Self {
        Self([&[Step::Field(name.to_owned())], &self.0[..]].concat())
    }

    /// The same path, from inside its first field, if that is `name`.
    pub fn outside(&self, name: &str) -> Option<Self> {
        matches!(&self.0[..], [Step::Field(first), _, ..] if first == name)
            .then(|| Self(self.0[1..].to_vec()))
    }

    pub fn is_at_any_depth(&self) -> bool {
        self.0.first() == Some(&Step::AnyDepth)
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The last field that it names.
    pub(super) fn last_name(&self) -> Option<&str> {
        self.0.iter().rev().find_map(|step| match step {
            Step::Field(name) => Some(name.as_str()),
            _ => None,
        })
    }

    pub fn find_in(&self, schema: &Schema) -> Finding {
        let mut level = schema.level();
        let mut is_free = false;
        for step in &self.0 {
            is_free |= level.is_free();
            level = match step {
                Step::Field(name) => level.field(Some(name)),
                Step::AnyField => level.field(None),
                Step::AnyDepth => Level::everything_within(level),
            };
        }
        match (level.is_empty(), is_free) {
            (false, _) => Finding::Found,
            (true, true) => Finding::Unchecked,
            (true, false) => Finding::Missing,
        }
    }

    /// The declared field that is most like this one.
    pub fn nearest_in(&self, schema: &Schema) -> Option<Self> {
        self.nearest(schema.field_paths().iter().map(|names| Self::exactly(names)), 1).pop()
    }

    /// At most `count` of `candidates` whose own name, and then whose whole path, is most like this one's. A name that
    /// holds the other, as `user_id` holds `id`, is [`NEAR`] it.
    pub fn nearest(&self, candidates: impl Iterator<Item = Self>, count: usize) -> Vec<Self> {
        let start = |text: &str| text.chars().take(MAX_COMPARED).collect::<String>().to_lowercase();
        let fold = |path: &Self| (start(path.last_name().unwrap_or_default()), start(&path.to_string()));
        let (name, whole) = fold(self);
        let ranked = candidates.map(|candidate| {
            let (other_name, other_whole) = fold(&candidate);
            let is_part = other_name.len() > 1 && (other_name.contains(&name) || name.contains(&other_name));
            let slips = strsim::osa_distance(&name, &other_name).min(if is_part { NEAR } else { usize::MAX });
            (slips, strsim::osa_distance(&whole, &other_whole), candidate)
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|(slips, in_whole, _)| (*slips, *in_whole));
        // Beside a likely one, the others are noise.
        let most = ranked.first().map_or(0, |(slips, ..)| if *slips <= NEAR { *slips } else { usize::MAX });
        ranked.into_iter().take(count).filter(|(slips, ..)| *slips <= most).map(|(.., path)| path).collect()
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl FromStr for Path {
    type Err = String;

    /// Other notations are refused, since without a schema nothing would show that they match nothing.
    fn from_str(text: &str) -> Result<Self, String> {
        let refuse = |cause: &str| Err(format!("`{text}` is not a path such as `data.taxId`: {cause}"));
        let (mut steps, mut name, mut written) = (Vec::new(), String::new(), String::new());
        let mut letters = text.trim().chars();
        loop {
            match letters.next() {
                Some('\\') => {
                    written.push('\\');
                    name.extend(letters.next());
                }
                Some('[') => return refuse("lists are crossed without brackets"),
                Some(letter) if letter != '.' => {
                    [&mut name, &mut written].into_iter().for_each(|it| it.push(letter))
                }
                end => {
                    steps.push(match std::mem::take(&mut written).as_str() {
                        "" => return refuse("a name is missing"),
                        "$" => return refuse("leave out `$.`"),
                        start if start.starts_with('/') && steps.is_empty() => return refuse("use dots"),
                        "**" if steps.is_empty() && end.is_some() => Step::AnyDepth,
                        "*" => Step::AnyField,
                        starred if starred.contains('*') => {
                            return refuse("`*` stands for a whole name, and `**.` only comes first");
                        }
                        _ => Step::Field(name.clone()),
                    });
                    name.clear();
                    if end.is_none() {
                        return Ok(Self(steps));
                    }
                }
            }
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape = |name: &str| {
            let is_special =
                |letter| ".\\[*".contains(letter) || name == "$" || (letter == '/' && name.starts_with('/'));
            name.chars()
                .flat_map(|letter| is_special(letter).then_some('\\').into_iter().chain([letter]))
                .collect()
        };
        let steps = self.0.iter().map(|step| match step {
            Step::Field(name) => escape(name),
            Step::AnyField => "*".to_owned(),
            Step::AnyDepth => "**".to_owned(),
        });
        f.write_str(&steps.collect::<Vec<String>>().join("."))
    }
}
