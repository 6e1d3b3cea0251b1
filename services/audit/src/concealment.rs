//! Keeps the trail from telling a caller what the catalogue hides from them.

use doorward_proto::audit::v1::{Outcome, Record};
use doorward_protocol::call_detail::{CallDetail, Reason};

use crate::visibility::Reader;

/// A hidden tool looks unknown to whoever does not administer the record's workspace. A rule's text may name other
/// workspaces, so it is for operators alone.
pub fn apply(reader: &Reader, records: &mut [Record]) {
    if matches!(reader, Reader::Operator) {
        return;
    }
    for record in records.iter_mut().filter(|record| record.outcome() == Outcome::Denied) {
        let detail = CallDetail::parse(&record.detail);
        let is_hidden = matches!(detail.reason, Some(Reason::Role | Reason::Endpoint | Reason::CallerRule));
        if is_hidden && reader.require_admin(&record.workspace_id).is_err() {
            let reason = Some(Reason::UnknownTool);
            record.detail = CallDetail { reason, via: detail.via, ..Default::default() }.encode();
        } else if detail.rule.is_some() {
            record.detail = CallDetail { rule: None, ..detail }.encode();
        }
    }
}
