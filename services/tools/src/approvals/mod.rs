//! Holds back a call until a person has approved exactly that call.

mod entity;
pub mod preview;
mod request;
mod reservation;
mod store;

pub use self::{
    entity::{Column, Model},
    request::ApprovalRequest,
    reservation::{ApprovalError, Reservation},
    store::Store,
};
