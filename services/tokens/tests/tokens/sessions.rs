use doorward_proto::tokens::v1::Session;
use doorward_support::testing::TestDatabase;
use futures_util::future::join_all;
use tonic::Code;

use crate::{harness::*, request};

async fn get(replica: &Replica, id: &str, credential_id: &str) -> Option<Session> {
    ok(replica
        .sessions()
        .get_session(request!(GetSessionRequest { id: id, credential_id: credential_id }))
        .await)
    .session
}

async fn end(replica: &Replica, id: &str, credential_id: &str) -> bool {
    ok(replica
        .sessions()
        .end_session(request!(EndSessionRequest { id: id, credential_id: credential_id }))
        .await)
    .ended
}

on_each_database!(a_session_exists_on_every_replica_and_only_for_its_credential);
async fn a_session_exists_on_every_replica_and_only_for_its_credential(database: TestDatabase) {
    let first = Replica::on(database).await;
    let second = first.another(KEY).await;
    let caller = first.caller(&first.editor_token().await).await;
    let request = request!(OpenSessionRequest {
        caller: caller.clone(),
        protocol_version: "2025-06-18",
        client_capabilities: r#"{"elicitation":{}}"#,
        client_name: "odd\0name".repeat(1_000),
    });
    let session = ok(first.sessions().open_session(request).await).session.unwrap();
    assert_eq!(session.protocol_version, "2025-06-18");
    assert_eq!(session.client_capabilities, r#"{"elicitation":{}}"#);

    assert_eq!(get(&second, &session.id, "tok_other").await, None);
    assert!(!end(&second, &session.id, "tok_other").await);
    assert_eq!(get(&second, "odd\0id", &caller.credential_id).await, None);
    assert_eq!(get(&second, &session.id, &caller.credential_id).await, Some(session));
}

on_each_database!(racing_replicas_end_a_session_once);
async fn racing_replicas_end_a_session_once(database: TestDatabase) {
    let first = Replica::on(database).await;
    let second = first.another(KEY).await;
    let Session { id, credential_id, .. } =
        first.open_session(&first.caller(&first.editor_token().await).await).await;
    let racers = [&first, &second].repeat(8).into_iter().map(|replica| end(replica, &id, &credential_id));
    assert_eq!(join_all(racers).await.into_iter().filter(|ended| *ended).count(), 1);
    assert_eq!(get(&first, &id, &credential_id).await, None);
}

on_each_database!(activity_keeps_a_session_fresh_and_revoking_its_token_ends_it);
async fn activity_keeps_a_session_fresh_and_revoking_its_token_ends_it(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let session = replica.open_session(&replica.caller(&replica.editor_token().await).await).await;
    replica.execute("UPDATE sessions SET last_used_at = 0").await;
    let activity = request!(RecordActivityRequest { session_ids: [session.id.clone()] });
    ok(replica.resolver().record_activity(activity).await);
    assert!(replica.select::<i64>("SELECT last_used_at - created_at FROM sessions").await > 0);

    replica.revoke(&session.credential_id).await;
    assert_eq!(get(&replica, &session.id, &session.credential_id).await, None);
}

on_each_database!(a_session_needs_a_caller_and_modest_capabilities);
async fn a_session_needs_a_caller_and_modest_capabilities(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let caller = replica.caller(&replica.editor_token().await).await;
    for (request, words) in [
        (request!(OpenSessionRequest { client_name: "anonymous" }), "needs a caller"),
        (request!(OpenSessionRequest { caller: caller, client_capabilities: vec![b' '; 16_385] }), "16 KiB"),
    ] {
        assert_fails(replica.sessions().open_session(request).await, Code::InvalidArgument, words);
    }
}

on_each_database!(a_credential_with_too_many_sessions_loses_those_unused_for_longest);
async fn a_credential_with_too_many_sessions_loses_those_unused_for_longest(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let caller = replica.caller(&replica.editor_token().await).await;
    let Session { id, credential_id, .. } = replica.open_session(&caller).await;
    let copy = |name: &str, owner: &str| {
        format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999) \
             INSERT INTO sessions (id, credential_id, subject, workspace_id, protocol_version, \
             client_capabilities, client_name, created_at, last_used_at) \
             SELECT '{name}' || i, '{owner}', subject, workspace_id, protocol_version, \
             client_capabilities, client_name, created_at, i FROM sessions, n WHERE id = '{id}'"
        )
    };
    replica.execute(&copy("own", &credential_id)).await;
    replica.execute(&copy("other", "tok_other")).await;

    replica.open_session(&caller).await;
    assert_eq!(replica.select::<i64>("SELECT count(*) FROM sessions").await, 901 + 999);
    assert_eq!(get(&replica, "own100", &credential_id).await, None);
    assert!(get(&replica, "own101", &credential_id).await.is_some());
    assert!(get(&replica, &id, &credential_id).await.is_some());
}
