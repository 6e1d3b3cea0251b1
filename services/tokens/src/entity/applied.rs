//! Something that `apply` added, and so may prune. A membership has both a person and a workspace.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "applied")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub person_id: Option<String>,
    pub workspace_id: Option<String>,
    pub client_id: Option<String>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl Model {
    fn new(id: String, person: Option<&str>, workspace: Option<&str>, client: Option<&str>) -> Self {
        let [person_id, workspace_id, client_id] = [person, workspace, client].map(|id| id.map(String::from));
        Self { id, person_id, workspace_id, client_id }
    }

    pub fn workspace(id: &str) -> Self {
        Self::new(format!("workspace {id}"), None, Some(id), None)
    }

    pub fn person(id: &str) -> Self {
        Self::new(format!("person {id}"), Some(id), None, None)
    }

    pub fn membership(person_id: &str, workspace_id: &str) -> Self {
        Self::new(format!("membership {person_id} {workspace_id}"), Some(person_id), Some(workspace_id), None)
    }

    pub fn client(id: &str) -> Self {
        Self::new(format!("client {id}"), None, None, Some(id))
    }
}
