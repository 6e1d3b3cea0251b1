use std::collections::HashMap;

use doorward_channel::{
    Channel,
    browser::{self, Intent, UserCredentials},
};
use doorward_proto::identity::v1::Role;
use doorward_support::testing::TestDatabase;
use tonic::Code;

use crate::{harness::*, request};

const NEWCOMER: &str = "newcomer@example.com";

/// [`EDITOR`] is in acme and beta, and has a token for each.
struct Cast {
    operator: String,
    acme_admin: String,
    beta_admin: String,
    editor: String,
    colleague: String,
    acme_token: String,
}

/// A browser for each person, by their id.
async fn browsers<'a>(replica: &Replica, people: &[&'a String]) -> HashMap<&'a String, Channel> {
    let mut browsers = HashMap::new();
    for person in people {
        browsers.insert(*person, replica.channel().for_browser(&replica.sign_in(person).await));
    }
    browsers
}

async fn cast(replica: &Replica) -> Cast {
    replica.add_workspace("acme").await;
    replica.add_workspace("beta").await;
    let operator = request!(AddPersonRequest { email: "operator@example.com", operator: true });
    replica.add_person(EDITOR, Role::Editor, "beta").await;
    replica.create_token(EDITOR, "beta").await;
    Cast {
        operator: ok(replica.directory().add_person(operator).await).person.unwrap().id,
        acme_admin: replica.add_person("admin@acme.example", Role::Admin, "acme").await.id,
        beta_admin: replica.add_person("admin@beta.example", Role::Admin, "beta").await.id,
        editor: replica.add_person(EDITOR, Role::Editor, "acme").await.id,
        colleague: replica.add_person("colleague@acme.example", Role::Editor, "acme").await.id,
        acme_token: replica.create_token(EDITOR, "acme").await,
    }
}

on_each_database!(each_method_admits_only_those_it_concerns);
async fn each_method_admits_only_those_it_concerns(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let Cast { operator, acme_admin, beta_admin, editor, colleague, acme_token } = &cast(&replica).await;
    let browsers = browsers(&replica, &[operator, acme_admin, beta_admin, editor, colleague]).await;

    // Everyone else is denied, and then each of those allowed gets past the check.
    macro_rules! only {
        ($allowed:expr, $client:ident.$method:ident($message:ident { $($fields:tt)* })) => {
            let anonymous = replica.channel().$client().$method(request!($message { $($fields)* })).await;
            assert_fails(anonymous, Code::Unauthenticated, "signed out");
            for actor in [operator, acme_admin, beta_admin, editor, colleague] {
                if !$allowed.contains(&actor) {
                    let reply = browsers[actor].clone().$client().$method(request!($message { $($fields)* })).await;
                    assert_fails(reply, Code::PermissionDenied, "ask an operator");
                }
            }
            for (turn, actor) in $allowed.into_iter().enumerate() {
                let reply = browsers[actor].clone().$client().$method(request!($message { $($fields)* })).await;
                let done_already = |code| turn > 0 && matches!(code, Code::AlreadyExists | Code::NotFound);
                assert!(reply.as_ref().err().is_none_or(|status| done_already(status.code())), "{reply:?}");
            }
        };
    }
    let (operators, admins, owners) = ([operator], [acme_admin, operator], [editor, acme_admin, operator]);
    let password = || "correct horse".to_owned();

    only!(admins, directory.add_person(AddPersonRequest { email: NEWCOMER, workspace: "acme" }));
    only!(operators, directory.add_person(AddPersonRequest { email: "a@example.com" }));
    only!(
        operators,
        directory.add_person(AddPersonRequest { email: "b@example.com", workspace: "acme", operator: true })
    );
    only!(
        operators,
        directory.add_person(AddPersonRequest {
            email: "c@example.com",
            workspace: "acme",
            password: password()
        })
    );
    only!(admins, directory.list_people(ListPeopleRequest { workspace: "acme" }));
    only!(
        admins,
        directory.update_person(UpdatePersonRequest { user: NEWCOMER, workspace: "acme", role: Role::Admin })
    );
    only!(operators, directory.update_person(UpdatePersonRequest { user: NEWCOMER }));
    only!(
        operators,
        directory.update_person(UpdatePersonRequest { user: NEWCOMER, workspace: "acme", operator: true })
    );
    only!(
        operators,
        directory.update_person(UpdatePersonRequest { user: NEWCOMER, workspace: "acme", disabled: true })
    );
    only!(
        operators,
        directory.update_person(UpdatePersonRequest {
            user: NEWCOMER,
            workspace: "acme",
            password: password()
        })
    );
    only!(
        operators,
        directory.update_person(UpdatePersonRequest {
            user: NEWCOMER,
            workspace: "acme",
            email: NEWCOMER.to_owned()
        })
    );
    only!(admins, directory.remove_person(RemovePersonRequest { user: NEWCOMER, workspace: "acme" }));
    only!(
        operators,
        directory.create_sign_in_link(CreateSignInLinkRequest {
            user: EDITOR,
            lifetime: PATIENCE.try_into().ok()
        })
    );
    only!(operators, directory.remove_person(RemovePersonRequest { user: NEWCOMER }));
    only!(owners, directory.find_caller(FindCallerRequest { user: EDITOR, workspace: "acme" }));
    only!(operators, directory.add_workspace(AddWorkspaceRequest { name: "gamma" }));
    only!(
        operators,
        directory.update_workspace(UpdateWorkspaceRequest { workspace: "acme", disabled: false })
    );
    only!(
        [editor, operator],
        personal_tokens.create_personal_token(CreatePersonalTokenRequest { user: EDITOR, workspace: "acme" })
    );
    only!(
        [colleague, operator],
        personal_tokens.create_personal_token(CreatePersonalTokenRequest { user: colleague })
    );
    only!(owners, personal_tokens.revoke_personal_token(RevokePersonalTokenRequest { id: acme_token }));
}

on_each_database!(lists_hold_only_what_the_actor_may_manage);
async fn lists_hold_only_what_the_actor_may_manage(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let Cast { operator, acme_admin, editor, colleague, .. } = &cast(&replica).await;
    let browsers = browsers(&replica, &[operator, acme_admin, editor, colleague]).await;

    for (actor, workspaces, memberships, tokens) in [
        (operator, "acme beta default", "acme beta acme acme beta default", "acme beta"),
        (acme_admin, "acme", "acme acme acme", "acme"),
        (editor, "", "", "acme beta"),
        (colleague, "", "", ""),
    ] {
        let mut directory = browsers[actor].clone().directory();
        let mut personal = browsers[actor].clone().personal_tokens();
        let seen =
            ok(directory.list_workspaces(doorward_proto::tokens::v1::ListWorkspacesRequest::default()).await)
                .workspaces;
        assert_eq!(seen.into_iter().map(|row| row.id).collect::<Vec<_>>().join(" "), workspaces);

        let seen =
            ok(directory.list_people(doorward_proto::tokens::v1::ListPeopleRequest::default()).await).people;
        assert!(seen.iter().all(|person| !person.memberships.is_empty()));
        let seen = seen.into_iter().flat_map(|person| person.memberships);
        assert_eq!(seen.map(|row| row.workspace_id).collect::<Vec<_>>().join(" "), memberships);

        let seen = ok(personal
            .list_personal_tokens(doorward_proto::tokens::v1::ListPersonalTokensRequest::default())
            .await);
        let seen = seen.personal_tokens.into_iter().map(|row| row.workspace_id);
        assert_eq!(seen.collect::<Vec<_>>().join(" "), tokens);
    }
}

on_each_database!(an_admin_cannot_tell_a_missing_workspace_from_a_forbidden_one);
async fn an_admin_cannot_tell_a_missing_workspace_from_a_forbidden_one(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let Cast { acme_admin, .. } = &cast(&replica).await;
    let mut directory = replica.channel().for_browser(&replica.sign_in(acme_admin).await).directory();
    for workspace in ["beta", "missing"] {
        let request = request!(ListPeopleRequest { workspace: workspace });
        let reply = directory.list_people(request).await;
        assert_fails(reply, Code::PermissionDenied, "does not exist, or you may not");
    }
}

on_each_database!(disabling_takes_authority_away);
async fn disabling_takes_authority_away(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let Cast { operator, acme_admin, .. } = &cast(&replica).await;
    let browsers = browsers(&replica, &[operator, acme_admin]).await;
    replica.update_person(request!(UpdatePersonRequest { user: operator, disabled: true })).await;
    ok(replica
        .directory()
        .update_workspace(request!(UpdateWorkspaceRequest { workspace: "acme", disabled: true }))
        .await);
    let list = async |actor| {
        browsers[actor]
            .clone()
            .directory()
            .list_people(request!(ListPeopleRequest { workspace: "acme" }))
            .await
    };
    assert_fails(list(operator).await, Code::Unauthenticated, "signed out");
    assert_fails(list(acme_admin).await, Code::PermissionDenied, "ask an operator");
}

on_each_database!(a_cookie_lets_its_holder_look_and_only_its_own_form_token_lets_them_change);
async fn a_cookie_lets_its_holder_look_and_only_its_own_form_token_lets_them_change(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let Cast { operator, editor, .. } = &cast(&replica).await;
    let (own, other) = (replica.sign_in(operator).await, replica.sign_in(editor).await);
    for csrf_token in [String::new(), other.csrf_token] {
        let mut directory =
            replica.channel().for_browser(&UserCredentials { csrf_token, ..own.clone() }).directory();
        ok(directory.list_people(request!(ListPeopleRequest { workspace: "acme" })).await);
        let reply = directory.add_workspace(request!(AddWorkspaceRequest { name: "gamma" })).await;
        assert_fails(reply, Code::PermissionDenied, "stale form");
    }
    let named = UserCredentials { cookie: operator.clone(), ..own };
    let reply = replica
        .channel()
        .for_browser(&named)
        .directory()
        .list_people(request!(ListPeopleRequest { workspace: "" }))
        .await;
    assert_fails(reply, Code::Unauthenticated, "signed out");
}

on_each_database!(another_service_learns_the_actor_from_the_credentials_that_it_was_sent);
async fn another_service_learns_the_actor_from_the_credentials_that_it_was_sent(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let Cast { editor, .. } = &cast(&replica).await;
    let mut sent = tonic::metadata::MetadataMap::new();
    let cookie = replica.sign_in(editor).await.cookie;
    sent.insert_bin("doorward-cookie-bin", tonic::metadata::MetadataValue::from_bytes(cookie.as_bytes()));

    let actor = browser::actor(&replica.channel(), &sent, Intent::Read).await.unwrap();
    assert_eq!((&actor.id, actor.seats.len()), (editor, 2));
    let change = browser::actor(&replica.channel(), &sent, Intent::Change).await;
    assert_eq!(change.unwrap_err().code(), Code::PermissionDenied);
}
