//! The tables that this service owns.

pub mod acme_state;
pub mod applied;
pub mod assertion;
pub mod browser_session;
pub mod client;
pub mod code;
pub mod grant;
pub mod guide_progress;
pub mod linked_account;
pub mod membership;
pub mod outbox_event;
pub mod person;
pub mod personal_token;
pub mod provider_login;
pub mod provider_request;
pub mod revocation;
pub mod revocation_counter;
pub mod session;
pub mod sign_in_attempt;
pub mod sign_in_link;
pub mod signing_key;
pub mod upstream_registration;
pub mod upstream_token;
pub mod workspace;

use sea_orm::{ActiveModelTrait, ConnectionTrait, DbErr, EntityTrait, IntoActiveModel, ModelTrait};

pub async fn insert<M>(db: &impl ConnectionTrait, row: M) -> Result<(), DbErr>
where
    M: ModelTrait + IntoActiveModel<<M::Entity as EntityTrait>::ActiveModel>,
    M::Entity: EntityTrait<Model = M>,
{
    M::Entity::insert(row.into_active_model().reset_all()).exec_without_returning(db).await.map(drop)
}

/// An opaque id that shows what kind of thing it names, such as `usr_3f9c…`.
pub fn new_id(kind: &str) -> String {
    format!("{kind}_{}", hex::encode(crate::keys::random::<12>()))
}
