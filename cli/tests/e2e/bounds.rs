//! The stated limits, tried on a process that the kernel ends if it takes too much memory or processor time.
#![cfg(target_os = "linux")]

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    harness::{Api, Client, Process, Site, text},
    oauth::deployment::{Endpoints, Reply},
};

/// Several times what a debug build needs, and far below what any case here takes without its guard.
fn capped() -> Site {
    // The stack of each thread counts as data.
    Site::new().env("TOKIO_WORKER_THREADS", "2").under(&[
        "prlimit",
        "--data=1500000000",
        "--cpu=20",
        "--core=0",
    ])
}

fn schema(name: impl ToString) -> Value {
    json!({ "$ref": format!("#/components/schemas/{}", name.to_string()) })
}

/// Operations whose body is the schema `0`, among `levels` schemas that each lead to the next.
fn chained(operations: usize, levels: usize, link: impl Fn(Value) -> Value, last: Value) -> String {
    let body = json!({ "content": { "application/json": { "schema": schema(0) } } });
    let paths = (0..operations).map(|n| (format!("/{n}"), json!({ "post": { "requestBody": body } })));
    let schemas =
        (0..levels).map(|n| (n.to_string(), link(schema(n + 1)))).chain([(levels.to_string(), last)]);
    let components = json!({ "schemas": Value::from_iter(schemas) });
    json!({ "openapi": "3.1.0", "paths": Value::from_iter(paths), "components": components }).to_string()
}

#[tokio::test]
async fn a_document_that_multiplies_itself_is_served_or_refused_within_bounds() {
    let aliases = |level: &dyn Fn(usize) -> String| {
        String::from_iter((1..40).map(|n| format!("\nx{n}: &x{n} {}", level(n - 1)))).replacen(
            '\n',
            "x0: &x0 {a: {b: 1}}\n",
            1,
        )
    };
    let fields = |next: Value| json!({ "properties": Value::from_iter((0..20).map(|n| (format!("f{n}"), next.clone()))) });
    let choices = |next: Value| json!({ "anyOf": (["a", "b", "c"].map(|name| json!({ "allOf": [next], "required": [name] }))) });
    let wide = json!({ "properties": Value::from_iter((0..1000).map(|n| (format!("f{n}"), json!({})))) });
    let cases = [
        (aliases(&|n| format!("[*x{n}, *x{n}, *x{n}]")), 1, "by more than 128 MiB"),
        (aliases(&|n| format!("{{<<: [*x{n}, *x{n}], y{n}: *x{n}}}")), 1, "by more than 128 MiB"),
        (format!("a: {}", "[".repeat(1 << 20)), 1, "nested too deeply"),
        ("- ".repeat(1 << 20), 1, "nested too deeply"),
        (r#"{"a":"#.repeat(1 << 20), 1, "nested too deeply"),
        (chained(1, 0, |next| next, json!({ "$ref": "/dev/zero" })), 0, "at most 64 MiB"),
        (chained(100, 60, fields, json!({})), 0, "post_99"),
        (chained(5000, 0, |next| next, wide), 1, "over 500000 arguments in all"),
        (chained(1, 60, choices, json!({ "type": "object" })), 0, "post_0"),
        (
            chained(1000, 3000, |next| json!({ "items": next }), schema("absent")),
            0,
            "absent, which is missing",
        ),
    ];
    let site = capped();
    site.configure("http://127.0.0.1:9", "");
    for (document, code, expected) in cases {
        site.write("api.yaml", &document);
        let output = site.run(&["tools", "list"]).await;
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.code() == Some(code) && printed.contains(expected),
            "{document:.200}\n{} {printed:.500}",
            output.status
        );
    }
}

async fn serve(api: &Api, document: String) -> (Site, Process, Client) {
    let site = capped();
    site.configure(&api.url, "");
    site.write("api.yaml", document);
    let token = site.person("editor", "mcp:write").await;
    let server = site.serve().await;
    let client = Client::new(&server.url, &token);
    (site, server, client)
}

/// One operation, whose body has these fields.
fn taking(properties: Value) -> String {
    chained(1, 0, |next| next, json!({ "properties": properties }))
}

#[tokio::test]
async fn no_chain_of_schemas_overflows_the_stack() {
    let api = Api::start().await;
    let nested = (0..120).fold(json!({}), |inner, _| json!({ "next": inner }));
    for (levels, expected) in
        [(49, r#"{"ok":true}"#), (20_000, "more than 100 schemas lead one into another")]
    {
        let link = |next| json!({ "anyOf": [next, { "type": "null" }, { "type": "string" }] });
        let document =
            chained(1, levels, link, json!({ "type": "object", "properties": { "next": schema(0) } }));
        let (_site, _server, client) = serve(&api, document).await;
        let result = client.call("post_0", json!({ "body": nested })).await;
        assert!(text(&result).contains(expected), "{result}");
    }
}

#[tokio::test]
async fn arguments_that_are_costly_to_check_are_answered_within_bounds() {
    let list = |items| json!({ "type": "array", "uniqueItems": true, "items": items });
    let branch = |most| json!({ "type": "array", "maxItems": most, "items": schema("0/properties/tree") });
    let properties = json!({
        "numbers": list(json!({})),
        "prices": list(json!({ "multipleOf": 0.01, "minimum": 0.5, "not": { "enum": [1, 2.5] } })),
        "word": { "pattern": "^(?=a)(a+)+b$" },
        "tree": { "anyOf": [branch(5), branch(6)] },
    });
    let (_site, _server, client) = serve(&Api::start().await, taking(properties)).await;
    let list =
        |count, item: fn(usize) -> String| format!("[{}]", Vec::from_iter((0..count).map(item)).join(","));
    let cases = [
        ("numbers", list(50_000, |n| format!("1.00000000000000000000{n}1")), r#"{"ok":true}"#),
        ("numbers", list(50_000, |n| format!("1e{}", 400 + n)), r#"{"ok":true}"#),
        ("prices", list(5_000, |n| format!("1e{}", 90_000 + n)), r#"{"ok":true}"#),
        ("prices", list(1, |_| "7".repeat(1 << 20) + ".5"), r#"{"ok":true}"#),
        ("word", json!("a".repeat(100_000)).to_string(), "does not match"),
        ("tree", format!("{}1{}", "[".repeat(100), "]".repeat(100)), "must be of type array"),
    ];
    for (name, value, expected) in cases {
        let result = client.call("post_0", json!({ name: value.parse::<Value>().unwrap() })).await;
        assert!(text(&result).contains(expected), "{name} {value:.50}: {:.500}", text(&result));
    }
}

#[tokio::test]
async fn a_reply_that_unpacks_to_gigabytes_is_dropped_at_the_limit() {
    // After a flush, each further block of spaces is the same bytes.
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    let [head, block] = [(); 2].map(|()| {
        packer.write_all(&vec![b' '; 1 << 20]).and_then(|()| packer.flush()).unwrap();
        std::mem::take(packer.get_mut())
    });
    let api = Api::start().await;
    api.reply("0", ([("content-encoding", "gzip")], [head, block.repeat(4000)].concat()));
    let (_site, _server, client) = serve(&api, taking(json!({ "a": {} }))).await;
    let result = client.call("post_0", json!({})).await;
    assert!(text(&result).contains("larger than the limit of 16777216 bytes"), "{result}");
}

#[tokio::test]
async fn forms_and_headers_are_read_up_to_their_limit_and_no_further() {
    let (_site, server, _) = serve(&Api::start().await, taking(json!({}))).await;
    let oauth = Endpoints::at(&server.url);
    let post = |path, bytes: usize| {
        let request =
            oauth.request(Method::POST, path).header("content-type", "application/x-www-form-urlencoded");
        Reply::to(request.body("a=1&".repeat(bytes)[..bytes].to_owned()))
    };
    for (paths, limit) in [
        (["/oauth/token", "/oauth/register", "/oauth/revoke", "/oauth/introspect"], 64 << 10),
        (["/oauth/consent", "/sign-in", "/sign-in/link", "/sign-out"], 128 << 10),
    ] {
        for path in paths {
            assert!([400, 403, 404].contains(&post(path, limit).await.status), "{path}");
            assert_eq!(post(path, limit + 1).await.status, 413, "{path}");
        }
    }
    for name in ["cookie", "accept-language", "x-forwarded-for", "forwarded"] {
        for (bytes, status) in [(63 << 10, 200), (65 << 10, 431)] {
            let request = oauth.request(Method::GET, "/sign-in").header(name, "a=b;en,".repeat(bytes / 7));
            assert_eq!(Reply::to(request).await.status, status, "{name}");
        }
    }
}
