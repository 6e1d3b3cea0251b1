//! The operations of `openapi.yaml`.

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path as Id, Query};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::map_request_with_state;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use tokio::sync::RwLock;

use crate::access::{self, Access};
use crate::error::Error;
use crate::path::Path;
use crate::replies::{DocumentPage, FolderPage, Overview, Versioned};
use crate::search::{Matches, Search};
use crate::workspace::{Kind, Workspace};
use crate::{Embeddings, OPENAPI, Verifier};

type Shared = Extension<Arc<RwLock<Workspace>>>;
// Rejections reach the handlers, so that they are answered in the same form as every other error.
type Body<T> = Result<Json<T>, JsonRejection>;
type Params<T> = Result<Query<T>, QueryRejection>;
type Reply<T> = Result<Json<T>, Error>;
type Created = Result<(StatusCode, Json<Versioned>), Error>;

/// All but `GET /openapi.yaml` needs an identity token that `verifier` accepts.
pub fn router(verifier: Arc<Verifier>, embeddings: Option<Embeddings>) -> Router {
    let embeddings = embeddings.map(Arc::new);
    Router::new()
        .route("/overview", get(workspace_overview))
        .route("/search", get(move |state, params| search(state, params, embeddings)))
        .route("/documents", post(create_document))
        .route("/documents/{id}", get(read_document).put(save_document))
        .route("/documents/{id}/move", post(|state, id, body| relocate(Kind::Document, state, id, body)))
        .route("/folders", post(create_folder))
        .route("/folders/{id}", get(read_folder).put(save_folder))
        .route("/folders/{id}/move", post(|state, id, body| relocate(Kind::Folder, state, id, body)))
        .fallback(async || Error::UnknownOperation)
        .layer(map_request_with_state(Access::new(verifier), access::admit))
        .route("/openapi.yaml", get(([(CONTENT_TYPE, "application/yaml")], OPENAPI)))
}

async fn workspace_overview(Extension(workspace): Shared) -> Json<Overview> {
    Json(Overview::of(&*workspace.read().await))
}

async fn search(
    Extension(workspace): Shared,
    search: Params<Search>,
    embeddings: Option<Arc<Embeddings>>,
) -> Reply<Matches> {
    Ok(Json(search?.run(&workspace, embeddings.as_deref()).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    #[serde(default)]
    offset: usize,
}

async fn read_document(
    Extension(workspace): Shared,
    Id(id): Id<String>,
    page: Params<Page>,
) -> Reply<DocumentPage> {
    Ok(Json(DocumentPage::of(workspace.read().await.get(Kind::Document, &id)?, page?.offset)?))
}

async fn read_folder(
    Extension(workspace): Shared,
    Id(id): Id<String>,
    page: Params<Page>,
) -> Reply<FolderPage> {
    let workspace = workspace.read().await;
    Ok(Json(FolderPage::of(&workspace, workspace.get(Kind::Folder, &id)?, page?.offset)?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewDocument {
    path: String,
    content: String,
}

async fn create_document(workspace: Shared, body: Body<NewDocument>) -> Created {
    let Json(NewDocument { path, content }) = body?;
    create(Kind::Document, workspace, &path, content).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewFolder {
    path: String,
    #[serde(default)]
    description: String,
}

async fn create_folder(workspace: Shared, body: Body<NewFolder>) -> Created {
    let Json(NewFolder { path, description }) = body?;
    create(Kind::Folder, workspace, &path, description).await
}

async fn create(kind: Kind, Extension(workspace): Shared, path: &str, text: String) -> Created {
    let created = workspace.write().await.create(kind, Path::parse(path)?, text)?.into();
    Ok((StatusCode::CREATED, Json(created)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DocumentEdit {
    version: u64,
    content: String,
    in_place_of: Option<String>,
}

impl DocumentEdit {
    fn apply(self, text: &str) -> Result<String, Error> {
        let Some(passage) = self.in_place_of else { return Ok(self.content) };
        match (text.find(&passage), text.rfind(&passage)) {
            (None, _) => {
                Err(Error::invalid("`in_place_of` is not in the document. Copy the passage exactly."))
            }
            (first, last) if first == last => Ok(text.replacen(&passage, &self.content, 1)),
            _ => Err(Error::invalid("`in_place_of` occurs more than once. Quote a longer passage.")),
        }
    }
}

async fn save_document(
    Extension(workspace): Shared,
    Id(id): Id<String>,
    body: Body<DocumentEdit>,
) -> Reply<Versioned> {
    let Json(edit) = body?;
    Ok(Json(workspace.write().await.save(Kind::Document, &id, edit.version, |text| edit.apply(text))?.into()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FolderEdit {
    version: u64,
    description: String,
}

async fn save_folder(
    Extension(workspace): Shared,
    Id(id): Id<String>,
    body: Body<FolderEdit>,
) -> Reply<Versioned> {
    let Json(FolderEdit { version, description }) = body?;
    Ok(Json(workspace.write().await.save(Kind::Folder, &id, version, |_| Ok(description))?.into()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Move {
    path: String,
}

async fn relocate(
    kind: Kind,
    Extension(workspace): Shared,
    Id(id): Id<String>,
    body: Body<Move>,
) -> Reply<Versioned> {
    let to = Path::parse(&body?.path)?;
    Ok(Json(workspace.write().await.relocate(kind, &id, &to)?.into()))
}
