//! Invites people, and changes their roles, workspaces and accounts.

use std::time::Duration;

use axum::response::Response;
use doorward_proto::tokens::v1::*;
use http::StatusCode;
use tonic::Code;

use super::{action, context::AdminContext, people};
use crate::pages::{error::PageError, form::FormData, notice::Notice, path};

const INVITATION_LIFETIME: Duration = Duration::from_hours(7 * 24);
const RESET_LIFETIME: Duration = Duration::from_hours(24);

pub async fn change(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    match apply(&admin, &form).await {
        Ok(response) => Ok(response),
        Err(error) => people::show(admin.with_mistake(error, form)?).await,
    }
}

async fn apply(admin: &AdminContext, form: &FormData) -> Result<Response, PageError> {
    let mut directory = admin.page.tokens(Some(form)).directory();
    let (name, user, workspace) = (form.field("action"), form.field("id"), form.field("workspace"));
    match name.as_str() {
        "invite" | "reinvite" => invite(admin, form).await,
        "reset-password" => {
            admin.page.claim(form).await?;
            let request =
                CreateSignInLinkRequest { user: user.clone(), lifetime: RESET_LIFETIME.try_into().ok() };
            let code = directory.create_sign_in_link(request).await?.into_inner().code;
            Ok(show_link(
                admin,
                "admin-reset-link",
                &admin.view().labelled(form, &user).unwrap_or(user),
                &code,
            ))
        }
        "set-role" | "add-member" if !workspace.is_empty() => {
            let request =
                UpdatePersonRequest { user, workspace, role: action::role(form), ..Default::default() };
            let reply = directory.update_person(request).await;
            let person = reply
                .map_err(|status| PageError::explained(status, &[beyond_inviter(admin)]))?
                .into_inner()
                .person;
            Ok(admin.back(&Notice::new(&format!("admin-done-{name}"), &person.unwrap_or_default().email)))
        }
        "disable" | "enable" => {
            let request =
                UpdatePersonRequest { user, disabled: Some(name == "disable"), ..Default::default() };
            admin.finish(form, &name, directory.update_person(request).await)
        }
        // With no workspace, the call would delete the account.
        "remove-member" if !workspace.is_empty() => {
            admin.finish(form, &name, directory.remove_person(RemovePersonRequest { user, workspace }).await)
        }
        _ => Err(PageError::new(StatusCode::BAD_REQUEST, "problem-bad-form")),
    }
}

async fn invite(admin: &AdminContext, form: &FormData) -> Result<Response, PageError> {
    // A second link would void the one that has just been copied.
    admin.page.claim(form).await?;
    let request = InvitePersonRequest {
        email: form.field("email"),
        role: action::role(form),
        workspace: form.field("workspace"),
        operator: false,
        lifetime: INVITATION_LIFETIME.try_into().ok(),
    };
    let mistakes = [
        (Code::InvalidArgument, "admin-bad-email"),
        (Code::AlreadyExists, "admin-already-member"),
        (Code::Unimplemented, "admin-must-sign-in"),
        beyond_inviter(admin),
    ];
    let reply = admin.page.tokens(Some(form)).directory().invite_person(request).await;
    let InvitePersonResponse { person, code } =
        reply.map_err(|it| PageError::explained(it, &mistakes))?.into_inner();
    let email = person.unwrap_or_default().email;
    if code.is_empty() {
        return Ok(admin.back(&Notice::new("admin-done-invite", &email)));
    }
    Ok(show_link(admin, "admin-invitation-link", &email, &code))
}

/// For an account that would reach further than whoever invited it.
fn beyond_inviter(admin: &AdminContext) -> (Code, &'static str) {
    (
        Code::FailedPrecondition,
        if admin.actor.operator { "admin-needs-reset" } else { "admin-needs-operator" },
    )
}

fn show_link(admin: &AdminContext, line: &str, email: &str, code: &str) -> Response {
    let link = format!("{}?code={code}", admin.view().base.url(path::LINK));
    action::show_once(admin, line, email, &[("admin-link", &link)])
}
