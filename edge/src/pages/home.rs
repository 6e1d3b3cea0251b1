//! The landing page: which assistants are connected, and what one could do.

use askama::Template;
use axum::{
    extract::Query,
    response::{Redirect, Response},
};
use doorward_proto::tokens::v1::{disconnect_request::Target, *};
use doorward_proto::tools::v1::{
    Abilities, ListAbilitiesRequest, ListAbilitiesResponse, ability_service_client::AbilityServiceClient,
};
use http::StatusCode;
use serde::Deserialize;

use super::{
    connect,
    context::PageContext,
    error::PageError,
    form::FormData,
    guides::{Guide, Icon},
    notice::Notice,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

/// The rest of a list of tools is folded away.
const UNFOLDED: usize = 5;

#[derive(Template)]
#[template(path = "home.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    url: String,
    connections: &'a [Connection],
    /// Each with the number of steps that are done.
    guides: Vec<(&'a Guide, u32)>,
    seat: Option<&'a Seat>,
    /// Absent while the tools service is down, which must not keep anyone from disconnecting.
    abilities: Option<ListAbilitiesResponse>,
}

impl Page<'_> {
    fn guide_to(&self, connection: &Connection) -> Option<&Guide> {
        self.view.branding.guides.iter().find(|guide| guide.made(connection))
    }

    /// Each list that has any tools, with its heading.
    fn lists(&self) -> Vec<(String, &Abilities)> {
        let Some(ListAbilitiesResponse { reads, writes, .. }) = &self.abilities else { return Vec::new() };
        let lists = [(self.view.t("home-reads"), reads), (self.view.t("home-writes"), writes)];
        let lists = lists.into_iter().filter_map(|(heading, list)| Some((heading, list.as_ref()?)));
        lists.filter(|(_, list)| list.total > 0).collect()
    }

    fn limits(&self, abilities: &ListAbilitiesResponse) -> Vec<String> {
        let writes = abilities.writes.as_ref().is_some_and(|writes| writes.total > 0);
        let limits = [
            (true, self.view.t("home-limit-role")),
            (writes, self.view.t("home-limit-read-only")),
            (!writes, self.view.t("home-limit-writes")),
            (abilities.asks, self.view.t("home-limit-approval")),
            (abilities.redacts, self.view.t("home-limit-redacted")),
            (true, self.view.t("home-limit-unseen")),
        ];
        limits.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect()
    }

    fn unlisted(&self, list: &Abilities) -> usize {
        (list.total as usize).saturating_sub(list.first.len())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    workspace: String,
}

pub async fn show(context: PageContext, Query(query): Query<Parameters>) -> Result<Response, PageError> {
    let view = &context.view;
    let Some(actor) = &view.browser.actor else {
        return sign_in::require(&context, &ReturnPath::new(path::HOME)).await;
    };
    let seat = actor.seats.iter().find(|seat| seat.workspace_id == query.workspace).or(actor.seats.first());
    let (connections, progress) =
        (connections(&context, &actor.id).await?, connect::progress(&context).await?);
    let page = Page {
        view,
        actor,
        url: context.server(context.pages.site.default_resource()).url,
        connections: &connections,
        guides: Vec::from_iter(view.branding.guides.iter().map(|guide| {
            (guide, connect::steps_done(guide, &progress, connections.iter().any(|it| guide.made(it))))
        })),
        seat,
        abilities: abilities(&context, seat).await,
    };
    Ok(render(StatusCode::OK, &page))
}

pub async fn connections(context: &PageContext, person: &str) -> Result<Vec<Connection>, PageError> {
    let theirs = ListConnectionsRequest { user: person.to_owned(), ..Default::default() };
    Ok(context.tokens(None).connections().list_connections(theirs).await?.into_inner().connections)
}

async fn abilities(context: &PageContext, seat: Option<&Seat>) -> Option<ListAbilitiesResponse> {
    let request = ListAbilitiesRequest { workspace_id: seat?.workspace_id.clone() };
    let reply = AbilityServiceClient::new(context.tools(None)).list_abilities(request).await;
    reply.map(tonic::Response::into_inner).map_err(PageError::from).ok()
}

pub async fn disconnect(context: PageContext, form: FormData) -> Result<Redirect, PageError> {
    let (view, id) = (&context.view, form.field("connection"));
    let request = DisconnectRequest { target: Some(Target::Id(id.clone())) };
    let reply = context.tokens(Some(&form)).connections().disconnect(request).await;
    let notice = Notice::of_action(view, &form, &id, "done-disconnect", reply)
        .map_err(|it| it.retry_at(path::HOME))?;
    Ok(notice.redirect(view, &view.href(path::HOME)))
}
