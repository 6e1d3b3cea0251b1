//! Finds the route handlers and server actions of a Next.js app.

mod module;

use std::collections::{BTreeMap, HashSet};

use self::module::Module;
use super::list::METHODS;
use super::route::{ANY, Route};
use super::{Action, App};
use crate::Finding;
use crate::finding::Place;
use doorward_catalog::decode_text;

/// The endings of the files that can hold a route handler or a server action.
pub const SCRIPT_EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];

/// Reads a file by its path from the configuration, written with `/`.
pub type ReadScript<'a> = &'a dyn Fn(&str) -> std::io::Result<Vec<u8>>;

/// A file to look at.
pub struct Script<'a> {
    /// From the configuration, written with `/`.
    pub path: &'a str,
    /// The same from the `app` folder, if the file is inside it.
    pub in_app: Option<&'a str>,
}

impl App {
    /// Adds the routes and server actions of one file.
    pub fn add_script(&mut self, script: &Script<'_>, read: ReadScript<'_>) {
        if let Err(error) = self.scan(script, read) {
            self.errors.push(error);
        }
    }

    /// Adds the route of a file in `pages/api`, which is at `in_api` there. Its one handler takes every method.
    pub fn add_api_route(&mut self, file: &str, in_api: &str) {
        let Some((stem, _)) = in_api.rsplit_once('.').filter(|_| !in_api.ends_with(".d.ts")) else { return };
        let url = format!("/api/{stem}");
        let place = Place { file: file.into(), line: 1 };
        self.routes.push(Route::new(ANY, url.strip_suffix("/index").unwrap_or(&url), Some(place)));
    }

    fn scan(&mut self, script: &Script<'_>, read: ReadScript<'_>) -> Result<(), Finding> {
        let file = script.path;
        let source = source(file, read(file))?;
        let url = script.in_app.and_then(url_path);
        if url.is_none() && !source.contains("use server") {
            return Ok(());
        }
        let module = Module::parse(file, &source)?;
        let place = |line| Place { file: file.into(), line };
        let exports = match url.is_some() || module.is_server {
            true => all_exports(file, &module, read)?,
            false => BTreeMap::new(),
        };
        if let Some(url) = url {
            let handlers = exports.iter().filter(|(name, _)| METHODS.contains(&name.as_str()));
            let routes: Vec<_> =
                handlers.map(|(method, line)| Route::new(method, &url, Some(place(*line)))).collect();
            if routes.is_empty() {
                let message = "this route file exports no `GET`, `POST` or other method by name";
                return Err(Finding::error("unreadable", message).in_file(file));
            }
            self.routes.extend(routes);
        }
        let mut actions = if module.is_server { exports } else { BTreeMap::new() };
        actions.extend(module.inline_actions);
        let action = |(name, line)| Action { id: format!("{file}#{name}"), place: place(line) };
        self.actions.extend(actions.into_iter().map(action));
        Ok(())
    }
}

fn source(file: &str, bytes: std::io::Result<Vec<u8>>) -> Result<String, Finding> {
    let source = bytes.map_err(|error| error.to_string()).and_then(|bytes| decode_text(&bytes));
    source.map_err(|cause| Finding::error("unreadable", cause).in_file(file))
}

/// The URL of a route file, from its path within `app`; none if the file is not one that Next.js serves.
fn url_path(in_app: &str) -> Option<String> {
    let mut folders: Vec<_> = in_app.split('/').collect();
    let is_route = folders.pop()?.rsplit_once('.')?.0 == "route";
    if !is_route || folders.iter().any(|folder| folder.starts_with('_')) {
        return None;
    }
    let is_group = |folder: &str| folder.starts_with('(') && folder.ends_with(')');
    folders.retain(|folder| !is_group(folder) && !folder.starts_with('@'));
    Some(format!("/{}", folders.join("/")))
}

/// Each exported name and its line, with what `export *` brings in.
fn all_exports(
    file: &str,
    module: &Module,
    read: ReadScript<'_>,
) -> Result<BTreeMap<String, usize>, Finding> {
    let mut exports = module.exports.clone();
    let mut seen = HashSet::from([file.to_owned()]);
    for (specifier, line) in &module.stars {
        let mut pending = vec![(file.to_owned(), specifier.clone())];
        while let Some((importer, specifier)) = pending.pop() {
            let Some((path, bytes)) = resolve(&importer, &specifier, read) else {
                let message = format!(
                    "cannot tell what `export * from \"{specifier}\"` exports; name each export, or use a relative path"
                );
                return Err(
                    Finding::error("unreadable", message).at(Some(&Place { file: file.into(), line: *line }))
                );
            };
            if seen.insert(path.clone()) {
                let other = Module::parse(&path, &source(&path, Ok(bytes))?)?;
                for name in other.exports.into_keys().filter(|name| name != "default") {
                    exports.entry(name).or_insert(*line);
                }
                pending.extend(other.stars.into_iter().map(|(specifier, _)| (path.clone(), specifier)));
            }
        }
    }
    Ok(exports)
}

/// Finds a relative import as TypeScript does, where `./x.js` may mean `./x.ts`.
fn resolve(importer: &str, specifier: &str, read: ReadScript<'_>) -> Option<(String, Vec<u8>)> {
    if !specifier.starts_with('.') {
        return None;
    }
    let mut steps: Vec<_> = importer.split('/').collect();
    steps.pop();
    for step in specifier.split('/').filter(|step| !matches!(*step, "" | ".")) {
        match steps.last() {
            Some(last) if step == ".." && *last != ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    let path = steps.join("/");
    let written = path.rsplit_once('.').filter(|(_, extension)| SCRIPT_EXTENSIONS.contains(extension));
    let stem = written.map_or(path.as_str(), |(stem, _)| stem);
    let mut candidates = ["", "/index"]
        .into_iter()
        .flat_map(|index| SCRIPT_EXTENSIONS.map(|end| format!("{stem}{index}.{end}")));
    candidates.find_map(|candidate| read(&candidate).ok().map(|bytes| (candidate, bytes)))
}
