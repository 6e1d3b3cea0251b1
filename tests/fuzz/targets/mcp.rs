//! Requests to the MCP endpoint, from their headers to the API and back.

use doorward_fuzz::has_result;
use doorward_proto::{
    identity::v1::Role,
    scope,
    tokens::v1::{AddPersonRequest, CreatePersonalTokenRequest},
};
use http::Method;

use crate::{
    Target, head_and_body, headers,
    server::{REDACTED, Server},
};

/// The head has the request's headers. Without an `Authorization` of its own, it gets a valid one.
pub fn request() -> Target {
    let server = Server::start();
    let token = server.runtime.block_on(async {
        let user = "editor@example.com".to_owned();
        let person =
            AddPersonRequest { email: user.clone(), role: Role::Editor.into(), ..Default::default() };
        server.console.clone().directory().add_person(person).await.unwrap();
        let token =
            CreatePersonalTokenRequest { user, scopes: vec![scope::WRITE.into()], ..Default::default() };
        server
            .console
            .clone()
            .personal_tokens()
            .create_personal_token(token)
            .await
            .unwrap()
            .into_inner()
            .token
    });
    Box::new(move |input| {
        let (head, body) = head_and_body(input);
        let mut headers = headers(head);
        let is_stranger = headers.contains_key("authorization");
        headers.entry("authorization").or_insert(format!("Bearer {token}").parse().unwrap());
        let reply = server.send(Method::POST, "/mcp", headers, body);

        assert!(reply.status < 500 && (reply.status >= 400 || !is_stranger), "{reply:?}");
        assert!(!reply.body.contains(REDACTED) && !reply.body.contains(&token), "{reply:?}");
        for uri in server.asked.lock().drain(..) {
            let id = uri.path().strip_prefix("/v1/things/");
            assert!(id.is_some_and(|id| !id.contains('/') && !["", ".", ".."].contains(&id)), "{uri}");
        }
        let is_json = reply.headers.get("content-type").is_some_and(|kind| kind == "application/json");
        (is_json && [200, 400, 404].contains(&reply.status) && has_result(&reply.body)).then_some(())
    })
}
