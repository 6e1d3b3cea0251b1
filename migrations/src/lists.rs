//! Indexes that keep a page of a list, and a change to one person, quick however many people there are.

use sea_orm_migration::prelude::*;

/// The condition `created_at >= 0` always holds. It keeps an index from every statement that does not repeat it.
const INDEXES: &str = "
    CREATE INDEX personal_tokens_by_age ON personal_tokens (created_at, id);
    CREATE INDEX personal_tokens_by_workspace_and_age ON personal_tokens (workspace_id, created_at, id)
      WHERE created_at >= 0;
    CREATE INDEX oauth_grants_by_use ON oauth_grants ((coalesce(last_used_at, created_at)), id);
    CREATE INDEX oauth_grants_by_workspace_and_use
      ON oauth_grants (workspace_id, (coalesce(last_used_at, created_at)), id) WHERE created_at >= 0;
    CREATE INDEX oauth_grants_by_person_id_and_client_id ON oauth_grants (person_id, client_id);
    DROP INDEX oauth_grants_by_person_id;
    CREATE INDEX oauth_clients_by_age ON oauth_clients (created_at, id);
    CREATE INDEX oauth_clients_by_workspace_id ON oauth_clients (workspace_id) WHERE workspace_id IS NOT NULL;
    CREATE INDEX oauth_codes_by_person_id_and_client_id ON oauth_codes (person_id, client_id);
    CREATE INDEX people_by_folded_email_and_issuer ON people (folded_email, issuer);
    CREATE INDEX sessions_by_subject ON sessions (subject);
    CREATE INDEX workspaces_by_folded_id ON workspaces ((lower(id)))";

pub struct Migration;

impl MigrationName for Migration {
    fn name(&self) -> &str {
        "m0161_lists"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, schema: &SchemaManager) -> Result<(), DbErr> {
        schema.get_connection().execute_unprepared(INDEXES).await.map(drop)
    }
}
