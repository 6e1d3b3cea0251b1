use doorward_catalog::{BUILT_IN_TOOLS, SourceSpec, text::nearest};
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, body, keys};

fn with_ids(ids: &[&str]) -> Fixture {
    let item = |(n, id)| (format!("/p{n}"), json!({ "get": { "operationId": id } }));
    Fixture::paths(ids.iter().enumerate().map(item).collect())
}

#[test]
fn a_valid_id_is_kept_and_another_is_made_safe() {
    let longest = "a".repeat(64);
    let names = with_ids(&["get-Pet__2_", &longest, "repos/list for.org", "取得"]).names();
    assert_eq!(names, ["get-Pet__2_", &longest, "repos_list_for_org", "get_p3"]);
}

#[test]
fn an_operation_with_no_id_is_named_by_method_and_path() {
    let fixture =
        Fixture::paths(json!({ "/": { "get": {} }, "/a/{b}": { "put": {} }, "/a/b": { "put": {} } }));
    assert_eq!(fixture.names(), ["get", "put_a_by_b", "put_a_b"]);
}

#[test]
fn long_names_are_shortened_after_the_prefix_with_a_stable_hash() {
    let ids = ["x".repeat(61) + "a", "x".repeat(61) + "b"];
    let names = with_ids(&[&ids[0], &ids[1]]).with(|spec| spec.prefix = Some("shop".into())).names();
    assert_eq!(names[0], format!("shop_{}_40764540", "x".repeat(34)));
    assert_eq!(names[1].len(), 48);
    assert_ne!(names[0], names[1]);
}

#[test]
fn a_name_never_passes_to_another_operation() {
    assert_eq!(with_ids(&["a/b", "a_b"]).names()[1], "a_b");
    let twin = json!({ "get": { "operationId": "twin" } });
    let before = Fixture::paths(json!({ "/a": twin, "/b": twin })).names();
    let after = Fixture::paths(json!({ "/new": twin, "/b": twin, "/a": twin })).names();
    assert_eq!([&after[2], &after[1]], [&before[0], &before[1]]);
}

#[test]
fn built_in_names_get_the_name_of_the_source() {
    assert_eq!(with_ids(&BUILT_IN_TOOLS).names(), BUILT_IN_TOOLS.map(|name| format!("api_{name}")));
}

#[test]
fn a_clash_between_sources_is_an_error_that_a_prefix_settles() {
    let fixture = with_ids(&["list"]);
    let mut sources = [fixture.spec.clone(), SourceSpec { name: "other".into(), ..fixture.spec.clone() }];
    let error = fixture.build_sources(&sources).unwrap_err().to_string();
    assert_has(&error, "sources.other: source `api` also has a tool named `list`");
    sources[1].prefix = Some("other_".into());
    assert_eq!(fixture.build_sources(&sources).unwrap().get("other_list").unwrap().source(), 1);
}

fn query(name: &str) -> Value {
    json!({ "name": name, "in": "query", "schema": { "type": "string" } })
}

#[test]
fn an_unsafe_argument_is_published_under_an_alias_and_sent_under_its_own_name() {
    let parameters = ["filter[id]", "Time<", "Time>", "$top", "top", "名", &"n".repeat(80)].map(query);
    let fixture = Fixture::operation(json!({ "parameters": parameters }));
    assert_eq!(
        keys(&fixture.schema()["properties"])[..5],
        ["filter_id", "Time_lt", "Time_gt", "query_top", "top"]
    );
    let target = fixture.target(json!({ "filter_id": "1", "Time_lt": "2", "query_top": "3", "top": "4" }));
    assert_eq!(target, "/x?filter%5Bid%5D=1&Time%3C=2&%24top=3&top=4");
    assert_has(&fixture.refusal(json!({ "Time<": "2" })), "did you mean `Time_lt`?");
}

#[test]
fn one_name_in_several_places_keeps_each_value_apart() {
    let content = body("application/json", json!({ "properties": { "id": { "type": "string" } } }));
    let fixture = Fixture::paths(
        json!({ "/x/{id}": { "put": { "parameters": [query("id")], "requestBody": content } } }),
    );
    let arguments = json!({ "id": "p", "query_id": "q", "body_id": "b" });
    assert_eq!(fixture.target(arguments.clone()), "/x/p?id=q");
    assert_eq!(fixture.sent(arguments), r#"{"id":"b"}"#);
}

#[test]
fn the_whole_body_keeps_its_name_against_a_parameter() {
    let content = body("application/json", json!({ "type": "array" }));
    let fixture = Fixture::operation(json!({ "parameters": [query("body")], "requestBody": content }));
    assert_eq!(fixture.target(json!({ "query_body": "q", "body": [] })), "/x?body=q");
}

#[test]
fn nearest_offers_only_what_is_close() {
    let names = ["limit", "petId", "q", "customer_id"];
    let found = ["limti", "pet_id", "customer", "z", "banana"].map(|word| nearest(word, names));
    assert_eq!(found, [Some("limit"), Some("petId"), Some("customer_id"), None, None]);
}
