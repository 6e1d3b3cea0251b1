//! No module imports itself by way of others, so each can be read after those that it uses.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// Each is a crate's `src`, and the module in it that is checked. Empty stands for the whole crate.
const ACYCLIC: &[(&str, &str)] = &[("edge/src", "mcp"), ("services/tools/src", "")];

/// A module's path from the crate's root.
type Module = Vec<String>;

#[test]
fn modules_do_not_import_each_other_in_a_cycle() {
    for (src, module) in ACYCLIC {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(src);
        let mut sources = BTreeMap::new();
        read_modules(
            &src.join(module),
            module.split_terminator('/').map(String::from).collect(),
            &mut sources,
        );
        assert!(sources.len() > 1, "{} has no modules", src.display());
        assert_eq!(find_cycle(&sources), None, "in {}", src.display());
    }
}

#[test]
fn a_cycle_is_found_however_its_imports_are_written() {
    let cycle = |b: &str| {
        let sources =
            [("m", "pub use a::A;"), ("m/a", "use super::{b::{self, B}, c};"), ("m/b", b), ("m/c", "")];
        let module = |path: &str| path.split('/').map(String::from).collect();
        find_cycle(&sources.map(|(path, source)| (module(path), source.to_owned())).into())
    };
    for b in
        ["use super::{c::{C, D}, a::A};", "fn f() { crate::m::a::g() }", "use super::A;", "use super::*;"]
    {
        assert!(cycle(b).is_some(), "{b}");
    }
    assert_eq!(cycle("use super::c::C; // Unlike super::a.\npub(super) fn a() {}"), None);
}

fn read_modules(dir: &Path, module: Module, sources: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = module.clone();
        module.extend((!["mod", "lib"].contains(&name)).then(|| name.to_owned()));
        if path.is_dir() {
            read_modules(&path, module, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

/// Such as `a -> b -> a`.
fn find_cycle(sources: &BTreeMap<Module, String>) -> Option<String> {
    let mut graph: BTreeMap<_, _> = sources.keys().map(|module| (module, imports(module, sources))).collect();
    // What imports nothing that is left is in no cycle. From whatever remains, every walk ends in one.
    while let Some(leaf) = graph.keys().copied().find(|it| graph[it].iter().all(|to| !graph.contains_key(to)))
    {
        graph.remove(leaf);
    }
    let mut walk = vec![*graph.keys().next()?];
    loop {
        let next = *graph[walk.last()?].iter().find(|to| graph.contains_key(*to))?;
        let start = walk.iter().position(|module| *module == next);
        walk.push(next);
        if let Some(start) = start {
            return Some(Vec::from_iter(walk[start..].iter().map(|module| module.join("::"))).join(" -> "));
        }
    }
}

fn imports<'a>(module: &Module, sources: &'a BTreeMap<Module, String>) -> BTreeSet<&'a Module> {
    let owner = |path: Vec<String>| {
        let mut absolute = module.clone();
        for segment in &path {
            match segment.as_str() {
                "crate" => absolute.clear(),
                "super" => _ = absolute.pop(),
                "self" => {}
                _ => absolute.push(segment.clone()),
            }
        }
        sources.keys().filter(|known| absolute.starts_with(known)).max_by_key(|known| known.len())
    };
    paths(&sources[module]).into_iter().filter_map(owner).filter(|owner| *owner != module).collect()
}

/// Every path of two or more segments outside comments, with groups such as `a::{b, c}` spelled out.
fn paths(source: &str) -> Vec<Vec<String>> {
    let code = Vec::from_iter(source.lines().filter_map(|line| line.split("//").next())).join("\n");
    let (mut paths, mut groups) = (Vec::new(), Vec::<String>::new());
    let is_in_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':' | '*');
    for piece in code.split_inclusive(|c| !is_in_path(c)) {
        let written = piece.trim_end_matches(|c| !is_in_path(c));
        let path = format!("{}{written}", groups.last().map_or("", String::as_str));
        if piece.ends_with("::{") {
            groups.push(path);
            continue;
        }
        if !written.is_empty() && path.contains("::") {
            paths.push(path.split("::").map(String::from).collect());
        }
        if piece.ends_with('}') {
            groups.pop();
        }
    }
    paths
}
