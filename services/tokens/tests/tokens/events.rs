use std::sync::atomic::Ordering;

use doorward_proto::identity::v1::Role;
use doorward_support::testing::TestDatabase;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tonic::Code;

use crate::{harness::*, request};

on_each_database!(each_change_is_recorded_once_and_in_order);
async fn each_change_is_recorded_once_and_in_order(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let caller = replica.caller(&replica.editor_token().await).await;
    for _ in 0..2 {
        replica.revoke(&caller.credential_id).await;
        replica
            .update_person(request!(UpdatePersonRequest { user: EDITOR, role: Role::Admin, disabled: true }))
            .await;
    }
    ok(replica.directory().remove_person(request!(RemovePersonRequest { user: EDITOR })).await);

    let events = replica.events().await;
    let names: Vec<_> = events.iter().map(|record| record.event.as_str()).collect();
    assert_eq!(
        names.join(" "),
        "workspace.added user.added member.added token.created token.revoked user.disabled \
         member.role_changed user.removed"
    );
    let created = &events[3];
    assert_eq!((&created.subject, &created.credential_id), (&caller.subject, &caller.credential_id));
    assert_eq!((&*created.email, &*created.workspace_id, &*created.resource), (EDITOR, "default", "/mcp"));
    let detail: Value = serde_json::from_str(&created.detail).unwrap();
    assert_eq!(detail, json!({"name": "", "scopes": ["mcp:read"], "actor": "console"}));
    assert_eq!(replica.events().await, events);
}

on_each_database!(a_failure_at_any_step_leaves_nothing_half_done);
async fn a_failure_at_any_step_leaves_nothing_half_done(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let (before, events) = (replica.resolve(&token).await, replica.events().await);
    for table in ["revocation_counter", "event_outbox", "sessions", "personal_tokens", "revocations"] {
        replica.execute(&format!("ALTER TABLE {table} RENAME TO away")).await;
        let reply = replica
            .personal()
            .revoke_personal_token(request!(RevokePersonalTokenRequest { id: &token }))
            .await;
        assert_fails(reply, Code::Unavailable, "the database is unavailable; try again");
        replica.execute(&format!("ALTER TABLE away RENAME TO {table}")).await;
        assert_eq!((&replica.resolve(&token).await, &replica.events().await), (&before, &events));
    }
}

on_each_database!(events_wait_out_an_audit_outage_and_any_server_delivers_them);
async fn events_wait_out_an_audit_outage_and_any_server_delivers_them(database: TestDatabase) {
    let command = Replica::on(database).await;
    let server = command.another(KEY).await;
    let delivered = || server.audit.records.lock().len();
    server.audit.down.store(true, Ordering::SeqCst);

    let shutdown = CancellationToken::new();
    let scenario = async {
        let token = command.editor_token().await;
        assert_fails(command.tokens.flush_events().await, Code::Unavailable, "down");
        server.audit.down.store(false, Ordering::SeqCst);
        eventually(async || server.select::<i64>("SELECT count(*) FROM event_outbox").await == 0).await;
        assert_eq!(delivered(), 4);

        command.revoke(&token).await;
        shutdown.cancel();
    };
    tokio::join!(server.tokens.run(shutdown.clone()), scenario);
    assert_eq!(server.audit.records.lock().last().unwrap().event, "token.revoked");
}
