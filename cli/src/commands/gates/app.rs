//! Reads what an app serves, for `coverage`.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, ensure};
use doorward_gates::{App, SCRIPT_EXTENSIONS, Script};
use walkdir::WalkDir;

use crate::config::Config;

const MAX_FILE_BYTES: u64 = 16 << 20;
const GENERATED_FOLDERS: [&str; 3] = ["node_modules", ".next", ".git"];

/// `routes` and `next` come from flags, and take the place of the configuration's. With neither, there is no app.
pub fn read(config: &Config, routes: Option<PathBuf>, next: Option<PathBuf>) -> anyhow::Result<Option<App>> {
    let beside = |path: &PathBuf| config.dir.join(path);
    let routes = routes.or(config.coverage.routes.as_ref().map(beside));
    let next = next.or(config.coverage.next.as_ref().map(beside));
    let folders: Vec<_> =
        next.iter().cloned().chain(config.coverage.action_folders.iter().map(beside)).collect();
    ensure!(next.is_some() || folders.is_empty(), "coverage.action_folders needs coverage.next");
    if routes.is_none() && next.is_none() {
        return Ok(None);
    }
    let root = config.dir.join(".").canonicalize()?;
    let mut app = App::default();
    match routes {
        Some(file) if file == Path::new("-") => app.add_list("-", &bounded(io::stdin())?),
        Some(file) => {
            let bytes = read_file(&file).with_context(|| format!("cannot read {}", file.display()))?;
            app.add_list(&relative(&path::absolute(&file)?, &root), &bytes);
        }
        None => {}
    }
    // By path, so that a file in two of the folders is read once.
    let mut scripts = BTreeMap::new();
    for (index, folder) in folders.iter().enumerate() {
        let folder = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        for file in scripts_in(&folder)? {
            scripts.entry(relative(&file, &root)).or_insert((index == 0).then(|| relative(&file, &folder)));
        }
    }
    for (path, in_app) in &scripts {
        app.add_script(&Script { path, in_app: in_app.as_deref() }, &|path| read_file(&root.join(path)));
    }
    // Next.js also serves the Pages Router's folder, which is beside `app`.
    if let Some(api) = next.and_then(|app| app.join("../pages/api").canonicalize().ok()) {
        let mut files = scripts_in(&api)?;
        files.sort();
        for file in files {
            app.add_api_route(&relative(&file, &root), &relative(&file, &api));
        }
    }
    Ok(Some(app))
}

fn scripts_in(folder: &Path) -> walkdir::Result<Vec<PathBuf>> {
    let is_script =
        |path: &Path| path.extension().is_some_and(|end| SCRIPT_EXTENSIONS.iter().any(|one| end == *one));
    let entries = WalkDir::new(folder).follow_links(true).into_iter();
    let entries =
        entries.filter_entry(|entry| GENERATED_FOLDERS.iter().all(|name| entry.file_name() != *name));
    let files =
        entries.collect::<Result<Vec<_>, _>>()?.into_iter().filter(|entry| entry.file_type().is_file());
    Ok(files.map(walkdir::DirEntry::into_path).filter(|path| is_script(path)).collect())
}

/// Written with `/` on every platform.
fn relative(path: &Path, from: &Path) -> String {
    let path = pathdiff::diff_paths(path, from).unwrap_or_else(|| path.into());
    path.to_string_lossy().replace(path::MAIN_SEPARATOR, "/")
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    bounded(fs::File::open(path)?)
}

fn bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        true => Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20))),
        false => Ok(bytes),
    }
}
