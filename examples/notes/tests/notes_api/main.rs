mod api;
mod identity;
mod semantic;

use api::Api;
use serde_json::{Value, json};

fn paths(items: &Value) -> Vec<&str> {
    items.as_array().into_iter().flatten().filter_map(|item| item["path"].as_str()).collect()
}

async fn new_document(api: &Api, path: &str, content: &str) -> Value {
    api.ok("create_document", json!({ "path": path, "content": content })).await["id"].take()
}

async fn new_folder(api: &Api, path: &str) -> Value {
    api.ok("create_folder", json!({ "path": path })).await["id"].take()
}

#[tokio::test]
async fn the_overview_lists_shallow_folders_and_recent_documents_first() {
    let api = Api::new();
    api.ok("save_document", json!({ "document_id": "document_3", "version": 1, "content": "" })).await;
    let overview = api.ok("workspace_overview", json!({})).await;
    assert_eq!(
        paths(&overview["folders"]),
        ["/", "/Engineering", "/Inbox", "/Product", "/Engineering/Runbooks"]
    );
    assert_eq!(paths(&overview["recent_documents"])[..2], ["/Product/Roadmap.md", "/Welcome.md"]);
    assert_eq!(overview["document_count"], 5);
}

#[tokio::test]
async fn pages_split_between_characters_and_join_up_to_the_whole() {
    let api = Api::new();
    let content = "aé語🦀".repeat(2000);
    let id = new_document(&api, "/Long.md", &content).await;
    let first = api.ok("read_document", json!({ "document_id": id })).await;
    let last = api.ok("read_document", json!({ "document_id": id, "offset": first["next_offset"] })).await;
    assert_eq!([&first, &last].map(|page| page["content"].as_str().unwrap()).concat(), content);
    assert_eq!((&last["total"], last.get("next_offset")), (&json!(8000), None));
    api.refuses("read_document", json!({ "document_id": id, "offset": u64::MAX }), 400, "past the end").await;
}

#[tokio::test]
async fn search_needs_every_word_and_ranks_paths_above_content() {
    let api = Api::new();
    let found = api.ok("search", json!({ "query": "RELEASE rollback", "limit": 1 })).await;
    assert_eq!(
        (paths(&found["matches"]), &found["total"]),
        (vec!["/Engineering/Release checklist.md"], &json!(2))
    );
    assert_eq!(api.ok("search", json!({ "query": "release zebra" })).await["total"], 0);
    api.refuses("search", json!({ "query": " " }), 400, "needs a word").await;
    api.refuses("search", json!({ "query": "a", "limit": 21 }), 400, "from 1 to 20").await;
    api.refuses("search", json!({}), 400, "query").await;
}

#[tokio::test]
async fn a_match_points_at_its_word_even_where_lower_case_is_longer() {
    let api = Api::new();
    let id = new_document(&api, "/Cities.md", &format!("{}Zebra", "İ".repeat(500))).await;
    let found = api.ok("search", json!({ "query": "zebra" })).await["matches"][0].take();
    let page = api.ok("read_document", json!({ "document_id": id, "offset": found["offset"] })).await;
    assert_eq!(found["excerpt"], format!("{}Zebra", "İ".repeat(40)));
    assert_eq!(page["content"], found["excerpt"]);
}

#[tokio::test]
async fn a_save_from_a_stale_version_changes_nothing() {
    let api = Api::new();
    for (kind, field) in [("document", "content"), ("folder", "description")] {
        let (save, id_name, id) = (format!("save_{kind}"), format!("{kind}_id"), format!("{kind}_2"));
        assert_eq!(api.ok(&save, json!({ &id_name: id, "version": 1, field: "first" })).await["version"], 2);
        api.refuses(&save, json!({ &id_name: id, "version": 1, field: "second" }), 409, "version 2").await;
        assert_eq!(api.ok(&format!("read_{kind}"), json!({ id_name: id })).await[field], "first");
    }
}

#[tokio::test]
async fn a_passage_is_replaced_only_when_it_is_unambiguous() {
    let api = Api::new();
    let id = new_document(&api, "/Fruit.md", "banana bread").await;
    let edit =
        |passage| json!({ "document_id": id, "version": 1, "content": "split", "in_place_of": passage });
    api.refuses("save_document", edit("ana"), 400, "more than once").await;
    api.refuses("save_document", edit("cake"), 400, "not in the document").await;
    api.ok("save_document", edit("bread")).await;
    assert_eq!(api.ok("read_document", json!({ "document_id": id })).await["content"], "banana split");
}

#[tokio::test]
async fn creating_or_moving_a_document_needs_a_free_path_in_a_folder() {
    let api = Api::new();
    for (path, status, message) in [
        ("/Welcome.md", 409, "taken by document_5"),
        ("Inbox/", 409, "taken by folder_5"),
        ("", 409, "taken by folder_1"),
        ("/Missing/Note.md", 404, "no folder at /Missing"),
        ("/Welcome.md/Note.md", 404, "no folder at /Welcome.md"),
        ("/Inbox/../Note.md", 400, "`..`"),
        (&"n".repeat(200), 400, "at most 200"),
    ] {
        api.refuses("create_document", json!({ "path": path, "content": "" }), status, message).await;
        api.refuses("move_document", json!({ "document_id": "document_1", "path": path }), status, message)
            .await;
    }
    for _ in 0..2 {
        let moved =
            api.ok("move_document", json!({ "document_id": "document_1", "path": "Inbox// A.md" })).await;
        assert_eq!(moved, json!({ "id": "document_1", "path": "/Inbox/A.md", "version": 1 }));
    }
}

#[tokio::test]
async fn a_folder_moves_with_its_contents_and_leaves_its_namesakes() {
    let api = Api::new();
    let namesake = new_folder(&api, "/Engineering 2").await;
    api.ok("move_folder", json!({ "folder_id": "folder_2", "path": "/Engineering 2/Old" })).await;
    let runbooks = api.ok("read_folder", json!({ "folder_id": "folder_3" })).await;
    assert_eq!(paths(&runbooks["items"]), ["/Engineering 2/Old/Runbooks/Incident response.md"]);
    assert_eq!(api.ok("read_folder", json!({ "folder_id": namesake })).await["path"], "/Engineering 2");
}

#[tokio::test]
async fn an_impossible_folder_move_changes_nothing() {
    let api = Api::new();
    let before = api.ok("workspace_overview", json!({})).await;
    for (id, path, message) in [
        ("folder_2", "/Engineering/Inner", "into itself"),
        ("folder_2", "/Engineering/Runbooks/Inner", "into itself"),
        ("folder_1", "/Elsewhere", "root folder"),
        ("folder_2", &"n".repeat(180), "at most 200"),
    ] {
        api.refuses("move_folder", json!({ "folder_id": id, "path": path }), 400, message).await;
    }
    assert_eq!(api.ok("workspace_overview", json!({})).await, before);
}

#[tokio::test]
async fn a_full_workspace_refuses_more_and_still_answers_in_pages() {
    let api = Api::new();
    for number in 0..490 {
        new_folder(&api, &format!("/Product/{number:03}")).await;
    }
    api.refuses("create_folder", json!({ "path": "/One more" }), 409, "full").await;
    assert_eq!(api.ok("workspace_overview", json!({})).await["folder_count"], 495);
    let page = api.ok("read_folder", json!({ "folder_id": "folder_4", "offset": 50 })).await;
    assert_eq!((paths(&page["items"])[0], &page["next_offset"]), ("/Product/050", &json!(100)));
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let api = Api::new();
    let document = |length| json!({ "path": "/Big.md", "content": "x".repeat(length) });
    api.refuses("create_document", document(100_001), 400, "at most 100000").await;
    api.refuses("create_document", document(3_000_000), 413, "limit").await;
    api.refuses("create_document", json!({ "path": "/A.md", "text": "" }), 422, "unknown field `text`").await;
    api.refuses("read_document", json!({ "document_id": "folder_1" }), 404, "No document has that id").await;
}
