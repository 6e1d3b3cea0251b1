//! Invitations. A link sets a password, so a workspace's admin must never hold one that opens more than they
//! administer.

use doorward_proto::{AdminScope, identity::v1::Role, tokens::v1::*};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, sea_query::Expr};
use tonic::Status;

use super::{accounts, members, people, workspaces};
use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    entity::{person, personal_token, sign_in_link},
    error::Result,
    sign_in::{browser, links},
    text,
};

pub async fn invite(
    tokens: &Tokens,
    authority: &Authority,
    request: InvitePersonRequest,
) -> Result<InvitePersonResponse> {
    let (email, role) = (text::email(&request.email)?, people::role(request.role)?);
    let lifetime = links::lifetime(request.lifetime.and_then(|lifetime| lifetime.try_into().ok()))?;
    if request.operator {
        authority.require_operator()?;
    }

    let mut change = authority.begin(tokens).await?;
    let known = accounts::lookup(&change.db, email).await?;
    let workspace = match &known {
        Some(person) if authority.is_operator() => {
            members::implied_workspace(&change.db, person, &request.workspace).await?
        }
        _ => request.workspace,
    };
    let workspace = workspaces::find_or_default(&change, &workspace).await?;
    authority.require_admin(&workspace.id)?;
    let uses_passwords = tokens.sign_in.uses_passwords();
    let old = match known {
        Some(person) => person,
        None if uses_passwords => {
            let person =
                person::Model { operator: request.operator, ..accounts::built_in(email, change.now) };
            people::create(&change, person, &workspace.id).await?
        }
        None => {
            return Err(
                Status::unimplemented(format!("passwords are off, so {email} must sign in first")).into()
            );
        }
    };

    let needs_link = uses_passwords && old.issuer == accounts::BUILT_IN && old.password_hash.is_none();
    let is_member = members::membership(&change.db, &old, &workspace).await?.is_some();
    if !needs_link && (is_member || request.operator) {
        let advice = format!("{email} already exists; see `doorward user set` and `doorward user reset`");
        return Err(Status::already_exists(advice).into());
    }
    accounts::require_identified(&old, email)?;
    let person = person::Model { operator: old.operator || request.operator, ..old.clone() };
    accounts::update(&mut change, &old, &person).await?;
    members::put(&mut change, &person, &workspace, role).await?;

    if needs_link && decides_for_others(tokens, &change, &person).await? {
        authority.refuse_token("invite an operator, an admin or an approver")?;
    }
    let admin = inviter(authority);
    let may_have_link =
        needs_link && !person.disabled && may_hold_link(&change.db, admin.as_deref(), &person).await?;
    let code = match may_have_link {
        true => links::issue(&change, &person, lifetime, authority).await?,
        false if is_member => return Err(needs_operator(&person).into()),
        false => String::new(),
    };
    Ok(InvitePersonResponse { person: Some(people::commit(change, authority, person).await?), code })
}

/// The id that limits the actor's links. Only an operator's are not limited, unless they come by a token.
pub fn inviter(authority: &Authority) -> Option<String> {
    (!authority.is_operator() || authority.via_token).then(|| authority.name().to_owned())
}

/// An account that is invited with a token could not do such a job, so the token is told at once.
async fn decides_for_others(tokens: &Tokens, change: &Change<'_>, person: &person::Model) -> Result<bool> {
    let (least, memberships) =
        (tokens.approver.unwrap_or(Role::Admin), members::memberships(&change.db, person).await?);
    Ok(person.operator || memberships.iter().any(|membership| membership.role() >= least))
}

/// Whether the workspace admin with this id may set the person's password. `None` stands for an operator, who may.
pub async fn may_hold_link(
    db: &impl ConnectionTrait,
    admin: Option<&str>,
    person: &person::Model,
) -> Result<bool> {
    let Some(admin) = admin else { return Ok(true) };
    // An account with no password can still be in use, through tokens that an operator made.
    let token = personal_token::Entity::find().filter(personal_token::Column::PersonId.eq(&person.id));
    if person.operator || person.password_hash.is_some() || token.one(db).await?.is_some() {
        return Ok(false);
    }
    let (scope, memberships) = (admin_scope(db, admin).await?, members::memberships(db, person).await?);
    Ok(!memberships.is_empty()
        && memberships.iter().all(|membership| scope.includes(&membership.workspace_id)))
}

/// Nobody proves that an email is theirs, so whoever invited it may have kept the account for themselves. It is
/// therefore given nothing that they do not administer: this workspace, or with `None` the whole deployment.
pub async fn require_within_inviters_scope(
    db: &impl ConnectionTrait,
    person: &person::Model,
    workspace_id: Option<&str>,
) -> Result<()> {
    let Some(inviter) = &person.invited_by else { return Ok(()) };
    let scope = admin_scope(db, inviter).await?;
    if workspace_id.map_or(scope == AdminScope::Deployment, |id| scope.includes(id)) {
        return Ok(());
    }
    let email = &person.email;
    let advice = format!(
        "an admin invited {email} and may know the password; before the account is given more, its owner must \
         use a link from an operator's `doorward user reset {email}`"
    );
    Err(Status::failed_precondition(advice).into())
}

/// For an account that is being reset. Its inviter may have been the one who invited others in its name, so those
/// people and links count as the inviter's from now on.
pub async fn pass_to_inviter(db: &impl ConnectionTrait, reset: &person::Model) -> Result<()> {
    let mut people = person::Entity::update_many()
        .filter(person::Column::InvitedBy.eq(&reset.id))
        .col_expr(person::Column::InvitedBy, Expr::value(reset.invited_by.clone()));
    let mut pending = sign_in_link::Entity::update_many()
        .filter(sign_in_link::Column::InvitedBy.eq(&reset.id))
        .col_expr(sign_in_link::Column::InvitedBy, Expr::value(reset.invited_by.clone()));
    if reset.invited_by_token {
        people = people.col_expr(person::Column::InvitedByToken, Expr::value(true));
        pending = pending.col_expr(sign_in_link::Column::InvitedByToken, Expr::value(true));
    }
    people.exec(db).await?;
    pending.exec(db).await?;
    Ok(())
}

async fn admin_scope(db: &impl ConnectionTrait, person_id: &str) -> Result<AdminScope> {
    Ok(match person::Entity::find_by_id(person_id).one(db).await?.filter(|person| !person.disabled) {
        Some(person) => browser::describe(db, person).await?.admin_scope(),
        None => AdminScope::Workspaces(Vec::new()),
    })
}

fn needs_operator(person: &person::Model) -> Status {
    Status::failed_precondition(format!("only an operator can do that for {}", person.email))
}
