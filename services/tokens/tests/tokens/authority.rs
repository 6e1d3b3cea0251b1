use doorward_proto::{
    identity::v1::Role,
    tokens::v1::{
        directory_service_client::DirectoryServiceClient,
        personal_token_service_client::PersonalTokenServiceClient,
    },
};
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

#[tokio::test]
async fn each_method_admits_only_those_it_concerns() {
    for replica in Replica::each().await {
        let Cast { operator, acme_admin, beta_admin, editor, colleague, acme_token } = &cast(&replica).await;
        let mut directory = DirectoryServiceClient::new(replica.channel());
        let mut personal = PersonalTokenServiceClient::new(replica.channel());
        let unknown = &"usr_unknown".to_owned();

        // Everyone else is denied, and then each of those allowed gets past the check.
        macro_rules! only {
            ($allowed:expr, $client:ident.$method:ident($message:ident { $($fields:tt)* })) => {
                let anonymous = $client.$method(request!($message { $($fields)* })).await;
                assert_fails(anonymous, Code::Unauthenticated, "actor");
                for actor in [operator, acme_admin, beta_admin, editor, colleague, unknown] {
                    if !$allowed.contains(&actor) {
                        let reply = $client.$method(request!($message { actor: actor, $($fields)* })).await;
                        assert_fails(reply, Code::PermissionDenied, "ask an operator");
                    }
                }
                for (turn, actor) in $allowed.into_iter().enumerate() {
                    let reply = $client.$method(request!($message { actor: actor, $($fields)* })).await;
                    let done_already = |code| turn > 0 && matches!(code, Code::AlreadyExists | Code::NotFound);
                    assert!(reply.as_ref().err().is_none_or(|status| done_already(status.code())), "{reply:?}");
                }
            };
        }
        let (operators, admins, owners) =
            ([operator], [acme_admin, operator], [editor, acme_admin, operator]);
        let password = || "correct horse".to_owned();

        only!(admins, directory.add_person(AddPersonRequest { email: NEWCOMER, workspace: "acme" }));
        only!(operators, directory.add_person(AddPersonRequest { email: "a@example.com" }));
        only!(
            operators,
            directory.add_person(AddPersonRequest {
                email: "b@example.com",
                workspace: "acme",
                operator: true
            })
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
            directory.update_person(UpdatePersonRequest {
                user: NEWCOMER,
                workspace: "acme",
                role: Role::Admin
            })
        );
        only!(operators, directory.update_person(UpdatePersonRequest { user: NEWCOMER }));
        only!(
            operators,
            directory.update_person(UpdatePersonRequest {
                user: NEWCOMER,
                workspace: "acme",
                operator: true
            })
        );
        only!(
            operators,
            directory.update_person(UpdatePersonRequest {
                user: NEWCOMER,
                workspace: "acme",
                disabled: true
            })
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
        only!(operators, directory.remove_person(RemovePersonRequest { user: NEWCOMER }));
        only!(owners, directory.find_caller(FindCallerRequest { user: EDITOR, workspace: "acme" }));
        only!(operators, directory.add_workspace(AddWorkspaceRequest { name: "gamma" }));
        only!(
            operators,
            directory.update_workspace(UpdateWorkspaceRequest { workspace: "acme", disabled: false })
        );
        only!(
            [editor, operator],
            personal.create_personal_token(CreatePersonalTokenRequest { user: EDITOR, workspace: "acme" })
        );
        only!(
            [colleague, operator],
            personal.create_personal_token(CreatePersonalTokenRequest { user: colleague })
        );
        only!(owners, personal.revoke_personal_token(RevokePersonalTokenRequest { id: acme_token }));
    }
}

#[tokio::test]
async fn lists_hold_only_what_the_actor_may_manage() {
    for replica in Replica::each().await {
        let Cast { operator, acme_admin, editor, colleague, .. } = &cast(&replica).await;
        let mut directory = DirectoryServiceClient::new(replica.channel());
        let mut personal = PersonalTokenServiceClient::new(replica.channel());

        for (actor, workspaces, memberships, tokens) in [
            (operator, "acme beta default", "acme beta acme acme beta default", "acme beta"),
            (acme_admin, "acme", "acme acme acme", "acme"),
            (editor, "", "", "acme beta"),
            (colleague, "", "", ""),
        ] {
            let seen = ok(directory.list_workspaces(request!(ListWorkspacesRequest { actor: actor })).await)
                .workspaces;
            assert_eq!(seen.into_iter().map(|row| row.id).collect::<Vec<_>>().join(" "), workspaces);

            let seen = ok(directory.list_people(request!(ListPeopleRequest { actor: actor })).await).people;
            assert!(seen.iter().all(|person| !person.memberships.is_empty()));
            let seen = seen.into_iter().flat_map(|person| person.memberships);
            assert_eq!(seen.map(|row| row.workspace_id).collect::<Vec<_>>().join(" "), memberships);

            let seen =
                ok(personal.list_personal_tokens(request!(ListPersonalTokensRequest { actor: actor })).await);
            let seen = seen.personal_tokens.into_iter().map(|row| row.workspace_id);
            assert_eq!(seen.collect::<Vec<_>>().join(" "), tokens);
        }
    }
}

#[tokio::test]
async fn an_admin_cannot_tell_a_missing_workspace_from_a_forbidden_one() {
    for replica in Replica::each().await {
        let Cast { acme_admin, .. } = &cast(&replica).await;
        for workspace in ["beta", "missing"] {
            let request = request!(ListPeopleRequest { actor: acme_admin, workspace: workspace });
            let reply = DirectoryServiceClient::new(replica.channel()).list_people(request).await;
            assert_fails(reply, Code::PermissionDenied, "does not exist, or you may not");
        }
    }
}

#[tokio::test]
async fn disabling_takes_authority_away() {
    for replica in Replica::each().await {
        let Cast { operator, acme_admin, .. } = &cast(&replica).await;
        replica.update_person(request!(UpdatePersonRequest { user: operator, disabled: true })).await;
        ok(replica
            .directory()
            .update_workspace(request!(UpdateWorkspaceRequest { workspace: "acme", disabled: true }))
            .await);
        for actor in [operator, acme_admin] {
            let request = request!(ListPeopleRequest { actor: actor, workspace: "acme" });
            let reply = DirectoryServiceClient::new(replica.channel()).list_people(request).await;
            assert_fails(reply, Code::PermissionDenied, "ask an operator");
        }
    }
}
