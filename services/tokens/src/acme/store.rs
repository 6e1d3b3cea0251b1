//! Sealed values by name, apart for each certificate authority.

use doorward_proto::tokens::v1::Certificate;
use sea_orm::{ActiveModelTrait, DbErr, EntityTrait, IntoActiveModel, sea_query::OnConflict};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;

use crate::{
    Tokens,
    entity::acme_state::{Column, Entity, Model},
};

#[derive(Serialize, Deserialize)]
pub struct Pem {
    pub chain: String,
    pub key: String,
}

impl From<Pem> for Certificate {
    fn from(Pem { chain, key }: Pem) -> Self {
        Self { chain, key }
    }
}

pub fn challenge_name(domain: &str) -> String {
    format!("challenge {domain}")
}

#[derive(Clone)]
pub struct Store {
    pub tokens: Tokens,
    pub directory: Url,
}

impl Store {
    fn key(&self, name: &str) -> String {
        format!("acme {} {name}", self.directory)
    }

    /// What was sealed with a key that is gone counts as absent, and so is made again.
    pub async fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, DbErr> {
        let row = Entity::find_by_id(self.key(name)).one(&self.tokens.db).await?;
        Ok(row.and_then(|row| {
            serde_json::from_slice(&self.tokens.keys.ring.open(&row.name, &row.sealed)?).ok()
        }))
    }

    pub async fn put(&self, name: &str, value: &(impl Serialize + Sync)) -> Result<(), DbErr> {
        let json = serde_json::to_vec(value).map_err(|cause| DbErr::Json(cause.to_string()))?;
        let name = self.key(name);
        let row = Model { sealed: self.tokens.keys.ring.seal(&name, &json), name };
        let replace = OnConflict::column(Column::Name).update_column(Column::Sealed).to_owned();
        let insert = Entity::insert(row.into_active_model().reset_all()).on_conflict(replace);
        insert.exec_without_returning(&self.tokens.db).await.map(drop)
    }

    pub async fn remove(&self, name: &str) -> Result<(), DbErr> {
        Entity::delete_by_id(self.key(name)).exec(&self.tokens.db).await.map(drop)
    }
}
