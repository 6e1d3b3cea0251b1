//! Turns a provider's claims into a person, with their groups, workspaces and roles.
//!
//! Where a claim is unknown, what the person had from it stands until `max_age` is over, and no longer.

use std::collections::BTreeMap;

use doorward_proto::identity::v1::Role;
use sea_orm::ConnectionTrait;

use super::claim_set::{Claim, ClaimReader, ClaimSet};
use crate::{
    directory::{members, workspaces},
    entity::{
        membership,
        person::{self, ClaimSource, Profile},
    },
    error,
    sign_in::{
        ProviderError, claims,
        provisioning::{self, Assignment, ExternalIdentity, Memberships},
        settings::OidcSettings,
    },
    text,
};

type Assignments = BTreeMap<String, Assignment>;

/// What the directory holds on the subject of some claims.
pub struct Record {
    subject: String,
    pub person: Option<person::Model>,
    memberships: Vec<membership::Model>,
    /// The person exists, and has not lapsed.
    has_access: bool,
}

impl Record {
    pub async fn load(db: &impl ConnectionTrait, now: i64, set: &ClaimSet) -> error::Result<Self> {
        let mut subject = set.subject.clone();
        let mut person = provisioning::find(db, &set.issuer, &subject).await?;
        // Another tenant of the same issuer may use the same subject for someone else.
        if let Some(tenant) = claims::text(set.get("tenant"))
            && person.as_ref().and_then(|person| person.profile().tenant).is_some_and(|known| known != tenant)
        {
            subject = format!("{}/{subject}", text::clip(&tenant));
            person = provisioning::find(db, &set.issuer, &subject).await?;
        }
        let memberships = match &person {
            Some(person) => members::memberships(db, person).await?,
            None => Vec::new(),
        };
        let has_access = person.as_ref().is_some_and(|person| !person.has_lapsed(now));
        Ok(Self { subject, person, memberships, has_access })
    }

    /// Adds what the person holds to `assigned`, and says whether that was more.
    fn carry_over(&self, assigned: &mut Assignments) -> Result<bool, ProviderError> {
        if !self.has_access {
            // Ending a membership revokes its tokens for good, and keeping it would renew it unchecked.
            return match self.memberships.iter().find(|held| !assigned.contains_key(&held.workspace_id)) {
                Some(held) => Err(ProviderError::Inconclusive(format!(
                    "the claim that gave {:?} the workspace {} was not sent",
                    self.subject, held.workspace_id
                ))),
                None => Ok(false),
            };
        }
        let mut was_more = false;
        for held in &self.memberships {
            was_more |= assign(assigned, &held.workspace_id, held.role());
        }
        Ok(was_more)
    }
}

/// Gives at least `role` in the workspace, and says whether that changed anything.
fn assign(assigned: &mut Assignments, workspace_id: &str, role: Role) -> bool {
    let is_more = assigned.get(workspace_id).is_none_or(|assignment| assignment.role < role);
    if is_more {
        assigned.insert(workspace_id.to_owned(), Assignment { name: None, role });
    }
    is_more
}

impl OidcSettings {
    pub fn identity(&self, set: &ClaimSet, record: &Record) -> Result<ExternalIdentity, ProviderError> {
        let old = record.person.as_ref().map(person::Model::profile).unwrap_or_default();
        let mut claims = ClaimReader { set, sources: old.sources };
        let email = self.read_email(&mut claims);
        let (address, email_unverified) = match (&email.address, &record.person) {
            _ if set.workload.is_some() => (set.workload.clone().unwrap_or_default(), true),
            (Some(address), _) => {
                (provisioning::read_email(address)?, email.is_verified.map_or(old.email_unverified, |it| !it))
            }
            (None, Some(person)) => (person.email.clone(), old.email_unverified),
            (None, None) if set.has(ClaimSource::IdJag) => (record.subject.clone(), true),
            (None, None) => {
                return Err(ProviderError::Failed(format!(
                    "the provider sent no `{}` claim",
                    self.email_claim()
                )));
            }
        };

        let groups_claim = match claims.read(self.groups_claim.as_deref().unwrap_or("groups")) {
            // Entra's marker says `groups`, even where they are sent as `roles`.
            claim if claim.value().is_none_or(|it| it.is_null()) && set.has_overage("groups") => {
                Claim::Overage
            }
            claim => claim,
        };
        let groups = groups_claim.value().map(claims::list);
        let mut is_stale = match self.check_allowed(&mut claims, &email, groups.as_deref()) {
            Err(ProviderError::Inconclusive(_)) if record.has_access => true,
            outcome => outcome.map(|()| false)?,
        };

        let (mut memberships, is_complete) = self.memberships(&mut claims, groups.as_deref());
        if let (Memberships::Exactly(assigned), false) = (&mut memberships, is_complete) {
            is_stale |= record.carry_over(assigned)?;
        }
        let was_operator = record.has_access && record.person.as_ref().is_some_and(|person| person.operator);
        let operator = self.operator_group.as_ref().filter(|_| set.workload.is_none()).map(|group| {
            is_stale |= groups.is_none() && was_operator;
            groups.as_ref().map_or(was_operator, |groups| groups.contains(group))
        });

        let mut mapped = BTreeMap::new();
        for (name, from) in &self.claims {
            let value = claims.read(from).value();
            let earlier = old.claims.get(name).filter(|_| value.is_none() && record.has_access);
            is_stale |= earlier.is_some();
            mapped.extend(value.and_then(claims::text).or(earlier.cloned()).map(|text| (name.clone(), text)));
        }
        let (groups, groups_unknown) = match groups_claim {
            Claim::Known(groups) => (claims::list(groups), false),
            Claim::NotReturned if record.has_access => {
                is_stale |= !old.groups.is_empty();
                (old.groups, old.groups_unknown)
            }
            _ => (Vec::new(), true),
        };

        let profile = Profile {
            groups,
            groups_unknown,
            email_unverified,
            claims: mapped,
            is_workload: set.workload.is_some(),
            tenant: claims::text(set.get("tenant")).or(old.tenant),
            sources: claims.sources,
        };
        let (issuer, subject) = (set.issuer.clone(), record.subject.clone());
        Ok(ExternalIdentity {
            issuer,
            subject,
            email: address,
            profile,
            operator,
            memberships,
            is_current: !is_stale,
        })
    }

    /// What the known claims give, and whether every claim that could give more is known.
    fn memberships(&self, claims: &mut ClaimReader<'_>, groups: Option<&[String]>) -> (Memberships, bool) {
        let mut is_complete = groups.is_some() || self.memberships.is_empty();
        let mut read = |name: &String| {
            let value = claims.read(name).value();
            is_complete &= value.is_some();
            value.unwrap_or(&serde_json::Value::Null)
        };
        let claimed = self.role_claim.as_ref().map(|name| claims::role(read(name)));
        let fallback = if claimed.is_some() { Role::Viewer } else { Role::Editor };
        let role = claimed.flatten().or(self.default_role.map(|name| name.0)).unwrap_or(fallback);
        let mut assigned = match &self.workspaces_claim {
            Some(name) => {
                claims::list(read(name)).into_iter().map(|id| (id, Assignment { name: None, role })).collect()
            }
            None if self.memberships.is_empty() && claimed.is_none() => {
                return (Memberships::Local(role), true);
            }
            None if claimed.is_some() || self.default_role.is_some() => claims::default_assignment(role),
            None => Assignments::new(),
        };
        for rule in self.memberships.iter().filter(|rule| groups.unwrap_or_default().contains(&rule.group)) {
            assign(&mut assigned, rule.workspace.as_deref().unwrap_or(workspaces::DEFAULT), rule.role.0);
        }
        (Memberships::Exactly(assigned), is_complete)
    }
}
