//! Ranking: its rules on a small API, and its accuracy on vendors' documents.

use doorward_catalog::{Catalog, SearchIndex};
use serde_json::json;

use crate::real_documents::vendor;
use crate::support::{Fixture, parse};

fn first(catalog: &Catalog, index: &SearchIndex, request: &str, count: usize) -> Vec<String> {
    index.search(request).take(count).map(|tool| catalog.tools()[tool].name().to_owned()).collect()
}

fn shop() -> Catalog {
    let id = json!([{ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } }]);
    let named = |name: &str| json!({ "operationId": name });
    Fixture::paths(json!({
        "/gift-cards": { "get": named("a"), "post": named("b") },
        "/gift-cards/{id}": { "parameters": id, "get": named("c"), "patch": named("d"), "delete": named("e") },
        "/x": { "post": { "operationId": "refundHTTPPayment", "description": "Pays it\nback. At once." } },
        "/y": { "post": { "operationId": "f", "summary": "Add a reaction" } },
        "/z": { "post": { "operationId": "g", "parameters": [{ "name": "s", "in": "query", "schema": { "enum": ["frozen"] } }] } },
        "/repos": { "get": named("h") },
    }))
    .build()
}

#[test]
fn everyday_verbs_find_the_method_and_the_kind_of_path() {
    let catalog = shop();
    let index = SearchIndex::new(catalog.tools());
    for (request, tool) in [
        ("which gift cards do we have", "a"),
        ("new gift cards", "a"),
        ("I want to make a gift card", "b"),
        ("show me that gift card", "c"),
        ("remove the giftcard", "e"),
        ("how do I change a gift card", "d"),
        ("get rid of a gift card", "e"),
        ("reimbursing payments", "refundHTTPPayment"),
        ("E", "e"),
        ("react to this", "f"),
        ("frozen", "g"),
        ("which repositories exist", "h"),
    ] {
        assert_eq!(first(&catalog, &index, request, 1), [tool], "{request}");
    }
    for request in ["", "the", "zebra", "how do", "日本語のテキスト"] {
        assert_eq!(index.search(request).count(), 0, "{request}");
    }
}

#[test]
fn a_card_has_one_line_and_the_names_of_the_arguments() {
    let catalog = shop();
    let index = SearchIndex::new(catalog.tools());
    let card = |name| parse(index.summary(index.search(name).next().unwrap()));
    assert_eq!(card("refund")["summary"], "Pays it back.");
    assert_eq!((&card("c")["arguments"], &card("c")["read_only"]), (&json!(["id"]), &json!(true)));
}

#[test]
#[ignore = "needs vendors' documents"]
fn the_right_tool_is_among_the_first_five_for_most_held_out_requests() {
    let rows = include_str!("requests.tsv").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<_>> = rows.map(|row| row.split('\t').collect()).collect();
    let (mut found, mut asked) = ([0, 0], [0, 0]);
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        let catalog = vendor(rows[0][0]).try_build().unwrap();
        let index = SearchIndex::new(catalog.tools());
        for row in rows {
            let (half, right) = (usize::from(row[1] == "held"), row[3].split(' ').collect::<Vec<_>>());
            assert!(right.iter().all(|name| catalog.get(name).is_some()), "{right:?}");
            asked[half] += 1;
            found[half] +=
                usize::from(first(&catalog, &index, row[2], 5).iter().any(|it| right.contains(&it.as_str())));
        }
    }
    eprintln!("tuning: {} of {}; held out: {} of {}", found[0], asked[0], found[1], asked[1]);
    assert!(asked[1] > 100 && found[1] * 100 >= asked[1] * 85);
}
