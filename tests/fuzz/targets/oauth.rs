//! Requests to the OAuth endpoints.

use doorward_proto::tokens::v1::{AddClientRequest, Machine};
use http::{Method, Uri};
use url::{Url, form_urlencoded};

use crate::{
    Target, head_and_body, headers,
    server::{Reply, Server},
};

const ENDPOINTS: [&str; 5] = ["authorize", "introspect", "register", "revoke", "token"];
const CALLBACK: &str = "https://app.example/callback";

/// The head is an endpoint's name, and then headers. The body is a form, JSON or the query to authorize with. In it,
/// `~s` stands for the secret of the client `machine`, and `~t` for its access token.
pub fn request() -> Target {
    let server = Server::start();
    let add = |id: &str, client: AddClientRequest| {
        let client = AddClientRequest { id: id.to_owned(), name: id.to_owned(), ..client };
        server
            .runtime
            .block_on(server.console.clone().clients().add_client(client))
            .unwrap()
            .into_inner()
            .secret
    };
    add("app", AddClientRequest { redirect_uris: vec![CALLBACK.into()], public: true, ..Default::default() });
    let secret = add("machine", AddClientRequest { machine: Some(Machine::default()), ..Default::default() });
    let form = format!("grant_type=client_credentials&client_id=machine&client_secret={secret}");
    let kind = headers(b"content-type: application/x-www-form-urlencoded");
    let issued = doorward_json::parse(server.send(Method::POST, "/oauth/token", kind, form.as_bytes()).body);
    let token = issued.unwrap()["access_token"].as_str().unwrap().to_owned();

    Box::new(move |input| {
        let (head, body) = head_and_body(input);
        let endpoint = ENDPOINTS.into_iter().find(|name| head.starts_with(name.as_bytes()))?;
        let filled = str::from_utf8(body).map(|text| text.replace("~s", &secret).replace("~t", &token));
        let body = filled.as_ref().map_or(body, String::as_bytes);
        if endpoint == "authorize" {
            let path = format!("/oauth/authorize?{}", filled.as_ref().ok()?);
            Url::parse(&format!("{}{path}", server.url)).ok()?.as_str().parse::<Uri>().ok()?;
            return authorized(&server, &server.send(Method::GET, &path, headers(head), b""));
        }

        let reply = server.send(Method::POST, &format!("/oauth/{endpoint}"), headers(head), body);
        assert!(reply.status < 500, "{reply:?}");
        let answer = doorward_json::parse(&reply.body).unwrap_or_default();
        if [400, 401].contains(&reply.status) {
            // RFC 6749, section 5.2.
            let is_allowed = |byte: u8| matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte);
            let description = answer["error_description"].as_str().unwrap_or_default();
            assert!(answer["error"].is_string() && description.bytes().all(is_allowed), "{reply:?}");
        }
        if answer.get("access_token").is_some() || answer["active"] == true {
            assert_eq!(reply.headers["cache-control"], "no-store");
            assert!(form_urlencoded::parse(body).any(|(_, value)| value == secret), "{reply:?}");
        }
        for uri in answer["redirect_uris"].as_array().into_iter().flatten() {
            assert_safe_redirect(uri.as_str().unwrap());
        }
        (reply.status < 300).then_some(())
    })
}

/// A visitor who is not signed in is asked to, or is sent back to the registered address with an error.
fn authorized(server: &Server, reply: &Reply) -> Option<()> {
    assert!(reply.status < 500, "{reply:?}");
    let base: Url = server.url.parse().unwrap();
    let Some(location) = reply.headers.get("location") else { return (reply.status == 200).then_some(()) };
    let next = base.join(location.to_str().unwrap()).unwrap();
    if next.origin() == base.origin() {
        return Some(());
    }
    let has = |wanted: &str| next.query_pairs().any(|(name, _)| name == wanted);
    assert!(next.as_str().starts_with(&format!("{CALLBACK}?")) && has("error") && !has("code"), "{next}");
    None
}

pub fn assert_safe_redirect(uri: &str) {
    let url: Url = uri.parse().unwrap();
    assert!(url.fragment().is_none() && !["javascript", "data", "file"].contains(&url.scheme()), "{uri}");
    assert!(url.scheme() != "http" || doorward_support::address::is_loopback(&url), "{uri}");
}
