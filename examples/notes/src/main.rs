//! Runs the notes API by itself, at the address that the sample `doorward.toml` points to.

use std::error::Error;

use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let api_key =
        std::env::var("NOTES_API_KEY").map_err(|_| "set NOTES_API_KEY to a secret of your choice")?;
    let listener = TcpListener::bind("127.0.0.1:9000").await?;
    eprintln!("The notes API is at http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, doorward_notes::router(&api_key)).await?)
}
