//! Results over `max_result_bytes`, and `read_result`.

use axum::{Json, http::StatusCode};
use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, Statement};
use serde_json::{Value, json};

use crate::harness::{Api, Client, Site, Stack, text};

const SMALL: &str = "[surface]\nmax_result_bytes = 1000";

fn rows(count: usize) -> Value {
    (0..count)
        .map(|id| json!({ "id": id, "secret": "SECRET", "text": "PLAIN".repeat(200 * count / 10_000) }))
        .collect()
}

/// The arguments that read the page after `result`.
pub fn next(result: &Value) -> Option<Value> {
    let note: Value =
        serde_json::from_str(result["content"].as_array()?[1..].last()?["text"].as_str()?).ok()?;
    Some(json!({ "handle": note["handle"], "cursor": note["cursor"] }))
}

pub async fn pages(client: &Client, mut page: Value, limit: usize) -> Vec<String> {
    let mut pages = Vec::new();
    loop {
        let blocks = page["content"].as_array().unwrap().iter();
        assert!(blocks.map(|block| block["text"].as_str().unwrap().len()).sum::<usize>() <= limit);
        pages.push(text(&page).to_owned());
        let Some(arguments) = next(&page) else { return pages };
        page = client.call("read_result", arguments).await;
        assert_eq!(page["isError"], false, "{page}");
    }
}

fn joined(pages: &[String], pointer: &str) -> Value {
    let elements = |page: &String| {
        serde_json::from_str::<Value>(page).unwrap().pointer(pointer).unwrap().as_array().unwrap().clone()
    };
    pages.iter().flat_map(elements).collect()
}

on_each_database!(another_replica_gives_every_element_of_ten_megabytes_once);
async fn another_replica_gives_every_element_of_ten_megabytes_once(site: Site) {
    let stack = Stack::start(site, "").await;
    let replica = stack.site.serve().await;
    let items = rows(10_000);
    stack.api.reply("a", Json(json!({ "items": items, "total": 10_000 })));
    let first = stack.get("a").await;
    assert_eq!(text(&first).parse::<Value>().unwrap()["total"], 10_000);
    let pages = pages(&Client::new(&replica.url, &stack.client.token), first, 30_000).await;
    assert!(joined(&pages, "/items") == items);
    assert_eq!((stack.api.received().len(), stack.site.calls().await.len()), (1, pages.len()));
}

on_each_database!(a_result_is_stored_once_and_compressed_yet_read_whole_byte_for_byte);
async fn a_result_is_stored_once_and_compressed_yet_read_whole_byte_for_byte(site: Site) {
    let stack = Stack::start(site, "").await;
    // Its pages have the members in another order, and a long string in pieces.
    let reply = json!({ "rows": rows(500), "log": "a \"line\"\n".repeat(9000), "n": [{ "deep": rows(600) }], "end": 1 });
    stack.api.reply("a", Json(reply.clone()));
    let handle = next(&stack.get("a").await).unwrap()["handle"].clone();

    let db = stack.site.database().await;
    let sum = Statement::from_string(db.get_database_backend(), "SELECT bytes FROM stored_results");
    let stored: i64 = db.query_one_raw(sum).await.unwrap().unwrap().try_get_by_index(0).unwrap();
    assert!(stored < reply.to_string().len() as i64 / 4, "{stored} bytes");

    let site = stack.site.env("DOORWARD_SURFACE__MAX_RESULT_BYTES", "1000000");
    let replica = site.serve().await;
    let client = Client::new(&replica.url, &stack.client.token);
    let whole = client.call("read_result", json!({ "handle": handle, "_fields": ["*"] })).await;
    let expected = reply.to_string();
    assert!(text(&whole) == expected);
}

on_each_database!(results_that_are_stored_together_each_have_their_own_pages);
async fn results_that_are_stored_together_each_have_their_own_pages(site: Site) {
    let stack = Stack::start(site, SMALL).await;
    let read_back = async |count: usize| {
        stack.api.reply(&count.to_string(), Json(rows(count)));
        let pages = pages(&stack.client, stack.get(&count.to_string()).await, 1000).await;
        assert_eq!(joined(&pages, ""), rows(count));
    };
    join_all((40..80).map(read_back)).await;
}

#[tokio::test]
async fn a_selection_covers_the_whole_result_and_is_paged_in_turn() {
    let stack = Stack::start(Site::new(), SMALL).await;
    stack.api.reply("a", Json(rows(400)));
    let mut arguments = next(&stack.get("a").await).unwrap();
    arguments["select"] = json!("$[*].id");
    let first = stack.client.call("read_result", arguments.clone()).await;
    let mut repeated = next(&first).unwrap();
    repeated["select"] = json!("$[*].id");
    let pages = pages(&stack.client, first, 1000).await;
    assert_eq!(joined(&pages, ""), (0..400).collect::<Value>());
    assert_eq!(text(&stack.client.call("read_result", repeated).await), pages[1]);
    for (select, cursor, message) in
        [("$..*..*", "2", "may not have"), ("id", "2", "not JSONPath"), ("", "0", "`cursor`")]
    {
        (arguments["select"], arguments["cursor"]) = (json!(select), json!(cursor));
        assert!(text(&stack.client.call("read_result", arguments.clone()).await).contains(message));
    }
}

#[tokio::test]
async fn text_and_errors_are_paged_too() {
    let stack = Stack::start(Site::new(), SMALL).await;
    let log = "é, a line\n".repeat(500);
    stack.api.reply("text", log.clone());
    assert_eq!(pages(&stack.client, stack.get("text").await, 1000).await.concat(), log);
    stack.api.reply("error", (StatusCode::BAD_REQUEST, Json(rows(100))));
    let first = stack.put("error").await;
    assert!(first["isError"] == true && !first.to_string().contains("carried out"), "{first}");
    assert!(pages(&stack.client, first, 1000).await.concat().ends_with(&rows(100).to_string()));
}

on_each_database!(stored_pages_are_redacted_sealed_private_capped_and_short_lived);
async fn stored_pages_are_redacted_sealed_private_capped_and_short_lived(site: Site) {
    let stack = Stack::start(site, &format!("{SMALL}\n[tools.get_thing]\nredact = ['secret']")).await;
    stack.api.reply("a", Json(rows(60)));
    let is_gone = async |client: &Client, arguments: &Value| {
        text(&client.call("read_result", arguments.clone()).await).contains("has expired")
    };
    let first = stack.get("a").await;
    let oldest = next(&first).unwrap();
    assert!(!pages(&stack.client, first, 1000).await.concat().contains("SECRET"));

    let db = stack.site.database().await;
    let sealed = Statement::from_string(db.get_database_backend(), "SELECT sealed FROM stored_pages");
    let sealed = db.query_all_raw(sealed).await.unwrap();
    let is_plain = |bytes: Vec<u8>| bytes.windows(5).any(|window| window == b"PLAIN");
    assert!(!sealed.is_empty() && !sealed.iter().any(|row| is_plain(row.try_get_by_index(0).unwrap())));

    let other = Client::new(&stack.server.url, &stack.site.person("admin", "mcp:write").await);
    assert!(is_gone(&other, &oldest).await);
    let reader = Client::new(&stack.server.url, &stack.site.token("editor@example.com", "mcp:read").await);
    let of_a_write = next(&stack.put("a").await).unwrap();
    assert!(is_gone(&reader, &of_a_write).await && !is_gone(&reader, &oldest).await);

    for _ in 0..99 {
        stack.get("a").await;
    }
    assert!(is_gone(&stack.client, &oldest).await && !is_gone(&stack.client, &of_a_write).await);
    db.execute_unprepared("UPDATE stored_results SET expires_at = expires_at - 900000000").await.unwrap();
    assert!(is_gone(&stack.client, &of_a_write).await);
}

on_each_database!(past_a_persons_share_of_bytes_only_their_oldest_results_go);
async fn past_a_persons_share_of_bytes_only_their_oldest_results_go(site: Site) {
    let stack = Stack::start(site, SMALL).await;
    stack.api.reply("a", Json(rows(60)));
    let (editor, other) =
        (&stack.client, &Client::new(&stack.server.url, &stack.site.person("viewer", "mcp:read").await));
    let (db, mut stored) = (stack.site.database().await, Vec::new());
    for (client, is_kept) in [(other, true), (editor, false), (editor, true), (editor, true)] {
        db.execute_unprepared("UPDATE stored_results SET bytes = 100000000").await.unwrap();
        stored.push((client, next(&client.call("get_thing", json!({ "id": "a" })).await).unwrap(), is_kept));
    }
    for (client, mut arguments, is_kept) in stored {
        arguments["cursor"] = json!(2);
        assert_eq!(client.call("read_result", arguments).await["isError"], !is_kept);
    }
}

#[tokio::test]
async fn a_write_whose_result_cannot_be_stored_says_that_it_was_carried_out() {
    let stack = Stack::start(Site::new(), SMALL).await;
    stack.api.reply("a", Json(rows(60)));
    stack.site.database().await.execute_unprepared("DROP TABLE stored_pages").await.unwrap();
    let result = stack.put("a").await;
    let note = result["content"][1]["text"].as_str().unwrap();
    assert!(
        result["isError"] == false && note.contains("carried out") && note.contains("could not be stored")
    );
}

#[tokio::test]
async fn a_first_page_meets_the_output_schema_or_is_an_error_that_can_be_read_on() {
    for (schema, is_error) in [("array, minItems: 60", false), ("object", true)] {
        let (site, api) = (Site::new(), Api::start().await);
        site.configure(&api.url, &format!("output_schema = true\n{SMALL}"));
        let content = format!("content: {{ application/json: {{ schema: {{ type: {schema} }} }} }}");
        site.write("api.yaml", Api::DOCUMENT.replace("description: The thing.", &content));
        api.reply("a", Json(rows(60)));
        let token = site.person("editor", "mcp:write").await;
        let server = site.serve().await;
        let client = Client::new(&server.url, &token);
        let first = client.call("get_thing", json!({ "id": "a" })).await;
        assert_eq!(
            (&first["isError"], first.to_string().contains("output schema")),
            (&json!(is_error), is_error)
        );
        assert_eq!(joined(&pages(&client, first, 1000).await, ""), rows(60));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn split_roles_page_results_and_count_budgets() {
    let site = Site::on_postgres().await;
    let budget = "[budgets.costly]\nper_day = 1\n[tools.get_thing]\nbudget = 'costly'";
    let (stack, _backends) = Stack::start_split(site, &format!("{SMALL}\n{budget}")).await;
    stack.api.reply("a", Json(rows(60)));
    assert_eq!(joined(&pages(&stack.client, stack.get("a").await, 1000).await, ""), rows(60));
    assert!(text(&stack.get("a").await).contains("budget is spent"));
}
