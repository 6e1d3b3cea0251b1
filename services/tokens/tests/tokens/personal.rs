use std::time::Duration;

use doorward_proto::{
    identity::v1::Role,
    tokens::v1::{resolve_token_response::Verdict, *},
};
use doorward_support::{testing::TestDatabase, time};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use tonic::Code;

use crate::{harness::*, request};

fn seconds(seconds: i64) -> prost_types::Duration {
    prost_types::Duration { seconds, nanos: 0 }
}

on_each_database!(a_token_reads_for_ninety_days_unless_told_otherwise);
async fn a_token_reads_for_ninety_days_unless_told_otherwise(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    assert!(token.starts_with("dw_pat_"));
    let [listed] = replica.listed_tokens().await.try_into().unwrap();
    assert_eq!(listed.expire_time.unwrap().seconds - listed.create_time.unwrap().seconds, 90 * 86_400);

    let other = replica.another(KEY).await;
    assert_eq!(other.resolve(&token).await.expire_time, listed.expire_time);
    let caller = other.caller(&token).await;
    assert_eq!((&*caller.email, &*caller.workspace_id, caller.role()), (EDITOR, "default", Role::Editor));
    assert_eq!((caller.scopes, caller.credential_id), (vec!["mcp:read".to_owned()], listed.id));

    let scopes = vec!["mcp:write".to_owned()];
    let request =
        request!(CreatePersonalTokenRequest { user: EDITOR, scopes: scopes.clone(), never_expires: true });
    let token = ok(replica.personal().create_personal_token(request).await).token;
    assert_eq!(replica.resolve(&token).await.expire_time, None);
    assert_eq!(replica.caller(&token).await.scopes, scopes);
}

on_each_database!(tokens_that_are_checked_together_each_get_their_own_verdict);
async fn tokens_that_are_checked_together_each_get_their_own_verdict(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let mut issued = Vec::new();
    for number in 0..40 {
        let (email, workspace) = (format!("p{number}@example.com"), format!("w{number}"));
        let workspace = replica.add_workspace(&workspace).await.id;
        replica.add_person(&email, Role::Viewer, &workspace).await;
        let token = replica.create_token(&email, &workspace).await;
        if number % 3 == 0 {
            replica.revoke(&token).await;
        }
        issued.push((token, (number % 3 != 0).then_some((email, workspace))));
    }
    let resolver = replica.resolver();
    let check = async |(token, expected): (String, _)| {
        let request = ResolveTokenRequest { token, resource: "/mcp".to_owned() };
        let holder = match ok(resolver.clone().resolve_token(request).await).verdict.unwrap() {
            Verdict::Caller(caller) => Some((caller.email, caller.workspace_id)),
            Verdict::Refusal(_) => None,
        };
        assert_eq!(holder, expected);
    };
    futures_util::future::join_all(issued.into_iter().map(check)).await;
    assert!(replica.listed_tokens().await.iter().all(|token| token.last_use_time.is_some()));
}

on_each_database!(only_the_hash_of_a_token_is_kept);
async fn only_the_hash_of_a_token_is_kept(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, token.as_bytes());
    assert_eq!(replica.select::<Vec<u8>>("SELECT hash FROM personal_tokens").await, hash.as_ref());
    replica.revoke(&token).await;
    assert!(!format!("{:?}", replica.events().await).contains(&token[20..40]));
}

on_each_database!(junk_is_refused_without_the_database_and_a_good_token_is_never_refused_for_lack_of_it);
async fn junk_is_refused_without_the_database_and_a_good_token_is_never_refused_for_lack_of_it(
    database: TestDatabase,
) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let foreign = replica.another("the key of some other deployment").await.create_token(EDITOR, "").await;
    replica.db.close().await;

    let mut junk = vec![foreign, format!("{token}="), format!("{token}AAAA"), token.to_uppercase()];
    for (at, original) in token.char_indices() {
        junk.push(token[..at].to_owned());
        junk.push(format!("{}{}{}", &token[..at], if original == 'A' { 'B' } else { 'A' }, &token[at + 1..]));
    }
    let mut runner = TestRunner::deterministic();
    let invented = prop_oneof!["dw_pat_[A-Za-z0-9_=-]{64}", "(dw_pat_)?.{0,70}"];
    junk.extend((0..200).map(|_| invented.new_tree(&mut runner).unwrap().current()));
    for junk in junk {
        assert_eq!(replica.refusal(&junk).await.reason, "invalid_token", "{junk}");
    }

    let reply = replica.resolver().resolve_token(request!(ResolveTokenRequest { token: token })).await;
    assert_fails(reply, Code::Unavailable, "try again");
}

on_each_database!(a_token_stops_when_it_expires);
async fn a_token_stops_when_it_expires(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_person(EDITOR, Role::Editor, "").await;
    let lifetime = prost_types::Duration { seconds: 3_600, nanos: 0 };
    let request = request!(CreatePersonalTokenRequest { user: EDITOR, lifetime: lifetime });
    let token = ok(replica.personal().create_personal_token(request).await).token;
    replica.clock.advance(Duration::from_mins(59));
    assert_eq!(replica.caller(&token).await.email, EDITOR);
    replica.clock.advance(Duration::from_mins(1));
    let refusal = replica.refusal(&token).await;
    assert_eq!((&*refusal.reason, refusal.action()), ("expired", Action::Reconnect));
}

on_each_database!(a_token_works_only_at_its_endpoint);
async fn a_token_works_only_at_its_endpoint(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_person(EDITOR, Role::Editor, "").await;
    let request = request!(CreatePersonalTokenRequest { user: EDITOR, resource: "/mcp/billing/" });
    let token = ok(replica.personal().create_personal_token(request).await).token;
    assert_eq!(replica.refusal(&token).await.reason, "wrong_resource");

    let request = request!(ResolveTokenRequest { token: token, resource: "/mcp/billing" });
    let verdict = ok(replica.resolver().resolve_token(request).await).verdict;
    assert!(matches!(verdict, Some(Verdict::Caller(caller)) if caller.resource == "/mcp/billing"));
}

on_each_database!(bad_terms_are_refused_with_the_cause);
async fn bad_terms_are_refused_with_the_cause(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_person(EDITOR, Role::Editor, "").await;
    for (request, words) in [
        (request!(CreatePersonalTokenRequest { scopes: ["write".to_owned()] }), "use mcp:read or mcp:write"),
        (request!(CreatePersonalTokenRequest { lifetime: seconds(0) }), "above zero"),
        (request!(CreatePersonalTokenRequest { lifetime: seconds(-1) }), "above zero"),
        (request!(CreatePersonalTokenRequest { lifetime: seconds(i64::MAX) }), "100 years"),
        (request!(CreatePersonalTokenRequest { lifetime: seconds(1), never_expires: true }), "not both"),
        (request!(CreatePersonalTokenRequest { name: "\u{1b}[2J" }), "one line"),
        (request!(CreatePersonalTokenRequest { resource: "mcp" }), "is a path"),
    ] {
        let request = CreatePersonalTokenRequest { user: EDITOR.to_owned(), ..request };
        assert_fails(replica.personal().create_personal_token(request).await, Code::InvalidArgument, words);
    }
    assert_eq!(replica.listed_tokens().await, []);
}

on_each_database!(disabling_suspends_tokens_until_it_is_undone);
async fn disabling_suspends_tokens_until_it_is_undone(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let assert_suspended = async |reason: &str, advice: &str| {
        let refusal = replica.refusal(&token).await;
        assert_eq!((&*refusal.reason, refusal.action()), (reason, Action::ContactOperator));
        let another = request!(CreatePersonalTokenRequest { user: EDITOR });
        assert_fails(
            replica.personal().create_personal_token(another).await,
            Code::FailedPrecondition,
            advice,
        );
    };

    replica.update_person(request!(UpdatePersonRequest { user: EDITOR, disabled: true })).await;
    assert_suspended("account_disabled", "user enable").await;
    replica.update_person(request!(UpdatePersonRequest { user: EDITOR, disabled: false })).await;

    let set = |disabled: bool| request!(UpdateWorkspaceRequest { workspace: "default", disabled: disabled });
    ok(replica.directory().update_workspace(set(true)).await);
    assert_suspended("workspace_disabled", "workspace enable").await;
    ok(replica.directory().update_workspace(set(false)).await);

    assert_eq!(replica.caller(&token).await.email, EDITOR);
}

on_each_database!(adding_someone_again_does_not_revive_their_tokens);
async fn adding_someone_again_does_not_revive_their_tokens(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_workspace("acme").await;
    let elsewhere = replica.editor_token().await;
    replica.add_person(EDITOR, Role::Editor, "acme").await;
    let token = replica.create_token(EDITOR, "acme").await;

    ok(replica
        .directory()
        .remove_person(request!(RemovePersonRequest { user: EDITOR, workspace: "acme" }))
        .await);
    replica.add_person(EDITOR, Role::Editor, "acme").await;
    assert_eq!(replica.refusal(&token).await.reason, "revoked");
    let before = replica.caller(&elsewhere).await;

    ok(replica.directory().remove_person(request!(RemovePersonRequest { user: EDITOR })).await);
    assert_ne!(replica.add_person(EDITOR, Role::Editor, "").await.id, before.subject);
    assert_eq!(replica.refusal(&elsewhere).await.reason, "revoked");
    assert_eq!(replica.select::<i64>("SELECT count(*) FROM personal_tokens").await, 0);
}

on_each_database!(a_token_made_while_its_owner_is_being_removed_does_not_survive);
async fn a_token_made_while_its_owner_is_being_removed_does_not_survive(database: TestDatabase) {
    let first = Replica::on(database).await;
    let second = first.another(KEY).await;
    for _ in 0..15 {
        first.add_person(EDITOR, Role::Editor, "default").await;
        let (mut personal, mut directory) = (first.personal(), second.directory());
        let (created, removed) = tokio::join!(
            personal.create_personal_token(request!(CreatePersonalTokenRequest { user: EDITOR })),
            directory.remove_person(request!(RemovePersonRequest { user: EDITOR, workspace: "default" })),
        );
        ok(removed);
        if created.is_err() {
            assert_fails(created, Code::NotFound, "is not in the workspace");
        }
        assert_eq!(first.listed_tokens().await, []);
    }
}

on_each_database!(first_use_shows_at_once_and_later_use_once_a_minute);
async fn first_use_shows_at_once_and_later_use_once_a_minute(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let last_use = async || replica.listed_tokens().await[0].last_use_time.map(time::from_timestamp);
    assert_eq!(last_use().await, None);

    let mut credential_ids: Vec<_> = (0..2_500).map(|n| format!("unknown\0{n}")).collect();
    credential_ids.push(replica.caller(&token).await.credential_id);
    eventually(async || last_use().await.is_some()).await;
    let first = last_use().await;

    let activity = request!(RecordActivityRequest { credential_ids: credential_ids });
    ok(replica.resolver().record_activity(activity.clone()).await);
    assert_eq!(last_use().await, first);

    replica.execute("UPDATE personal_tokens SET last_used_at = last_used_at - 60000000").await;
    ok(replica.resolver().record_activity(activity).await);
    assert!(last_use().await > first);
}
