//! Who is acting, and what they may administer.

use doorward_channel::{
    Console,
    browser::{Intent, UserCredentials},
};
use doorward_proto::{
    AdminScope, RpcRequest,
    tokens::v1::{Actor, SignInError},
};
use sea_orm::{ColumnTrait, Condition, DbErr};
use tonic::{Code, Request, Status};

use crate::{Tokens, change::Change, error::Result, personal, sign_in::browser};

/// The owner of the admin token if there is one, and otherwise whoever is at the browser.
pub async fn administrator(tokens: &Tokens, credentials: &UserCredentials, intent: Intent) -> Result<Actor> {
    match credentials.admin_token.as_str() {
        "" => browser::acting(tokens, credentials, intent).await,
        token => personal::admin::actor(tokens, token).await,
    }
}

pub struct Authority {
    /// The acting person's id, or `console`.
    name: String,
    scope: AdminScope,
    /// As in [`Actor`].
    pub via_token: bool,
    token_id: Option<String>,
}

impl Authority {
    /// An RPC that changes state must come from a form, with its CSRF token, or with an admin token.
    pub async fn of<T: RpcRequest>(tokens: &Tokens, request: &Request<T>) -> Result<Self> {
        if request.extensions().get::<Console>().is_some() {
            return Ok(Self {
                name: "console".to_owned(),
                scope: AdminScope::Deployment,
                via_token: false,
                token_id: None,
            });
        }
        let actor =
            administrator(tokens, &UserCredentials::of(request.metadata()), Intent::of(request)).await?;
        let (scope, token_id) = (actor.admin_scope(), Some(actor.token_id).filter(|id| !id.is_empty()));
        Ok(Self { scope, name: actor.id, via_token: actor.via_token, token_id })
    }

    /// A change that is audited under the actor's name.
    pub async fn begin<'a>(&'a self, tokens: &'a Tokens) -> std::result::Result<Change<'a>, DbErr> {
        let mut change = Change::begin(tokens, &self.name).await?;
        change.token_id = self.token_id.as_deref();
        Ok(change)
    }

    /// For what could lead to a browser session, or to another's calls, and so to a decided approval.
    pub fn refuse_token(&self, action: &str) -> Result<()> {
        if self.via_token { Err(via_token(action).into()) } else { Ok(()) }
    }

    /// As the audit trail names the actor.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_operator(&self) -> bool {
        self.scope == AdminScope::Deployment
    }

    pub fn administers(&self, workspace_id: &str) -> bool {
        self.scope.includes(workspace_id)
    }

    pub fn require_operator(&self) -> Result<()> {
        require(self.is_operator())
    }

    pub fn require_admin(&self, workspace_id: &str) -> Result<()> {
        require(self.administers(workspace_id))
    }

    pub fn require_some_admin(&self) -> Result<()> {
        require(!self.scope.is_empty())
    }

    pub fn require_owner(&self, person_id: &str) -> Result<()> {
        require(self.is_operator() || self.name() == person_id)
    }

    pub fn require_owner_or_admin(&self, person_id: &str, workspace_id: &str) -> Result<()> {
        self.require_owner(person_id).or_else(|_| self.require_admin(workspace_id))
    }

    /// Matches the rows that [`Self::require_admin`] allows.
    pub fn administered(&self, workspace_id: impl ColumnTrait) -> Condition {
        match &self.scope {
            AdminScope::Deployment => Condition::all(),
            AdminScope::Workspaces(ids) => Condition::all().add(workspace_id.is_in(ids)),
        }
    }

    /// Matches the rows that [`Self::require_owner_or_admin`] allows.
    pub fn owned_or_administered<C: ColumnTrait>(&self, person_id: C, workspace_id: C) -> Condition {
        if self.is_operator() {
            return Condition::all();
        }
        Condition::any().add(person_id.eq(&self.name)).add(self.administered(workspace_id))
    }

    /// Keeps one tenant from learning what exists in another.
    pub fn conceal(&self, status: Status) -> Status {
        if status.code() == Code::NotFound && !self.is_operator() { denied() } else { status }
    }
}

pub fn via_token(action: &str) -> Status {
    let advice = format!("an admin token cannot {action}; an operator can, on the pages or without --server");
    SignInError::ViaToken.because(advice)
}

fn require(allowed: bool) -> Result<()> {
    if allowed { Ok(()) } else { Err(denied().into()) }
}

fn denied() -> Status {
    Status::permission_denied("that does not exist, or you may not manage it; ask an operator")
}
