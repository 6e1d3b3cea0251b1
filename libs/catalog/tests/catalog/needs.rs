//! The tools that yield the ids which another takes.

use doorward_catalog::{Catalog, SearchIndex};
use serde_json::{Value, json};

use crate::real_documents::vendor;
use crate::support::Fixture;

fn needs(catalog: &Catalog, name: &str, hidden: &str) -> Vec<String> {
    let (tools, index) = (catalog.tools(), SearchIndex::new(catalog.tools()));
    let tool = tools.iter().position(|tool| tool.name() == name).unwrap();
    let found = index.needs(tools, tool, &|at| tools[at].name() != hidden);
    found.into_iter().map(|at| tools[at].name().to_owned()).collect()
}

fn library() -> Catalog {
    let operation = |name: &str, arguments: &[(&str, &str)]| {
        let parameter = |(place, name): &(&str, &str)| json!({ "name": name, "in": place, "required": true, "schema": { "type": "string" } });
        json!({ "operationId": name, "parameters": Value::from_iter(arguments.iter().map(parameter)) })
    };
    let mut search = operation("search", &[("query", "q")]);
    let reply = json!({ "type": "object", "properties": { "publishers": { "type": "array" } } });
    search["responses"] =
        json!({ "200": { "description": "", "content": { "application/json": { "schema": reply } } } });
    Fixture::paths(json!({
        "/search": { "get": search },
        "/search/authors": { "get": operation("find_authors", &[("query", "q")]) },
        "/me": { "get": operation("whoami", &[]) },
        "/books": { "get": operation("list_books", &[]) },
        "/books/{id}": { "get": operation("get_book", &[("path", "id")]) },
        "/books/{id}/reviews": { "get": operation("list_reviews", &[("path", "id")]) },
        "/books/{id}/reviews/{reviewId}": { "delete": operation("delete_review", &[("path", "id"), ("path", "reviewId")]) },
        "/authors/{author_id}/books": { "get": operation("author_books", &[("path", "author_id")]) },
        "/publishers/{id}": { "get": operation("get_publisher", &[("path", "id")]) },
        "/printers/{id}": { "get": operation("get_printer", &[("path", "id")]) },
        "/users/{user_id}/loans": { "post": operation("borrow", &[("path", "user_id"), ("query", "book_id")]) },
    }))
    .build()
}

#[test]
fn each_id_leads_to_the_search_or_list_that_yields_it() {
    let catalog = library();
    for (tool, expected) in [
        ("list_books", &[][..]),
        ("get_book", &["list_books"]),
        ("delete_review", &["list_books", "list_reviews"]),
        ("author_books", &["find_authors"]),
        ("get_publisher", &["search"]),
        ("get_printer", &[]),
        ("borrow", &["whoami", "list_books"]),
    ] {
        assert_eq!(needs(&catalog, tool, ""), expected, "{tool}");
    }
}

#[test]
fn an_id_is_told_from_its_namesakes_and_found_however_it_is_declared() {
    let text = json!({ "type": "string" });
    let operation = |name: &str, in_path: &[&str], query: Value| {
        let parameter = |name: &&str| json!({ "name": name, "in": "path", "required": true, "schema": text });
        let described = |(name, description): (&String, &Value)| json!({ "name": name, "in": "query", "description": description, "schema": text });
        let optional = query.as_object().into_iter().flatten().map(described);
        json!({ "operationId": name, "parameters": Value::from_iter(in_path.iter().map(parameter).chain(optional)) })
    };
    let get = |name: &str, in_path: &[&str]| json!({ "get": operation(name, in_path, Value::Null) });
    let mut rooms = get("list_rooms", &[]);
    let reply = json!({ "type": "object", "properties": { "channels": { "type": "array" } } });
    rooms["get"]["responses"] =
        json!({ "200": { "description": "", "content": { "application/json": { "schema": reply } } } });
    let catalog = Fixture::paths(json!({
        "/me": get("whoami", &[]),
        "/search/repos": get("find_repos", &[]),
        "/repos/on_sale": get("on_sale", &[]),
        "/repos/{owner}/{repo}": get("get_repo", &["owner", "repo"]),
        "/runs": get("list_runs", &[]),
        "/suites/{suite_id}/test-runs": get("list_test_runs", &["suite_id"]),
        "/test-runs/{id}": get("get_test_run", &["id"]),
        "/rooms.list": rooms,
        "/rooms.history": { "get": operation("history", &[], json!({ "in": "Room ID." })) },
        "/rooms.members": { "get": operation("members", &[], json!({ "in": "ID of the room." })) },
        "/chat.post": { "post": operation("post", &[], json!({ "channel": "ID of a channel.", "text": "Any." })) },
        "/notes": { "get": operation("list_notes", &[], json!({ "after": "A note ID.", "run_id": "A filter." })) },
    }))
    .build();
    for (tool, expected) in [
        ("get_repo", &["find_repos"][..]),
        ("get_test_run", &["list_test_runs"]),
        ("history", &["list_rooms"]),
        ("members", &["list_rooms"]),
        ("post", &["list_rooms"]),
        ("list_notes", &[]),
    ] {
        assert_eq!(needs(&catalog, tool, ""), expected, "{tool}");
    }
}

#[test]
fn a_list_of_something_else_is_no_way_to_an_id() {
    let listing = |name: &str, field: &str| {
        let reply = json!({ "type": "object", "properties": { field: { "type": "array" } } });
        let responses =
            json!({ "200": { "description": "", "content": { "application/json": { "schema": reply } } } });
        json!({ "get": { "operationId": name, "responses": responses } })
    };
    let id = json!({ "name": "book_id", "in": "path", "required": true, "schema": { "type": "string" } });
    let catalog = Fixture::paths(json!({
        "/genre/book/list": listing("book_genres", "genres"),
        "/popular/book/list": listing("popular_books", "results"),
        "/book/{book_id}": { "get": { "operationId": "get_book", "parameters": [id] } },
    }))
    .build();
    assert_eq!(needs(&catalog, "get_book", ""), ["popular_books"]);
}

#[test]
#[ignore = "needs vendors' documents"]
fn five_hits_and_their_needs_hold_most_steps_of_a_task() {
    let rows = include_str!("tasks.tsv").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<_>> = rows.map(|row| row.split('\t').collect()).collect();
    let (mut by_hits, mut with_needs, mut steps) = (0, 0, 0);
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        let catalog = vendor(rows[0][0]).try_build().unwrap();
        let (tools, index) = (catalog.tools(), SearchIndex::new(catalog.tools()));
        for row in rows {
            let hits = Vec::from_iter(index.search(row[2]).take(5));
            let mut all = hits.clone();
            for need in hits.iter().flat_map(|hit| index.needs(tools, *hit, &|_| true)) {
                if all.len() < 10 && !all.contains(&need) {
                    all.push(need);
                }
            }
            for step in &row[3..] {
                assert!(step.split(' ').all(|name| catalog.get(name).is_some()), "{step}");
                let serves = |tool: &usize| step.split(' ').any(|name| name == tools[*tool].name());
                by_hits += usize::from(hits.iter().any(serves));
                with_needs += usize::from(all.iter().any(serves));
                steps += 1;
            }
        }
    }
    eprintln!("of {steps} steps, the hits hold {by_hits}, and with their needs {with_needs}");
    assert!(steps > 100 && with_needs * 100 >= steps * 85);
}

#[test]
fn a_hidden_tool_is_never_needed() {
    assert_eq!(needs(&library(), "borrow", "whoami"), ["list_books"]);
}
