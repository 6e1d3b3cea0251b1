use argon2::{Argon2, PasswordVerifier, password_hash::phc::PasswordHash};
use doorward_proto::{
    identity::v1::Role,
    scope,
    tokens::v1::{
        CreateSignInLinkRequest, DescribeLinkRequest, Membership, sign_in_service_client::SignInServiceClient,
    },
};
use doorward_support::testing::TestDatabase;
use futures_util::future::join_all;
use tonic::Code;

use crate::{harness::*, request};

fn membership(workspace_id: &str, role: Role) -> Membership {
    Membership { workspace_id: workspace_id.to_owned(), role: role.into() }
}

on_each_database!(a_new_person_is_an_editor_of_the_default_workspace);
async fn a_new_person_is_an_editor_of_the_default_workspace(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let person = replica.add_person(" Editor@Example.com\r\n", Role::Unspecified, "").await;
    assert_eq!(person.email, "Editor@Example.com");
    assert_eq!(person.memberships, [membership("default", Role::Editor)]);
    assert!(!person.operator && !person.disabled && !person.has_password);
    assert_eq!(replica.people().await, std::slice::from_ref(&person));

    for user in ["EDITOR@example.COM", &person.id] {
        let found = replica.directory().find_caller(request!(FindCallerRequest { user: user })).await;
        let caller = ok(found).caller.unwrap();
        assert_eq!((&caller.subject, caller.role()), (&person.id, Role::Editor));
        assert!(caller.has_scope(scope::WRITE));
    }
}

on_each_database!(racing_replicas_add_one_email_once_whatever_its_case);
async fn racing_replicas_add_one_email_once_whatever_its_case(database: TestDatabase) {
    let first = Replica::on(database).await;
    let second = first.another(KEY).await;
    let racers = [(&first, "équipe@example.com"), (&second, "ÉQUIPE@example.com")].repeat(8);
    let add = async |(replica, email): (&Replica, &str)| {
        replica.directory().add_person(request!(AddPersonRequest { email: email })).await
    };
    let (won, lost): (Vec<_>, _) =
        join_all(racers.into_iter().map(add)).await.into_iter().partition(Result::is_ok);
    assert_eq!((won.len(), first.people().await.len()), (1, 1));
    for reply in lost {
        assert_fails(reply, Code::AlreadyExists, "doorward user set");
    }
}

on_each_database!(bad_people_are_refused_with_the_cause);
async fn bad_people_are_refused_with_the_cause(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let long = format!("{}@example.com", "a".repeat(250));
    let emails = ["", "editor", "@example.com", "a@", "a b@example.com", "a@b@c", "a\0@example.com", &long];
    for email in emails {
        let reply = replica.directory().add_person(request!(AddPersonRequest { email: email })).await;
        assert_fails(reply, Code::InvalidArgument, "email address");
    }
    for (request, code, words) in [
        (request!(AddPersonRequest { email: EDITOR, role: 9 }), Code::InvalidArgument, "viewer, editor"),
        (
            request!(AddPersonRequest { email: EDITOR, password: String::new() }),
            Code::InvalidArgument,
            "from 8",
        ),
        (
            request!(AddPersonRequest { email: EDITOR, workspace: "acme" }),
            Code::NotFound,
            "`doorward workspace add acme`",
        ),
        (request!(AddPersonRequest { email: EDITOR, workspace: "a\0" }), Code::NotFound, "no workspace"),
    ] {
        assert_fails(replica.directory().add_person(request).await, code, words);
    }
    assert_eq!(replica.people().await, []);
}

on_each_database!(only_a_hash_of_a_password_is_kept_and_other_changes_leave_it);
async fn only_a_hash_of_a_password_is_kept_and_other_changes_leave_it(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let request = request!(AddPersonRequest { email: EDITOR, password: "correct horse".to_owned() });
    ok(replica.directory().add_person(request).await);
    assert!(
        replica
            .update_person(request!(UpdatePersonRequest { user: EDITOR, operator: true }))
            .await
            .has_password
    );

    let stored: String = replica.select("SELECT password_hash FROM people").await;
    assert!(stored.starts_with("$argon2id$"));
    Argon2::default().verify_password(b"correct horse", &PasswordHash::new(&stored).unwrap()).unwrap();
    assert!(!format!("{:?}", replica.events().await).contains("horse"));
}

on_each_database!(a_workspace_is_known_by_id_or_name_and_neither_can_be_taken_twice);
async fn a_workspace_is_known_by_id_or_name_and_neither_can_be_taken_twice(database: TestDatabase) {
    let replica = Replica::on(database).await;
    assert_eq!(replica.add_workspace("T-42").await.id, "T-42");
    assert_eq!(replica.add_workspace("Acme, Inc.").await.id, "acme-inc");
    assert!(replica.add_workspace("Ação").await.id.starts_with("wsp_"));
    for (name, id) in [("t-42", "other"), ("Other", "t-42"), ("ACME-INC", "other"), ("AÇÃO", "")] {
        let reply =
            replica.directory().add_workspace(request!(AddWorkspaceRequest { name: name, id: id })).await;
        assert_fails(reply, Code::AlreadyExists, "choose another");
    }
    for (name, id) in [(" ", ""), ("two\nlines", ""), ("Other", "../x"), ("Other", "a b")] {
        let reply =
            replica.directory().add_workspace(request!(AddWorkspaceRequest { name: name, id: id })).await;
        assert_fails(reply, Code::InvalidArgument, "workspace");
    }

    replica.add_person(EDITOR, Role::Viewer, "ACME, INC.").await;
    let caller = replica.caller(&replica.create_token(EDITOR, "acme-inc").await).await;
    assert_eq!((&*caller.workspace_id, &*caller.workspace_name), ("acme-inc", "Acme, Inc."));
}

on_each_database!(an_unnamed_workspace_is_the_only_one_or_the_default_and_never_a_guess);
async fn an_unnamed_workspace_is_the_only_one_or_the_default_and_never_a_guess(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_workspace("acme").await;
    replica.add_workspace("beta").await;
    replica.add_person(EDITOR, Role::Editor, "acme").await;
    let demote = request!(UpdatePersonRequest { user: EDITOR, role: Role::Viewer });
    assert_eq!(replica.update_person(demote.clone()).await.memberships, [membership("acme", Role::Viewer)]);

    replica.add_person(EDITOR, Role::Admin, "beta").await;
    assert_fails(replica.directory().update_person(demote).await, Code::InvalidArgument, "acme, beta");

    replica.update_person(request!(UpdatePersonRequest { user: EDITOR, workspace: "default" })).await;
    assert_eq!(replica.caller(&replica.create_token(EDITOR, "").await).await.workspace_id, "default");

    let person =
        replica.update_person(request!(UpdatePersonRequest { user: EDITOR, workspace: "beta" })).await;
    let expected = [("acme", Role::Viewer), ("beta", Role::Admin), ("default", Role::Editor)];
    assert_eq!(person.memberships, expected.map(|(id, role)| membership(id, role)));
}

on_each_database!(a_person_keeps_their_id_and_tokens_when_their_email_changes);
async fn a_person_keeps_their_id_and_tokens_when_their_email_changes(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let before = replica.caller(&token).await;
    replica.add_person("viewer@example.com", Role::Viewer, "").await;

    let taken = request!(UpdatePersonRequest { user: EDITOR, email: "Viewer@example.com".to_owned() });
    assert_fails(replica.directory().update_person(taken).await, Code::AlreadyExists, "someone else");

    replica
        .update_person(request!(UpdatePersonRequest { user: EDITOR, email: "new@example.com".to_owned() }))
        .await;
    let after = replica.caller(&token).await;
    assert_eq!((after.subject, &*after.email), (before.subject, "new@example.com"));
}

on_each_database!(an_email_that_two_issuers_share_names_neither_person);
async fn an_email_that_two_issuers_share_names_neither_person(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_person(EDITOR, Role::Editor, "").await;
    let values =
        format!("'usr_2', 'https://idp.example.com', '7', '{EDITOR}', '{EDITOR}', NULL, false, false, 0");
    let columns = "id, issuer, subject, email, folded_email, password_hash, operator, disabled, created_at";
    replica.execute(&format!("INSERT INTO people ({columns}) VALUES ({values})")).await;

    let reply = replica.directory().remove_person(request!(RemovePersonRequest { user: EDITOR })).await;
    assert_fails(reply, Code::FailedPrecondition, "use an id");
    let password = request!(UpdatePersonRequest { user: "usr_2", password: "correct horse".to_owned() });
    assert_fails(
        replica.directory().update_person(password).await,
        Code::FailedPrecondition,
        "idp.example.com",
    );
}

on_each_database!(a_link_dies_with_the_address_that_it_was_sent_to);
async fn a_link_dies_with_the_address_that_it_was_sent_to(database: TestDatabase) {
    let replica = Replica::on(database).await;
    replica.add_person("typo@example.com", Role::Editor, "").await;
    let link =
        CreateSignInLinkRequest { user: "typo@example.com".to_owned(), lifetime: PATIENCE.try_into().ok() };
    let link = DescribeLinkRequest { code: ok(replica.directory().create_sign_in_link(link).await).code };
    let mut pages = SignInServiceClient::new(replica.channel());
    ok(pages.describe_link(link.clone()).await);
    replica
        .update_person(request!(UpdatePersonRequest { user: "typo@example.com", email: EDITOR.to_owned() }))
        .await;
    assert_fails(pages.describe_link(link).await, Code::InvalidArgument, "dead link");
}
