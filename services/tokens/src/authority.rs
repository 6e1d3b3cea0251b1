//! Who is acting, and what they may administer.

use doorward_channel::{
    Console,
    browser::{Intent, Proof},
};
use doorward_proto::{identity::v1::Role, tokens::v1::Actor};
use sea_orm::{ColumnTrait, Condition, DatabaseConnection};
use tonic::{Code, Request, Status};

use crate::{fault::Result, sign_in::browser};

pub enum Authority {
    Console,
    Operator { id: String },
    Person { id: String, administers: Vec<String> },
}

impl Authority {
    /// `method` is the name of the call. Any that does not list, find or get must come from a form.
    pub async fn of<T>(db: &DatabaseConnection, method: &str, request: &Request<T>) -> Result<Self> {
        if request.extensions().get::<Console>().is_some() {
            return Ok(Self::Console);
        }
        let reads = ["list_", "find_", "get_"].iter().any(|verb| method.starts_with(verb));
        let intent = if reads { Intent::Read } else { Intent::Change };
        let Actor { id, operator, seats, .. } =
            browser::acting(db, &Proof::of(request.metadata()), intent).await?;
        if operator {
            return Ok(Self::Operator { id });
        }
        let administered = seats.into_iter().filter(|seat| seat.role() == Role::Admin);
        Ok(Self::Person { id, administers: administered.map(|seat| seat.workspace_id).collect() })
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

    pub fn require_some_admin(&self) -> Result<()> {
        require(!matches!(self, Self::Person { administers, .. } if administers.is_empty()))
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

fn require(allowed: bool) -> Result<()> {
    if allowed { Ok(()) } else { Err(denied().into()) }
}

fn denied() -> Status {
    Status::permission_denied("that does not exist, or you may not manage it; ask an operator")
}
