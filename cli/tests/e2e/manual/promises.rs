//! Each promise in `docs/security.md` names the tests that show it.

use std::fs;

use super::{files, root};

#[test]
fn every_promise_names_tests_that_exist() {
    let code = String::from_iter(files(".rs").iter().map(|file| fs::read_to_string(file).unwrap()));
    let name = |rest: &str| Some(rest.split_once("fn ")?.1.split_once('(')?.0.to_owned());
    let tests: Vec<_> = ["#[test", "#[tokio::test", "\non_each_database!"]
        .iter()
        .flat_map(|mark| code.split(mark).skip(1).filter_map(name))
        .collect();

    let page = fs::read_to_string(root().join("docs/security.md")).unwrap();
    let tables = page.split("| Promise | Tests |\n|---|---|\n").skip(1);
    let rows: Vec<_> =
        tables.flat_map(|table| table.lines().take_while(|line| line.starts_with('|'))).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let (_, named) = row.trim_end_matches(" |").rsplit_once(" | ").unwrap();
        for name in named.split(", ").map(|name| name.trim_matches('`')) {
            assert!(tests.iter().any(|test| test == name), "there is no test {name:?}");
        }
    }
}
