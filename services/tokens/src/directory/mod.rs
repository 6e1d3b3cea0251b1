//! People, workspaces, and who has which role where.

pub mod accounts;
pub mod invitations;
pub mod list;
pub mod members;
pub mod password;
pub mod people;
pub mod workspaces;
