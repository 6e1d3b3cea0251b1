//! `SessionService`: the sessions that the 2025 revisions of MCP open.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::tokens::v1::{session_service_server::SessionService, *};
use sea_orm::{
    ColumnTrait, Condition, DbErr, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, sea_query::IntoCondition,
};
use tonic::{Request, Response, Status};

use crate::{
    Tokens,
    change::Change,
    entity::{self, session},
    error, keys, revocations, text,
};

const MAX_CAPABILITIES_BYTES: usize = 16 << 10;
const MAX_PER_CREDENTIAL: u64 = 1_000;
/// Well below the most, so that making room, which is a [`Change`], is rare.
const KEPT_PER_CREDENTIAL: u64 = 900;

impl From<session::Model> for Session {
    fn from(row: session::Model) -> Self {
        Self {
            id: row.id,
            credential_id: row.credential_id,
            protocol_version: row.protocol_version,
            client_capabilities: row.client_capabilities.into(),
        }
    }
}

async fn open(tokens: &Tokens, request: OpenSessionRequest) -> error::Result<OpenSessionResponse> {
    let caller = request.caller.filter(|caller| !caller.credential_id.is_empty());
    let caller =
        caller.ok_or_else(|| Status::invalid_argument("a session needs a caller with a credential"))?;
    if request.client_capabilities.len() > MAX_CAPABILITIES_BYTES {
        return Err(Status::invalid_argument("the client's capabilities are larger than 16 KiB").into());
    }
    make_room(tokens, &caller.credential_id).await?;
    let now = tokens.clock.now();
    let session = session::Model {
        id: BASE64_URL_SAFE_NO_PAD.encode(keys::random::<24>()),
        credential_id: caller.credential_id,
        subject: caller.subject,
        workspace_id: caller.workspace_id,
        protocol_version: text::clip(&request.protocol_version),
        client_capabilities: request.client_capabilities.into(),
        client_name: text::clip(&request.client_name),
        created_at: now,
        last_used_at: now,
    };
    let revision = revocations::current(&tokens.db).await?;
    entity::insert(&tokens.db, session.clone()).await?;
    Ok(OpenSessionResponse { session: Some(session.into()), revision })
}

/// Ends those that have gone unused for longest. Many clients never end theirs, so refusing would lock them out.
async fn make_room(tokens: &Tokens, credential_id: &str) -> Result<(), DbErr> {
    let theirs = session::Entity::find().filter(session::Column::CredentialId.eq(credential_id));
    let ids = theirs.select_only().column(session::Column::Id);
    if ids.clone().count(&tokens.db).await? < MAX_PER_CREDENTIAL {
        return Ok(());
    }
    let stalest =
        ids.order_by_desc(session::Column::LastUsedAt).offset(KEPT_PER_CREDENTIAL).limit(MAX_PER_CREDENTIAL);
    end_all(tokens, credential_id, session::Column::Id.in_subquery(stalest.into_query())).await.map(drop)
}

/// Through the revocation log, so that edges forget the sessions too. Returns how many there were.
pub async fn end_all(tokens: &Tokens, actor: &str, which: impl IntoCondition) -> Result<u64, DbErr> {
    let mut change = Change::begin(tokens, actor).await?;
    let ended = session::Entity::delete_many().filter(which).exec_with_returning(&change.db).await?;
    ended.iter().for_each(|session| change.invalidate(&session.id));
    change.commit().await?;
    Ok(ended.len() as u64)
}

async fn get(tokens: &Tokens, request: GetSessionRequest) -> error::Result<GetSessionResponse> {
    let revision = revocations::current(&tokens.db).await?;
    let session = session::Entity::find().filter(owned(&request.id, &request.credential_id));
    Ok(GetSessionResponse { session: session.one(&tokens.db).await?.map(Session::from), revision })
}

async fn end(tokens: &Tokens, request: EndSessionRequest) -> error::Result<EndSessionResponse> {
    let ended = end_all(tokens, &request.credential_id, owned(&request.id, &request.credential_id)).await?;
    Ok(EndSessionResponse { ended: ended > 0 })
}

fn owned(id: &str, credential_id: &str) -> Condition {
    Condition::all()
        .add(session::Column::Id.eq(text::searchable(id)))
        .add(session::Column::CredentialId.eq(text::searchable(credential_id)))
}

#[tonic::async_trait]
impl SessionService for Tokens {
    async fn open_session(
        &self,
        request: Request<OpenSessionRequest>,
    ) -> Result<Response<OpenSessionResponse>, Status> {
        Ok(Response::new(open(self, request.into_inner()).await?))
    }

    async fn get_session(
        &self,
        request: Request<GetSessionRequest>,
    ) -> Result<Response<GetSessionResponse>, Status> {
        Ok(Response::new(get(self, request.into_inner()).await?))
    }

    async fn end_session(
        &self,
        request: Request<EndSessionRequest>,
    ) -> Result<Response<EndSessionResponse>, Status> {
        Ok(Response::new(end(self, request.into_inner()).await?))
    }
}
