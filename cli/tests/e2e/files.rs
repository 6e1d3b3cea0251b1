//! Files in results: images that a model can see, and links to the rest.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    approvals::{owner, signed_in},
    harness::{Browser, Client, PASSWORD, Site, Stack, text},
    notes::note,
};

/// One pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
const PDF: &str = "%PDF-1.4 a report";

async fn fetch(stack: &Stack, client: &Client, media_type: &'static str, body: Vec<u8>) -> Value {
    stack.api.reply("a", ([("content-type", media_type)], body));
    client.call("get_thing", json!({ "id": "a" })).await
}

fn link(result: &Value) -> Value {
    assert!(note(result)["note"].as_str().unwrap().contains("`url`"), "{result}");
    text(result).parse().unwrap()
}

#[tokio::test]
async fn only_a_real_image_is_shown_as_one_and_under_its_true_type() {
    let stack = Stack::start(Site::new(), "").await;
    let png = BASE64_STANDARD.decode(PNG).unwrap();
    for label in ["image/png", "image/jpeg", "application/octet-stream"] {
        let shown = fetch(&stack, &stack.client, label, png.clone()).await;
        assert_eq!(shown["content"], json!([{ "type": "image", "mimeType": "image/png", "data": PNG }]));
    }
    let huge = [&png[..33], &vec![0; 4_000_000], &png[33..]].concat();
    for (label, body, media_type) in [
        ("image/tiff", b"II*\0\x08\0\0\0".to_vec(), "image/tiff"),
        ("image/png", b"II*\0\x08\0\0\0".to_vec(), "application/octet-stream"),
        ("image/png", png[..50].to_vec(), "application/octet-stream"),
        ("image/png", huge, "image/png"),
        ("application/zip", b"PK\xff\0".to_vec(), "application/zip"),
    ] {
        let (bytes, link) = (body.len(), link(&fetch(&stack, &stack.client, label, body).await));
        assert_eq!((&link["media_type"], &link["bytes"]), (&json!(media_type), &json!(bytes)));
    }
    assert_eq!(
        text(&fetch(&stack, &stack.client, "application/octet-stream", "a,b\n".into()).await),
        "a,b\n"
    );
}

on_each_database!(a_link_opens_only_for_its_person_as_an_attachment_and_is_audited);
async fn a_link_opens_only_for_its_person_as_an_attachment_and_is_audited(site: Site) {
    let stack = Stack::start(site, "[tools.get_thing]\nrole = 'editor'").await;
    let (mut browser, client) = owner(&stack).await;
    let link = link(&fetch(&stack, &client, "application/pdf", PDF.into()).await);
    let url = link["url"].as_str().unwrap();
    let holding = |token: &str| Browser::new(&stack.server).with("authorization", &format!("Bearer {token}"));
    for page in [browser.get(url).await, holding(&client.token).get(url).await] {
        assert_eq!((page.status.as_u16(), page.html.as_str()), (200, PDF));
        let headers =
            ["content-type", "content-disposition", "content-security-policy", "x-content-type-options"];
        let expected = ["application/pdf", "attachment", "default-src 'none'; sandbox", "nosniff"];
        assert_eq!(headers.map(|name| page.header(name)), expected);
    }
    let mut admin = signed_in(&stack.site, &stack.server, "admin", &["--role", "admin"]).await;
    admin.get(url).await.assert(404, "has expired");
    assert_eq!(holding(&stack.client.token).get(url).await.status, 404);
    assert_eq!(holding("dw_pat_invented").get(url).await.status, 401);
    let rows = stack.site.calls().await;
    let rows = Vec::from_iter(
        rows[1..].iter().map(|row| json!([row["tool"], row["outcome"], row["detail"]["result_of"]])),
    );
    let (read, denied) = (json!(["read_result", "ok", "get_thing"]), json!(["read_result", "denied", null]));
    assert_eq!(rows, [read.clone(), read, denied.clone(), denied]);
    browser.get("/activity").await.assert(200, "Your browser");

    let mut stranger = Browser::new(&stack.server);
    let form = stranger.get(url).await;
    assert_eq!(form.status, 401);
    let signed_in = stranger.submit(&form, &[("email", "owner@example.com"), ("password", PASSWORD)]).await;
    assert_eq!(stranger.follow(signed_in).await.html, PDF);

    let page = fetch(&stack, &client, "text/html", b"<script>\0".to_vec()).await;
    let page = browser.get(self::link(&page)["url"].as_str().unwrap()).await;
    assert_eq!(page.header("content-type"), "application/octet-stream");
    stack.site.ok(&["user", "set", "owner@example.com", "--role", "viewer"]).await;
    assert_eq!(browser.get(url).await.status, 404);
}
