//! The claims of one answer from a provider, and what it means when one is absent.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    entity::person::ClaimSource,
    sign_in::{ProviderError, claims, provisioning},
};

/// Verified claims about one subject.
pub struct ClaimSet {
    pub issuer: String,
    pub subject: String,
    /// The name under which `allow.workloads` admits it, if the subject is not a person.
    pub workload: Option<String>,
    /// Where two have the same claim, the earlier counts.
    pub documents: Vec<(ClaimSource, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Claim<'a> {
    /// `Null` if the provider has none for this subject.
    Known(&'a Value),
    /// A marker stands in its place, as when Entra has over 200 groups to list.
    Overage,
    /// Whatever carries it was not returned this time.
    NotReturned,
    /// A client's token had it before, and has it no longer. It grants nothing. Nor does it prove that there is
    /// none, since a client can ask for fewer claims.
    Omitted,
}

impl<'a> Claim<'a> {
    /// `None` if it is unknown.
    pub fn value(self) -> Option<&'a Value> {
        match self {
            Self::Known(value) => Some(value),
            Self::Omitted => Some(&Value::Null),
            Self::Overage | Self::NotReturned => None,
        }
    }
}

impl ClaimSet {
    /// From a token whose signature and issuer have been checked.
    pub fn new(source: ClaimSource, claims: Value) -> Result<Self, ProviderError> {
        Ok(Self {
            issuer: claims::text(&claims["iss"]).unwrap_or_default(),
            subject: provisioning::read_subject(&claims["sub"])?,
            workload: None,
            documents: vec![(source, claims)],
        })
    }

    /// `Null` if it is absent, for whatever reason.
    pub fn get(&self, name: &str) -> &Value {
        let mut values = self.documents.iter().map(|(_, claims)| claims::find(claims, name));
        values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    pub fn has(&self, source: ClaimSource) -> bool {
        self.documents.iter().any(|(present, _)| *present == source)
    }

    /// OpenID Connect Core, section 5.6.2, and Entra's `hasgroups`.
    pub fn has_overage(&self, name: &str) -> bool {
        self.get("_claim_names").get(name).is_some()
            || (name == "groups" && claims::is_true(self.get("hasgroups")))
    }
}

/// Reads claims in the light of where they were found before, and keeps that record up to date.
pub struct ClaimReader<'a> {
    pub set: &'a ClaimSet,
    /// A claim that a sign-in did not have has an empty set.
    pub sources: BTreeMap<String, BTreeSet<ClaimSource>>,
}

impl<'a> ClaimReader<'a> {
    pub fn read(&mut self, name: &str) -> Claim<'a> {
        let set = self.set;
        let value = set.get(name);
        if !value.is_null() {
            let sources = self.sources.entry(name.to_owned()).or_default();
            sources.retain(|source| !set.has(*source));
            let carrying = set.documents.iter().filter(|(_, claims)| !claims::find(claims, name).is_null());
            sources.extend(carrying.map(|(source, _)| *source));
            return Claim::Known(value);
        }
        if set.has_overage(name) {
            // The ID token would have carried it.
            self.sources.entry(name.to_owned()).or_default().insert(ClaimSource::IdToken);
            return Claim::Overage;
        }
        let is_from_sign_in =
            |source: &ClaimSource| matches!(source, ClaimSource::IdToken | ClaimSource::UserInfo);
        let is_none = match self.sources.get(name) {
            _ if set.workload.is_some() => true,
            None => set.has(ClaimSource::IdToken),
            Some(sources) if sources.is_empty() => true,
            Some(sources) if sources.iter().any(is_from_sign_in) => {
                sources.iter().any(|source| is_from_sign_in(source) && set.has(*source))
            }
            Some(sources) if sources.iter().any(|source| set.has(*source)) => return Claim::Omitted,
            Some(_) => false,
        };
        if !is_none {
            return Claim::NotReturned;
        }
        self.sources.entry(name.to_owned()).or_default();
        Claim::Known(value)
    }

    /// Whether an earlier answer had the claim.
    pub fn has_seen(&self, name: &str) -> bool {
        self.sources.get(name).is_some_and(|sources| !sources.is_empty())
    }
}
