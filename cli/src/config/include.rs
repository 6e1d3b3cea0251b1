//! Merges the files that `include` names, and remembers which file or variable says what.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use toml::{Table, Value};

use super::diagnostic;

/// What a team may own. The rest concerns the whole deployment.
const SHARED: [&str; 8] =
    ["sources", "tools", "scripts", "budgets", "prompts", "resources", "endpoints", "rules"];

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
}

/// The main file, then each included one.
#[derive(Clone, Default)]
pub struct Files {
    files: Vec<File>,
    included: Vec<Included>,
    pub overrides: Vec<Override>,
}

/// A key that an environment variable sets.
#[derive(Clone)]
pub struct Override {
    pub variable: String,
    pub path: Vec<String>,
    /// How many of the tables on the way to it were there already. It made the others.
    pub found: usize,
}

/// One table of an included file.
#[derive(Clone)]
struct Included {
    section: String,
    key: String,
    /// A rule has another index in its own file than among all rules.
    key_in_file: String,
    file: usize,
}

impl File {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text =
            std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        // A checkout with CRLF must give the same descriptions and prompts, or its lock would not match.
        Ok(Self { path: path.to_owned(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
    }

    pub fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    fn place(&self, path: &[&str]) -> String {
        diagnostic::place_of(self, path)
    }

    /// Its tables, and the files that it includes.
    fn parse(&self) -> anyhow::Result<(Table, Vec<PathBuf>)> {
        let mut table: Table = self.text.parse().map_err(|error| diagnostic::syntax_error(self, &error))?;
        let place = || format!("{}: include", self.place(&["include"]));
        let patterns: Vec<String> = match table.remove("include") {
            None => Vec::new(),
            Some(Value::String(pattern)) => vec![pattern],
            Some(list) => {
                list.try_into().ok().with_context(|| format!("{}: expected a list of paths", place()))?
            }
        };
        let mut paths = Vec::new();
        for pattern in patterns {
            let dir = glob::Pattern::escape(&self.dir().to_string_lossy());
            // Editors leave hidden files beside the real ones.
            let options =
                glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
            let found = glob::glob_with(&Path::new(&dir).join(&pattern).to_string_lossy(), options);
            let found = found.with_context(place)?.collect::<Result<Vec<_>, _>>().with_context(place)?;
            // A file that has gone missing may have held a restriction.
            ensure!(!found.is_empty(), "{}: there is no file `{pattern}`", place());
            paths.extend(found);
        }
        Ok((table, paths))
    }
}

impl Files {
    /// A file is read once, however often it is included.
    pub fn merge(main: File) -> anyhow::Result<(Self, Table)> {
        let (mut merged, paths) = main.parse()?;
        let mut pending = std::collections::VecDeque::from(paths);
        let mut seen = Vec::from_iter(main.path.canonicalize());
        let mut files = Self { files: vec![main], ..Self::default() };
        while let Some(path) = pending.pop_front() {
            let real = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
            if !seen.contains(&real) {
                seen.push(real);
                let file = File::read(&path)?;
                let (table, paths) = file.parse()?;
                pending.extend(paths);
                table
                    .into_iter()
                    .try_for_each(|(section, value)| files.add(&file, section, value, &mut merged))?;
                files.files.push(file);
            }
        }
        Ok((files, merged))
    }

    fn add(&mut self, file: &File, section: String, value: Value, merged: &mut Table) -> anyhow::Result<()> {
        let place = file.place(&[&section]);
        ensure!(
            SHARED.contains(&section.as_str()),
            "{place}: an included file cannot set `{section}`; it may have `include`, `{}`",
            SHARED.join("`, `")
        );
        let empty = if section == "rules" { Value::Array(Vec::new()) } else { Table::new().into() };
        let mut keys = Vec::new();
        match (merged.entry(&section).or_insert(empty), value) {
            (Value::Array(all), Value::Array(more)) => {
                keys.extend(
                    (0..more.len()).map(|index| ((all.len() + index).to_string(), index.to_string())),
                );
                all.extend(more);
            }
            (Value::Table(all), Value::Table(more)) => {
                for (name, table) in more {
                    if all.insert(name.clone(), table).is_some() {
                        let (here, there) = (file.place(&[&section, &name]), self.place(&[&section, &name]));
                        bail!("{here}: {section}.{name} is also defined at {there}");
                    }
                    keys.push((name.clone(), name));
                }
            }
            _ => bail!("{place}: write `[[rules]]` for a rule, and `[SECTION.NAME]` for anything else"),
        }
        let file = self.files.len();
        let included = |(key, key_in_file)| Included { section: section.clone(), key, key_in_file, file };
        self.included.extend(keys.into_iter().map(included));
        Ok(())
    }

    fn find(&self, section: &str, key: &str) -> Option<&Included> {
        self.included.iter().find(|it| it.section == section && it.key == key)
    }

    /// The directory of the included file that holds a table, if one does.
    pub fn dir_of(&self, section: &str, key: &str) -> Option<PathBuf> {
        self.find(section, key).map(|it| self.files[it.file].dir().to_owned())
    }

    /// The variable that set the key at `path`, or else the one that made that table.
    pub fn variable(&self, path: &[&str]) -> Option<&str> {
        let on_the_way = || self.overrides.iter().filter(|it| it.path.iter().zip(path).all(|(a, b)| a == b));
        let setter = on_the_way().find(|it| path.len() >= it.path.len());
        setter.or_else(|| on_the_way().find(|it| path.len() > it.found)).map(|it| it.variable.as_str())
    }

    /// The variable, or the file and line, where the key at `path` is written.
    pub fn place(&self, path: &[&str]) -> String {
        if let Some(variable) = self.variable(path) {
            return format!("the environment variable {variable}");
        }
        if let [section, key, rest @ ..] = path
            && let Some(Included { key_in_file, file, .. }) = self.find(section, key)
        {
            return self.files[*file].place(&[&[section, key_in_file.as_str()], rest].concat());
        }
        self.files.first().map(|main| main.place(path)).unwrap_or_default()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// `None` if the configuration came from no file.
    pub fn main(&self) -> Option<&Path> {
        self.files.first().filter(|main| !main.text.is_empty()).map(|main| main.path.as_path())
    }
}
