//! Doorward calling a source for itself, to learn what the source offers.

use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::{Caller, CallerKind, Role},
    scope,
};

use super::{Auth, Supply};
use crate::SourceSettings;

impl SourceSettings {
    /// Whether its list of definitions is asked for with a credential that only the tokens service can give.
    /// A server that guards its calls usually guards that list too, where an OpenAPI document is often public.
    pub(crate) fn is_described_with_a_token(&self) -> bool {
        let needs_no_person =
            |auth: &Auth| auth.signs_identities() || matches!(auth, Auth::ClientCredentials(_));
        self.openapi.is_none()
            && self.document_headers.is_empty()
            && self.auth.as_ref().is_some_and(needs_no_person)
    }
}

impl Supply {
    /// Gives `source` Doorward's own credential as its `document_headers`, if one can be had just now.
    pub async fn introduce(&self, tokens: &Channel, source: &mut SourceSettings) {
        let doorward = Caller {
            subject: "doorward".to_owned(),
            kind: CallerKind::Machine.into(),
            role: Role::Viewer.into(),
            scopes: vec![scope::READ.to_owned()],
            ..Caller::default()
        };
        let Ok(credential) = self.for_caller(tokens, &doorward, "").await else { return };
        let headers = credential.headers.iter();
        let headers =
            headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        source.document_headers.extend(headers);
    }
}
