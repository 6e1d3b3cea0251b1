//! The calls that get a prompt, complete an argument, or read or watch a resource.

use doorward_proto::tools::v1::Action;

use super::{
    Call,
    arguments::{self, Checked},
    authorize::{self, Permitted},
    credential,
    error::CallError,
    features::{self, Plan},
    linked_resource,
    shape::Shaped,
};
use crate::{
    answer,
    upstream::{Reader, Wanted, mcp::LinkedResource},
};

impl<'a> Call<'a> {
    pub(super) async fn feature(&mut self) -> Result<Shaped, CallError> {
        let (surface, input) = (self.surface, self.input);
        let (feature, given) = match features::find(surface, input) {
            Ok(found) => found,
            Err(unknown) if input.action == Action::ReadResource => {
                return self.linked_resource(unknown).await;
            }
            Err(error) => return Err(error),
        };
        self.record.set_tool(feature.tool.name());
        let authorized = authorize::feature(surface, input, feature, &mut self.record.detail)?;
        match features::plan(authorized, feature, given, &mut self.record.detail)? {
            Plan::Answer(result) => Ok(Shaped::local(answer::members(&result))),
            Plan::Send(checked) => {
                let redacted = self.exchange(*checked, Wanted::default()).await?;
                Ok(self.shape(redacted, None).await)
            }
            Plan::Watch(checked) => self.watch(*checked).await,
            Plan::Call(resource, arguments) => {
                let tool = resource.tool.as_deref().unwrap_or_default();
                let authorized = self.authorize(tool, Permitted::Reads)?;
                let redacted = if authorized.call.tool.script().is_some() {
                    self.run_script_tool(authorized, arguments.as_bytes(), None).await?.0
                } else {
                    let checked =
                        arguments::check(authorized, arguments.as_bytes(), &mut self.record.detail)?;
                    let reader = Some(Reader { caller: &authorized.facts, cursors: &surface.cursors });
                    self.exchange(
                        checked,
                        Wanted { arguments: arguments.as_bytes(), reader, ..Wanted::default() },
                    )
                    .await?
                };
                Ok(self.shape(redacted.into_resource(resource, &input.name), None).await)
            }
        }
    }

    /// Fails with `unknown` unless a result has given the caller this URI.
    async fn linked_resource(&mut self, unknown: CallError) -> Result<Shaped, CallError> {
        let (surface, input) = (self.surface, self.input);
        let linked =
            LinkedResource::find(&self.pipeline.relay, &input.caller, &input.name).await.ok_or(unknown)?;
        self.record.set_tool(&linked.tool);
        let checked = linked_resource::admit(surface, input, linked, &mut self.record.detail)?;
        let redacted = self.exchange(checked, Wanted::default()).await?;
        Ok(self.shape(redacted, None).await)
    }

    /// Lasts until the client leaves. No data passes, so it takes no place at the source and spends nothing.
    async fn watch(&mut self, checked: Checked<'a>) -> Result<Shaped, CallError> {
        let credentialed =
            credential::obtain(checked, &self.pipeline.tokens, &mut self.record.detail).await?;
        let Checked { call, source, request, .. } = credentialed.checked;
        tokio::select! {
            error = source.upstream.watch(request, &credentialed.credential, call) => {
                return Err(CallError::failed(error.reason(), format!("The source sends no updates: {error}.")));
            }
            () = self.input.client_left() => {}
        }
        Ok(Shaped::local(answer::members(&serde_json::json!({}))))
    }
}
