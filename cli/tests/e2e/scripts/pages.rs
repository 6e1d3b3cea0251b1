//! `paginate` and `response`, over the ways in which APIs page a list.

use std::collections::HashMap;

use axum::{
    Router,
    extract::{Path, Query},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};

use super::{ON, failure, value};
use crate::harness::{Api, Client, Process, Site};

const ITEM_COUNT: usize = 5;

/// What the first of a list's parameters says.
#[derive(Clone, Copy)]
enum Position {
    /// The index of the first item, counted from this.
    Offset(usize),
    Page(usize),
    LastId,
    Ignored,
}
use Position::{Ignored, LastId, Offset, Page};

/// A list's name, its parameters (`#` marks an integer), and its reply. That is an optional header line, then a body.
/// In it, `<…>` is there only if there are more items, and `«…»` only if not. `$NEXT` is the position that follows.
type List = (&'static str, &'static str, Position, &'static str);

#[rustfmt::skip]
const WALKABLE: &[List] = &[
    ("github", "#page", Page(1), "<link: [?page=$NEXT]; rel=next\n>$ITEMS"),
    ("numbered", "#page cursor", Page(1), "$ITEMS"),
    ("from_zero", "#page", Page(0), "$ITEMS"),
    ("text_page", "page", Page(1), "$ITEMS"),
    ("page_no", "#pageNo", Page(1), r#"{"list":$ITEMS,"totalPages":3}"#),
    ("not_found", "#page", Page(1), "$ITEMS"),
    ("page_num", "#pageNum", Page(1), r#"{"results":$ITEMS,"totalCount":5,"links":[{"rel":"self"}]}"#),
    ("sonar", "#p #ps", Page(1), r#"{"paging":{"total":5},"issues":$ITEMS,"facets":[]}"#),
    ("wordpress", "#page after", Page(1), "x-total-count: 5\n$ITEMS"),
    ("spring", "#page", Page(0), r#"{"content":$ITEMS,"last":<false>«true»,"sort":[{}]}"#),
    ("own_count", "#offset", Offset(0), r#"{"items":$ITEMS,"total":<2>«1»}"#),
    ("servicenow", "#sysparm_offset", Offset(0), "x-total-count: 5\n{\"result\":$ITEMS}"),
    ("elastic", "#from #size", Offset(0), r#"{"hits":{"total":{"value":5},"hits":$ITEMS}}"#),
    ("scim", "#startIndex", Offset(1), r#"{"schemas":["urn:a"],"startIndex":$HERE,"totalResults":5,"Resources":$ITEMS}"#),
    ("jira", "#startAt", Offset(0), r#"{"startAt":$HERE,"total":5,"issues":$ITEMS}"#),
    ("json_api", "#page[offset]", Offset(0), r#"{"data":$ITEMS,"included":[{}]}"#),
    ("keycloak", "#first #max", Offset(0), "$ITEMS"),
    ("slack", "cursor token", Offset(0), r#"{"ok":true,"rows":$ITEMS,"meta":{"next_cursor":"<c$NEXT>"}}"#),
    ("google", "pageToken syncToken", Offset(0), r#"{"items":$ITEMS,<"nextPageToken":"c$NEXT">«"nextSyncToken":"s"»}"#),
    ("kubernetes", "continue", Offset(0), r#"{"metadata":{<"continue":"c$NEXT">},"items":$ITEMS}"#),
    ("s3", "continuation-token start-after", Offset(0), r#"{"Contents":$ITEMS<,"IsTruncated":true,"NextContinuationToken":"c$NEXT">}"#),
    ("iam", "Marker", Offset(0), r#"{"Users":$ITEMS,"IsTruncated":<true,"Marker":"c$NEXT">«false»}"#),
    ("cognito", "PaginationToken", Offset(0), r#"{"Users":$ITEMS<,"PaginationToken":"c$NEXT">}"#),
    ("couch", "bookmark", Offset(0), r#"{"docs":$ITEMS,"bookmark":"c<$NEXT>«5»"}"#),
    ("solr", "cursorMark", Offset(0), r#"{"response":{"docs":$ITEMS},"nextCursorMark":"c<$NEXT>«5»"}"#),
    ("twitter", "pagination_token since_id", Offset(0), r#"{"data":$ITEMS,"meta":{<"next_token":"c$NEXT">}}"#),
    ("airtable", "offset", Offset(0), r#"{"records":$ITEMS<,"offset":"c$NEXT">}"#),
    ("hubspot", "after", Offset(0), r#"{"results":$ITEMS<,"paging":{"next":{"after":"$NEXT"}}>}"#),
    ("relay", "after #first", Offset(0), r#"{"nodes":$ITEMS,"pageInfo":{"endCursor":"c$NEXT","hasNextPage":<true>«false»}}"#),
    ("qdrant", "#offset", Offset(0), r#"{"result":{"points":$ITEMS,"next_page_offset":<$NEXT>«null»}}"#),
    ("django", "cursor start", Offset(0), r#"{"results":$ITEMS,"next":<"http://a/?cursor=c$NEXT">«null»}"#),
    ("hal", "at", Offset(0), r#"{"_embedded":{"orders":$ITEMS},"_links":{<"next":{"href":"/a?at=c$NEXT"}>}}"#),
    ("paypal", "start_id", Offset(0), r#"{"plans":$ITEMS,"links":[<{"rel":"next","href":"/a?start_id=c$NEXT"},>{"rel":"self"}]}"#),
    ("stripe", "starting_after", LastId, r#"{"data":$ITEMS,"has_more":<true>«false»}"#),
    ("openai", "after before", LastId, r#"{"data":$ITEMS,"last_id":"$NEXT","has_more":<true>«false»}"#),
    ("anthropic", "after_id", LastId, r#"{"data":$ITEMS,"last_id":"$NEXT","has_more":<true>«false»}"#),
    ("shopify", "#since_id", LastId, r#"{"orders":$ITEMS}"#),
    ("openstack", "marker", LastId, r#"{"servers":$ITEMS}"#),
    ("graphql", "after", Offset(0), r#"{"data":{"repo":{"issues":{"edges":$ITEMS,"pageInfo":{"endCursor":"c$NEXT","hasNextPage":<true>«false»}}}}}"#),
    ("cloudwatch", "nextToken", Offset(0), r#"{"events":$ITEMS,"nextBackwardToken":"c0","nextForwardToken":"c<$NEXT>«5»"}"#),
    ("intercom", "starting_after", Offset(0), r#"{"data":$ITEMS,"pages":{<"next":{"page":2,"starting_after":"c$NEXT"}>}}"#),
    ("databricks", "page_token", Offset(0), r#"{"schemas":$ITEMS<,"next_page_token":"c$NEXT">}"#),
    ("discord", "after", LastId, "$ITEMS"),
];

/// Each with what the error says.
#[rustfmt::skip]
const UNWALKABLE: &[(List, &str)] = &[
    (("bare", "", Ignored, r#"{"data":$ITEMS,"has_more":true}"#), "there are more pages"),
    (("salesforce", "q", Ignored, r#"{"records":$ITEMS,"nextRecordsUrl":"/query/01-2"}"#), "there are more pages"),
    (("odata", "#$top", Ignored, r#"{"value":$ITEMS,"@odata.nextLink":"/a?$top=2&$skiptoken=c"}"#), "there are more pages"),
    (("counted", "", Ignored, "x-total-count: 5\n$ITEMS"), "there are more pages"),
    (("deaf", "#page", Ignored, r#"{"data":$ITEMS,"has_more":true}"#), "the same one again"),
    (("deaf_total", "#offset", Ignored, r#"{"data":$ITEMS,"total":5}"#), "the same one again"),
    (("deaf_cursor", "cursor", Ignored, r#"{"data":$ITEMS,"next_cursor":"c"}"#), "the same one again"),
    (("refusing", "cursor", Offset(0), r#"{<"rows":$ITEMS,"next_cursor":"c$NEXT">«"ok":false,"error":"slow down"»}"#), "slow down"),
    (("throttled", "cursor", Offset(0), r#"{<"rows":$ITEMS,"next_cursor":"c$NEXT">«"message":"slow down"»}"#), "slow down"),
    (("capped", "#offset", Offset(0), r#"{"rows":<$ITEMS>«[]»,"total":5}"#), "stops after 4 items"),
    (("keyed", "", Ignored, r#"{"users":{"1":{"id":1}}}"#), "there are users"),
    (("two_lists", "", Ignored, r#"{"cats":$ITEMS,"dogs":$ITEMS}"#), "there are cats, dogs"),
];

const OTHERS: &[List] = &[
    ("dates", "start end", Ignored, "$ITEMS"),
    ("times", "#from #to", Ignored, "$ITEMS"),
    ("one_airtable", "offset", Ignored, r#"{"records":$ITEMS}"#),
    ("estimate", "pageToken", Ignored, r#"{"items":$ITEMS,"totalResults":1000000}"#),
    ("commit", "", Ignored, r#"{"before":"146e","after":"d6fd","head":{"id":1}}"#),
    ("newest_first", "#since_id", Ignored, r#"{"orders":[{"id":1},{"id":0}]}"#),
    ("sized", "#limit", Ignored, "$ITEMS"),
];

fn lists() -> impl Iterator<Item = &'static List> {
    WALKABLE.iter().chain(UNWALKABLE.iter().map(|(list, _)| list)).chain(OTHERS)
}

async fn serve_page(Path(name): Path<String>, Query(query): Query<HashMap<String, String>>) -> Response {
    let (_, parameters, position, template) = lists().find(|list| list.0 == name).unwrap();
    let given = query.get(parameters.split(' ').next().unwrap().trim_start_matches('#'));
    let given = given.and_then(|text| text.trim_start_matches('c').parse::<usize>().ok());
    let start = given.map_or(0, |given| match position {
        Offset(first) => given - first,
        Page(first) => (given - first) * 2,
        LastId => given + 1,
        Ignored => 0,
    });
    let (here, next) = match position {
        Offset(first) => (start + first, start + first + 2),
        Page(first) => (start / 2 + first, start / 2 + first + 1),
        LastId | Ignored => (start, start + 1),
    };
    let (kept, dropped) =
        if start + 2 < ITEM_COUNT { (['<', '>'], ['«', '»']) } else { (['«', '»'], ['<', '>']) };
    let items = Value::from_iter((start..ITEM_COUNT).take(2).map(|id| json!({ "id": id, "name": "a" })));
    let text = String::from_iter(template.split(dropped).step_by(2))
        .replace(kept, "")
        .replace("$ITEMS", &items.to_string())
        .replace("$HERE", &here.to_string())
        .replace("$NEXT", &next.to_string());
    if name == "not_found" && start >= ITEM_COUNT {
        return StatusCode::NOT_FOUND.into_response();
    }
    let (header, body) = text.split_once('\n').unwrap_or(("a: b", &text));
    let (name, value) = header.split_once(": ").unwrap();
    let value = value.replace('[', "<").replace(']', ">");
    ([("content-type", "application/json"), (name, &value)], body.to_owned()).into_response()
}

struct Lists {
    client: Client,
    _parts: (Process, Api, Site),
}

impl Lists {
    async fn start() -> Self {
        let (site, api) =
            (Site::new(), Api::beside(Router::new().route("/v1/lists/{name}", get(serve_page))).await);
        site.configure(&api.url, ON);
        let parameter = |name: &str| {
            let kind = if name.starts_with('#') { "integer" } else { "string" };
            json!({ "name": name.trim_start_matches('#'), "in": "query", "schema": { "type": kind } })
        };
        let paths = Value::from_iter(lists().map(|(name, parameters, ..)| {
            let parameters = Value::from_iter(parameters.split_whitespace().map(parameter));
            (format!("/lists/{name}"), json!({ "get": { "operationId": name, "parameters": parameters } }))
        }));
        let (info, servers) = (json!({ "title": "t", "version": "1" }), json!([{ "url": "/v1" }]));
        site.write(
            "api.yaml",
            json!({ "openapi": "3.1.0", "info": info, "servers": servers, "paths": paths }).to_string(),
        );
        let token = site.person("viewer", "mcp:read").await;
        let server = site.serve().await;
        Self { client: Client::new(&server.url, &token), _parts: (server, api, site) }
    }

    async fn run(&self, code: &str) -> Value {
        self.client.call("run_read_script", json!({ "code": code })).await
    }

    async fn ids(&self, arguments: &str) -> Value {
        self.run(&format!("return (await paginate({arguments})).map((it) => it.id)")).await
    }
}

#[tokio::test]
async fn paginate_gives_every_item_or_throws() {
    let lists = Lists::start().await;
    for (name, ..) in WALKABLE {
        assert_eq!(lists.ids(&format!("tools.{name}")).await["content"][0]["text"], "[0,1,2,3,4]", "{name}");
    }
    for ((name, ..), expected) in UNWALKABLE {
        let result = lists.ids(&format!("tools.{name}")).await;
        assert!(result["isError"] == true && failure(&result).contains(expected), "{name}: {result}");
    }
    assert_eq!(value(&lists.ids("tools.newest_first").await), json!([1, 0]));
    for name in ["dates", "times", "one_airtable", "estimate", "sized"] {
        assert_eq!(value(&lists.ids(&format!("'{name}'")).await), json!([0, 1]), "{name}");
    }
    assert!(failure(&lists.ids("tools.sized, { limit: 2 }").await).contains("the page is full"));
}

#[tokio::test]
async fn paginate_takes_a_start_a_limit_a_field_and_fields() {
    let lists = Lists::start().await;
    assert_eq!(value(&lists.ids("tools.jira, { startAt: 1 }").await), json!([1, 2, 3, 4]));
    assert_eq!(value(&lists.ids("tools.github, {}, { limit: 3 }").await), json!([0, 1, 2]));
    assert_eq!(value(&lists.ids("tools.bare, {}, { limit: 2 }").await), json!([0, 1]));
    assert_eq!(value(&lists.ids("tools.two_lists, {}, { items: 'dogs' }").await), json!([0, 1]));
    assert!(failure(&lists.ids("tools.slack, {}, { items: 'row' }").await).contains("there are rows"));
    assert!(failure(&lists.ids("tools.slack, {}, { max: 1 }").await).contains("its options are"));
    let code = "let sum = 0; for await (const { id } of paginate(tools.slack)) sum += id; return sum";
    assert_eq!(value(&lists.run(code).await), 10);
    let expected = Value::from_iter((0..ITEM_COUNT).map(|_| json!({ "name": "a" })));
    for call in [
        "slack, { _fields: ['rows[].name'] }",
        "stripe, { _fields: ['name'] }",
        "discord, { _fields: 'name' }",
    ] {
        assert_eq!(value(&lists.run(&format!("paginate(tools.{call})")).await), expected, "{call}");
    }
}

#[tokio::test]
async fn a_response_has_the_next_page_of_its_headers_or_its_body() {
    let lists = Lists::start().await;
    for (call, expected) in [
        ("github.response()", json!([true, { "page": 2 }])),
        ("slack.response({ token: 't' })", json!([true, { "token": "t", "cursor": "c2" }])),
        ("slack.response({ cursor: 'c4' })", json!([false, null])),
        ("slack.response({ _fields: 'rows' })", json!([true, { "cursor": "c2", "_fields": "rows" }])),
        ("stripe.response()", json!([true, { "starting_after": "1" }])),
        ("commit.response()", json!([false, null])),
        ("salesforce.response()", json!([true, null])),
    ] {
        let code = format!("const {{ has_more, next }} = await tools.{call}; return [has_more, next]");
        assert_eq!(value(&lists.run(&code).await), expected, "{call}");
    }
    let code = "(await tools.wordpress.response()).headers['x-total-count']";
    assert_eq!(value(&lists.run(code).await), "5");
}
