//! One list of paths narrows a schema and strips the data, so that the two cannot disagree.

mod cursor;
mod detector;
mod embedded;
mod error_reply;
mod filter;
mod narrow;
mod path;

pub(crate) use self::path::{Finding, Path, Step};
use crate::schema::{Schema, Types};

/// The one field of the object in which MCP's SDKs return any other kind of value.
pub const WRAPPER: &str = "result";

/// The fields to remove from JSON.
#[derive(Debug, Default, Clone)]
pub struct Paths(Vec<Path>);

impl Paths {
    /// Checks each text against `schemas`, of which the first is the one that ought to have it. Also returns
    /// the paths that there is no schema to check.
    pub(crate) fn checked(
        texts: &[String],
        schemas: &[Option<&Schema>],
    ) -> Result<(Self, Vec<String>), String> {
        let (mut paths, mut unchecked) = (Vec::new(), Vec::new());
        for text in texts {
            let path: Path = text.parse()?;
            let is_found = schemas.iter().flatten().any(|schema| path.find_in(schema) == Finding::Found);
            match schemas.first().copied().flatten() {
                _ if is_found => {}
                Some(schema) if path.find_in(schema) == Finding::Missing => {
                    let nearest = path.nearest_in(schema).map(|path| format!("; did you mean `{path}`?"));
                    return Err(format!("`{text}` matches no field{}", nearest.unwrap_or_default()));
                }
                _ => unchecked.push(path.to_string()),
            }
            paths.push(path);
        }
        Ok((Self(paths), unchecked))
    }

    /// As [`checked`](Self::checked), for an MCP server's reply. Its SDK puts whatever is no object into a
    /// [`WRAPPER`], which a path need not name.
    pub(crate) fn checked_in_wrapper(
        texts: &[String],
        schemas: &[Option<&Schema>],
    ) -> Result<(Self, Vec<String>), String> {
        let outer = schemas.first().copied().flatten();
        let Some((outer, inner)) = outer.zip(outer.and_then(|it| it.only_field(WRAPPER))) else {
            return Self::checked(texts, schemas);
        };
        let is_inside =
            |text: &String| text.parse().is_ok_and(|path: Path| path.find_in(outer) == Finding::Missing);
        let (inside, outside): (Vec<_>, Vec<_>) = texts.iter().cloned().partition(is_inside);
        // A string may hold JSON, of which the schema knows nothing.
        let inner = Some(&inner).filter(|it| !it.types_at(&[]).is_only(Types::STRING));
        let (Self(mut paths), mut unchecked) = Self::checked(&outside, schemas)?;
        let (Self(unwrapped), more) = Self::checked(&inside, &[inner])?;
        unchecked.extend(more);
        paths.extend(unwrapped.iter().filter(|_| inner.is_some()).map(|path| path.within(WRAPPER)));
        paths.extend(unwrapped);
        Ok((Self(paths), unchecked))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each path once, in its plain spelling, sorted.
    pub(crate) fn texts(&self) -> Vec<String> {
        Vec::from_iter(self.0.iter().map(Path::to_string).collect::<std::collections::BTreeSet<_>>())
    }

    /// The dotted names of those of `fields` that these paths leave in.
    pub(crate) fn kept_fields(&self, fields: Vec<Vec<&str>>) -> Vec<String> {
        let is_kept = |names: &Vec<&str>| {
            let mut rests = self.rests();
            names.iter().all(|name| {
                let outer = rests.len();
                let is_removed = advance(&mut rests, 0, name);
                rests.drain(..outer);
                !is_removed
            })
        };
        fields.into_iter().filter(is_kept).map(|names| Path::exactly(&names).to_string()).collect()
    }

    pub(crate) fn into_vec(self) -> Vec<Path> {
        self.0
    }

    fn rests(&self) -> Vec<&[Step]> {
        self.0.iter().map(Path::steps).collect()
    }
}

impl FromIterator<Path> for Paths {
    fn from_iter<I: IntoIterator<Item = Path>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

impl Extend<Path> for Paths {
    fn extend<I: IntoIterator<Item = Path>>(&mut self, paths: I) {
        self.0.extend(paths);
    }
}

/// `rests[from..]` are what remains of each path at some object. This pushes what remains of them inside its
/// field `key`, and says whether one of them ends there.
#[inline]
fn advance(rests: &mut Vec<&[Step]>, from: usize, key: impl AsRef<[u8]>) -> bool {
    let (key, mut is_end) = (key.as_ref(), false);
    for index in from..rests.len() {
        is_end |= follow(rests[index], key, |deeper| rests.push(deeper));
    }
    is_end
}

/// Gives `push` what remains of `rest` inside the field `key`, and says whether it ends there.
#[inline]
fn follow<'a>(mut rest: &'a [Step], key: &[u8], mut push: impl FnMut(&'a [Step])) -> bool {
    if let [Step::AnyDepth, deeper @ ..] = rest {
        push(rest);
        rest = deeper;
    }
    match rest {
        [step] => return step.matches(key),
        [step, deeper @ ..] if step.matches(key) => push(deeper),
        _ => {}
    }
    false
}
