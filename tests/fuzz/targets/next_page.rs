//! `Link` and the other headers from which a call's next page is worked out.

use doorward_catalog::{Caller, Exchange};
use http::HeaderMap;
use serde_json::{Map, json};
use url::form_urlencoded::byte_serialize;

use crate::{Target, head_and_body, headers, openapi};

const SEALED: &str = "sealed";
const DOCUMENT: &[u8] = br#"
openapi: 3.1.0
paths:
  /x:
    get:
      operationId: op
      parameters:
        - { name: page, in: query, schema: { type: integer } }
        - { name: per_page, in: query, schema: { type: integer } }
        - { name: cursor, in: query, schema: { type: string } }
        - { name: open, in: query, schema: { type: boolean } }
        - { name: id, in: query, schema: { type: array, items: { type: integer } } }
        - { name: range, in: query, style: deepObject, schema: { properties: { offset: { type: integer } } } }
        - { name: tenant, in: query, schema: { type: string } }
"#;

/// The head has a reply's headers, and the body is its body.
pub fn headers_of_reply() -> Target {
    let rules =
        [json!({}), json!({ "redact": ["email"] }), json!({ "bind": { "tenant": { "value": "ours" } } })];
    let catalogs = rules.map(|rules| openapi::catalog(DOCUMENT, json!({ "op": rules })).unwrap());
    Box::new(move |input| {
        let (head, body) = head_and_body(input);
        let read = |index: usize, headers: &HeaderMap| {
            let tool = &catalogs[index].tools()[0];
            let url = openapi::call(tool, Map::new()).unwrap().url;
            let (caller, seal) = (&Caller::default(), &|_: Option<&str>, _: &str| SEALED.to_owned());
            tool.reply_metadata(Exchange { arguments: b"{}", url: Some(&url), headers, body, caller, seal })
        };
        let given = headers(head);
        let [plain, redacting, bound] = [0, 1, 2].map(|index| read(index, &given));
        assert!(plain.has_more == redacting.has_more && plain.has_more == bound.has_more);
        assert!(plain.headers.iter().all(|(name, _)| name != "set-cookie" && name != "authorization"));
        // A cursor may hold a redacted field or a bound argument.
        for next in [&redacting.next, &bound.next].into_iter().flatten() {
            assert!(next.get("cursor").is_none_or(|cursor| cursor == SEALED), "{next:?}");
        }
        if let Some(next) = bound.next {
            assert!(bound.has_more && !next.contains_key("tenant"), "{next:?}");
            if let Some(request) = openapi::call(&catalogs[2].tools()[0], next) {
                let tenants = request.url.query_pairs().filter(|(name, _)| name == "tenant");
                assert_eq!(Vec::from_iter(tenants.map(|(_, value)| value)), ["ours"]);
            }
        }

        // Whatever the text, as a cursor it gets back to the API unchanged.
        let cursor = str::from_utf8(body).ok().filter(|text| !text.is_empty())?;
        let link = format!("link: </x?cursor={}>; rel=next", String::from_iter(byte_serialize(body)));
        let next = read(0, &headers(link.as_bytes())).next.unwrap();
        let url = openapi::call(&catalogs[0].tools()[0], next).unwrap().url;
        assert!(url.query_pairs().any(|(name, value)| name == "cursor" && value == cursor), "{url}");
        plain.next.map(drop)
    })
}
