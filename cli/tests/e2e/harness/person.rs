//! Somebody who calls tools, and opens in a browser the links that they answer with.

use serde_json::Value;

use super::{Browser, Client, PASSWORD, Process, Site, text};

pub struct Person {
    pub client: Client,
    pub browser: Browser,
}

pub async fn person(site: &Site, server: &Process, email: &str) -> Person {
    site.account(email, &[]).await;
    let mut browser = Browser::new(server);
    browser.sign_in(email, PASSWORD).await;
    Person { client: Client::new(&server.url, &site.token(email, "mcp:write").await), browser }
}

/// The link that a result asks the person to open.
pub fn link_in(result: &Value) -> String {
    assert_eq!(result["isError"], true, "{result}");
    let all = result["content"].as_array().unwrap().iter().filter_map(|block| block["text"].as_str());
    let link = all.flat_map(str::split_whitespace).find(|word| word.starts_with("http"));
    link.unwrap_or_else(|| panic!("no link in {}", text(result))).to_owned()
}
