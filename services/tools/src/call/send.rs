//! Stage 7: sends the request, once.

use doorward_channel::Channel;
use doorward_protocol::call_detail::CallDetail;
use tokio_util::task::TaskTracker;

use super::{
    arguments::Checked, credential::Credentialed, intent::Recorded, place::Placed, reserve::Reserved,
};
use crate::{
    approvals::Reservation,
    audit::Recorder,
    source::Source,
    upstream::{Call, Delivery, Reply, UpstreamError},
};

pub struct Sent<'a> {
    pub call: Call<'a>,
    pub source: &'a Source,
    /// Absent if the client left, and the request was abandoned.
    pub reply: Option<Result<Reply, UpstreamError>>,
    /// The approval that the request has used.
    pub approval: Option<Box<Reservation<'a>>>,
    _stage: (),
}

/// A write runs to its end even if its client leaves, unless its source can be told to stop.
pub async fn send<'a>(
    recorded: Recorded<'a>,
    tokens: &Channel,
    recorder: &Recorder,
    tasks: &TaskTracker,
    detail: &mut CallDetail,
) -> Sent<'a> {
    let Recorded { reserved: Reserved { placed, reservations, .. }, receipt, .. } = recorded;
    let Placed { credentialed: Credentialed { checked, credential, .. }, permit, .. } = placed;
    let Checked { call, source, request, .. } = checked;
    let may_abandon = call.tool.is_read_only() || source.upstream.supports_cancellation();
    let reply = tokio::select! {
        biased;
        reply = source.send(request, credential, call, tokens, receipt) => Some(reply),
        () = call.input.client_left(), if may_abandon => None,
    };
    drop(permit);

    let has_left = reply.as_ref().is_none_or(|reply| Delivery::of(reply) != Delivery::NotSent);
    let approval = reservations.settle(has_left, recorder, tasks, detail).await;
    Sent { call, source, reply, approval, _stage: () }
}
