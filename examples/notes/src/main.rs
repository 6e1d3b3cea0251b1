//! Runs the notes API by itself, at the address that the sample `doorward.toml` points to.

use std::error::Error;
use std::sync::Arc;

use doorward_notes::Verifier;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let doorward = std::env::var("NOTES_ISSUER").unwrap_or_else(|_| "http://127.0.0.1:8080".to_owned());
    let (verifier, doorward) = (Arc::new(Verifier::default()), doorward.trim_end_matches('/'));
    verifier.trust(doorward, doorward, "notes");
    let embeddings = doorward_notes::Embeddings::from_env()?;
    let listener = TcpListener::bind("127.0.0.1:9000").await?;
    eprintln!("The notes API is at http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, doorward_notes::router(verifier, embeddings)).await?)
}
