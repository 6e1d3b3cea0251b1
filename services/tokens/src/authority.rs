//! Who is acting, and what they may administer.

use doorward_proto::{
    Console,
    identity::v1::Role,
    tokens::v1::{GetAuthorityRequest, GetAuthorityResponse},
};
use sea_orm::{ColumnTrait, Condition, DatabaseConnection, EntityTrait, QueryFilter};
use tonic::{Code, Extensions, Status};

use crate::{
    Tokens,
    entity::{membership, person, workspace},
    fault::Result,
    text,
};

pub enum Authority {
    Console,
    Operator { id: String },
    Person { id: String, administers: Vec<String> },
}

impl Authority {
    pub async fn of(db: &DatabaseConnection, extensions: &Extensions, actor: &str) -> Result<Self> {
        if extensions.get::<Console>().is_some() {
            return Ok(Self::Console);
        }
        if actor.is_empty() {
            return Err(Status::unauthenticated("set `actor` to the id of the person who is acting").into());
        }
        let person = person::Entity::find_by_id(text::searchable(actor)).one(db).await?;
        let person::Model { id, operator, .. } =
            person.filter(|person| !person.disabled).ok_or_else(denied)?;
        if operator {
            return Ok(Self::Operator { id });
        }
        let memberships = membership::Entity::find()
            .inner_join(workspace::Entity)
            .filter(membership::Column::PersonId.eq(&id))
            .filter(membership::Column::Role.eq(Role::Admin.to_string()))
            .filter(workspace::Column::Disabled.eq(false))
            .all(db)
            .await?;
        Ok(Self::Person { id, administers: memberships.into_iter().map(|row| row.workspace_id).collect() })
    }

    /// As the audit trail names the actor.
    pub fn name(&self) -> &str {
        match self {
            Self::Console => "console",
            Self::Operator { id } | Self::Person { id, .. } => id,
        }
    }

    fn is_operator(&self) -> bool {
        !matches!(self, Self::Person { .. })
    }

    pub fn administers(&self, workspace_id: &str) -> bool {
        match self {
            Self::Console | Self::Operator { .. } => true,
            Self::Person { administers, .. } => administers.iter().any(|id| id == workspace_id),
        }
    }

    pub fn require_operator(&self) -> Result<()> {
        require(self.is_operator())
    }

    pub fn require_admin(&self, workspace_id: &str) -> Result<()> {
        require(self.administers(workspace_id))
    }

    pub fn require_owner(&self, person_id: &str) -> Result<()> {
        require(self.is_operator() || self.name() == person_id)
    }

    pub fn require_owner_or_admin(&self, person_id: &str, workspace_id: &str) -> Result<()> {
        self.require_owner(person_id).or_else(|_| self.require_admin(workspace_id))
    }

    /// Matches the rows that [`Self::require_admin`] allows.
    pub fn administered(&self, workspace_id: impl ColumnTrait) -> Condition {
        match self {
            Self::Console | Self::Operator { .. } => Condition::all(),
            Self::Person { administers, .. } => Condition::all().add(workspace_id.is_in(administers)),
        }
    }

    /// Matches the rows that [`Self::require_owner_or_admin`] allows.
    pub fn owned_or_administered<C: ColumnTrait>(&self, person_id: C, workspace_id: C) -> Condition {
        match self {
            Self::Console | Self::Operator { .. } => Condition::all(),
            Self::Person { id, .. } => {
                Condition::any().add(person_id.eq(id)).add(self.administered(workspace_id))
            }
        }
    }

    /// Keeps one tenant from learning what exists in another.
    pub fn conceal(&self, status: Status) -> Status {
        if status.code() == Code::NotFound && !self.is_operator() { denied() } else { status }
    }
}

pub async fn describe(
    _: &Tokens,
    authority: &Authority,
    _: GetAuthorityRequest,
) -> Result<GetAuthorityResponse> {
    let workspace_ids = match authority {
        Authority::Console | Authority::Operator { .. } => Vec::new(),
        Authority::Person { administers, .. } => administers.clone(),
    };
    Ok(GetAuthorityResponse { operator: authority.is_operator(), workspace_ids })
}

fn require(allowed: bool) -> Result<()> {
    if allowed { Ok(()) } else { Err(denied().into()) }
}

fn denied() -> Status {
    Status::permission_denied("that does not exist, or you may not manage it; ask an operator")
}
