//! The audit rows that this service writes.

mod call_record;
mod recorder;

pub use self::{
    call_record::{CallRecord, Receipt, new_record},
    recorder::{RecordError, Recorder},
};
