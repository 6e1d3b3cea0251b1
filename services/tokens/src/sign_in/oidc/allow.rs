//! Who may enter. Each test has three answers: yes, no, and `None` where a claim that decides it is unknown.

use super::claim_set::{ClaimReader, ClaimSet};
use crate::{
    sign_in::{ProviderError, claims, settings::OidcSettings},
    text,
};

/// The domains that Google itself owns, whose accounts have no `hd`.
const GMAIL: [&str; 2] = ["gmail.com", "googlemail.com"];

/// What one answer says about a person's address.
pub struct Email {
    pub address: Option<String>,
    /// `None` if the provider does not say.
    pub is_verified: Option<bool>,
    /// Whether the address is verified, and at one of `allow.domains`.
    in_allowed_domain: Option<bool>,
}

impl OidcSettings {
    pub(super) fn email_claim(&self) -> &str {
        self.email_claim.as_deref().unwrap_or("email")
    }

    /// For telling which account was refused. It may be unverified.
    pub fn claimed_email(&self, set: &ClaimSet) -> Option<String> {
        claims::text(set.get(self.email_claim())).map(|email| text::clip(&email))
    }

    pub(super) fn read_email(&self, claims: &mut ClaimReader<'_>) -> Email {
        let claim = claims.read(self.email_claim()).value();
        let mut address = claim.and_then(claims::text).filter(|address| !address.is_empty());
        let domain = address.as_ref().and_then(|address| address.rsplit_once('@')).map(|(_, domain)| domain);

        // Entra has `xms_edov` instead. Either speaks only of the `email` claim.
        let names = ["email_verified", "xms_edov"];
        let flags = names.map(|name| claims.read(name).value());
        let flag = flags.iter().flatten().find(|flag| !flag.is_null());
        let is_about_address = claims::text(claims.set.get("email")) == address;
        let mut is_verified = flag.filter(|_| is_about_address).map(|flag| claims::is_true(flag));

        let is_listed = |domain: &str| {
            self.allow
                .domains
                .iter()
                .any(|listed| listed.trim_start_matches('@').eq_ignore_ascii_case(domain))
        };
        let mut tests = vec![
            claim.map(|_| domain.is_some_and(is_listed)),
            is_verified.or((!flags.contains(&None)).then_some(false)),
        ];
        // Anyone can make a personal Google account with a work address, and it outlasts their job. Only `hd`
        // says that the domain's owner manages the account.
        let is_gmail = domain.is_some_and(|domain| GMAIL.contains(&&*domain.to_ascii_lowercase()));
        if self.issuer.0.host_str() == Some("accounts.google.com") && !is_gmail {
            let hosted = claims.read("hd").value().map(claims::text);
            if hosted == Some(None) {
                is_verified = Some(false);
            }
            tests.push(hosted.map(|hosted| hosted.as_deref().is_some_and(is_listed)));
        }
        // An address that comes without its usual verification may be a new one.
        if is_verified.is_none()
            && names.iter().zip(flags).any(|(name, flag)| flag.is_none() && claims.has_seen(name))
        {
            address = None;
        }
        Email { address, is_verified, in_allowed_domain: all(&tests) }
    }

    pub(super) fn check_allowed(
        &self,
        claims: &mut ClaimReader<'_>,
        email: &Email,
        groups: Option<&[String]>,
    ) -> Result<(), ProviderError> {
        let (allow, subject) = (&self.allow, &claims.set.subject);
        if let Some(name) = &claims.set.workload {
            let refusal =
                || ProviderError::Refused(format!("the workload {name:?} is not in allow.workloads"));
            return allow.workloads.contains(name).then_some(()).ok_or_else(refusal);
        }
        // The parameter only guides the provider's page, and anyone can take it out of the URL.
        let in_hosted_domain = self.authorize_params.get("hd").map_or(Some(true), |wanted| {
            let hosted = claims.read("hd").value().map(claims::text)?;
            Some(hosted.is_some_and(|hosted| wanted == "*" || wanted.eq_ignore_ascii_case(&hosted)))
        });
        if in_hosted_domain == Some(false) {
            return Err(ProviderError::Refused(format!("{subject:?} lacks the `hd` of authorize_params")));
        }
        let in_allowed_group = groups.map(|groups| allow.groups.iter().any(|group| groups.contains(group)));
        let matches_a_rule = any(&[
            Some(allow.anyone),
            all(&[Some(!allow.domains.is_empty()), email.in_allowed_domain]),
            all(&[Some(!allow.groups.is_empty()), in_allowed_group]),
        ]);
        match all(&[in_hosted_domain, matches_a_rule]) {
            Some(true) => Ok(()),
            Some(false) => Err(ProviderError::Refused(format!(
                "{subject:?} has no allowed group or verified email domain"
            ))),
            None => Err(ProviderError::Inconclusive(format!(
                "the groups or verified email that `allow` needs were not sent for {subject:?}"
            ))),
        }
    }
}

fn all(tests: &[Option<bool>]) -> Option<bool> {
    if tests.contains(&Some(false)) { Some(false) } else { (!tests.contains(&None)).then_some(true) }
}

fn any(tests: &[Option<bool>]) -> Option<bool> {
    if tests.contains(&Some(true)) { Some(true) } else { (!tests.contains(&None)).then_some(false) }
}
