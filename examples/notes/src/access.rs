//! The API's own permissions: each workspace has its own notes, and a viewer changes nothing.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use tokio::sync::{Mutex, RwLock};

use crate::error::Error;
use crate::identity::Verifier;
use crate::seed;
use crate::workspace::Workspace;

pub struct Access {
    verifier: Arc<Verifier>,
    /// By id. Each is seeded when its first member calls.
    workspaces: Mutex<HashMap<String, Arc<RwLock<Workspace>>>>,
}

impl Access {
    pub fn new(verifier: Arc<Verifier>) -> Arc<Self> {
        Arc::new(Self { verifier, workspaces: Mutex::default() })
    }
}

/// Gives the request its caller's workspace, so that no handler can reach another.
pub async fn admit(State(access): State<Arc<Access>>, mut request: Request) -> Result<Request, Error> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = header.and_then(|value| value.strip_prefix("Bearer ")).ok_or(Error::Unauthorized)?;
    let identity = access.verifier.verify(token).await?;
    if !request.method().is_safe() && !identity.may_write() {
        return Err(Error::ReadOnly);
    }
    let mut workspaces = access.workspaces.lock().await;
    let seeded = || Arc::new(RwLock::new(seed::workspace()));
    request.extensions_mut().insert(workspaces.entry(identity.workspace).or_insert_with(seeded).clone());
    Ok(request)
}
