//! The tools that yield the ids which another takes.

use doorward_catalog::{Catalog, SearchIndex};
use serde_json::{Value, json};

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
fn a_hidden_tool_is_never_needed() {
    assert_eq!(needs(&library(), "borrow", "whoami"), ["list_books"]);
}
