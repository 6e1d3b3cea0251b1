//! What the tools service keeps for a time, under a clock that the test moves.

use std::time::Duration;

use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::{Caller, Role},
    tools::v1::{CallToolRequest, call_tool_response::Answer, content::Kind},
};
use doorward_support::{Clock, Keyring, testing::TestDatabase};
use doorward_tools::{Dependencies, Settings, SourceSettings, SourceTable, Tools};
use serde_json::{Value, json};
use tonic::service::Routes;

use crate::harness::{Api, Site};

#[tokio::test(flavor = "multi_thread")]
async fn approvals_and_stored_results_end_with_their_lifetimes() {
    let (api, site, database, clock) =
        (Api::start().await, Site::new(), TestDatabase::sqlite(), Clock::default());
    api.reply("long", "word ".repeat(100_000));
    site.write("api.yaml", Api::DOCUMENT);
    let table = SourceTable {
        openapi: Some("api.yaml".into()),
        base_url: api.url.parse().ok(),
        ..Default::default()
    };
    let mut settings = Settings { main_endpoint: "/mcp".into(), ..Default::default() };
    settings.sources.insert("test".into(), SourceSettings::new("test", &table, &site.path("")).unwrap());
    settings.policy.tools = serde_json::from_value(json!({ "put_thing": { "approval": true } })).unwrap();
    let db = database.connect().await.unwrap();
    doorward_migrations::migrate(&db).await.unwrap();
    let dependencies = Dependencies {
        memory: doorward_quota::ProcessMemory::default().calls,
        audit: Channel::local(doorward_audit::Audit::new(db.clone(), Default::default()).routes()),
        tokens: Channel::local(Routes::default()),
        keyring: Keyring::new(&"key".into(), &[]),
        clock: clock.clone(),
        db,
    };
    let tools =
        Tools::new(&settings, doorward_tools::load_catalog(&settings).unwrap(), dependencies).unwrap();
    let call = async |name: &str, arguments: Value| {
        let caller = Caller {
            subject: "someone".into(),
            role: Role::Editor.into(),
            scopes: vec!["mcp:write".into()],
            resource: "/mcp".into(),
            ..Default::default()
        };
        let (caller, name, arguments) = (Some(caller), name.into(), arguments.to_string().into());
        let request = CallToolRequest { caller, name, arguments, ..Default::default() };
        let mut answers =
            Channel::local(tools.routes()).tools().call_tool(request).await.unwrap().into_inner();
        answers.message().await.unwrap().unwrap().answer.unwrap()
    };

    let Answer::Result(mut first) = call("get_thing", json!({ "id": "long" })).await else {
        panic!("no result")
    };
    let Some(Kind::Text(note)) = first.content.pop().unwrap().kind else { panic!("no note") };
    let page = json!({ "handle": serde_json::from_str::<Value>(&note).unwrap()["handle"], "cursor": "2" });
    let asked = call("put_thing", json!({ "id": "a" })).await;
    assert!(matches!(asked, Answer::Link(_)));

    for (minutes, same_approval, has_page) in [(9, true, true), (2, false, true), (5, false, false)] {
        clock.advance(Duration::from_mins(minutes));
        assert_eq!(call("put_thing", json!({ "id": "a" })).await == asked, same_approval);
        assert_eq!(matches!(call("read_result", page.clone()).await, Answer::Result(_)), has_page);
    }
}
