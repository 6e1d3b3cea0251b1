//! A browser as a simple script would be one: a cookie jar, hidden fields, and no `Origin` header.

use std::collections::BTreeMap;

use reqwest::{RequestBuilder, StatusCode, Url, header::HeaderMap, redirect::Policy};

use super::{Process, Site};

pub const PASSWORD: &str = "correct horse";

#[derive(Clone)]
pub struct Browser {
    pub http: reqwest::Client,
    /// The server's public URL.
    pub base: String,
    pub cookies: BTreeMap<String, String>,
    /// Sent with every request.
    pub headers: HeaderMap,
}

#[derive(Clone, Debug)]
pub struct Page {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub html: String,
}

impl Browser {
    pub fn new(server: &Process) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
        Self {
            http: http.timeout(super::PATIENCE).build().unwrap(),
            base: server.url.trim_end_matches("/mcp").to_owned(),
            cookies: BTreeMap::new(),
            headers: HeaderMap::new(),
        }
    }

    pub fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.insert(header, value.parse().unwrap());
        self
    }

    /// Gets a URL, or a path of the server, and follows no redirect.
    pub async fn get(&mut self, target: &str) -> Page {
        let url = if target.starts_with('/') { format!("{}{target}", self.base) } else { target.to_owned() };
        self.send(self.http.get(url)).await
    }

    /// Follows redirects, up to one that leaves 127.0.0.1.
    pub async fn follow(&mut self, mut page: Page) -> Page {
        while page.status.is_redirection() && page.location().host_str() == Some("127.0.0.1") {
            page = self.get(page.location().as_str()).await;
        }
        page
    }

    pub async fn open(&mut self, target: &str) -> Page {
        let page = self.get(target).await;
        self.follow(page).await
    }

    /// Sends the page's form, with `fields` over its hidden ones.
    pub async fn submit(&mut self, page: &Page, fields: &[(&str, &str)]) -> Page {
        let hidden = page.html.split("<input type=\"hidden\"").skip(1);
        let hidden = hidden.map(|input| (attribute(input, "name"), attribute(input, "value")));
        let form: BTreeMap<_, _> = hidden.chain(fields.iter().copied()).collect();
        self.send(self.http.post(page.url.join(attribute(&page.html, "action")).unwrap()).form(&form)).await
    }

    /// Sends the form of `page` that goes to `action`.
    pub async fn submit_to(&mut self, page: &Page, action: &str, fields: &[(&str, &str)]) -> Page {
        let mut forms = page.html.split("<form").skip(1);
        let form = forms
            .find(|form| attribute(form, "action").split('?').next() == Some(action))
            .expect("such a form");
        self.submit(&Page { html: form.to_owned(), ..page.clone() }, fields).await
    }

    /// The answer to the sign-in form.
    pub async fn sign_in(&mut self, email: &str, password: &str) -> Page {
        let form = self.get("/sign-in").await;
        self.submit(&form, &[("email", email), ("password", password)]).await
    }

    pub async fn is_signed_in(&mut self) -> bool {
        self.get("/").await.html.contains("Choose your assistant")
    }

    async fn send(&mut self, request: RequestBuilder) -> Page {
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = request.headers(self.headers.clone()).header("cookie", cookies.join("; "));
        let response = request.send().await.unwrap();
        for line in response.headers().get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(pair.0.to_owned(), pair.1.to_owned());
        }
        let (url, status, headers) = (response.url().clone(), response.status(), response.headers().clone());
        Page { url, status, headers, html: response.text().await.unwrap() }
    }
}

/// The value of the first attribute of that name.
pub fn attribute<'a>(html: &'a str, name: &str) -> &'a str {
    let (_, rest) = html.split_once(&format!(" {name}=\"")).unwrap_or_else(|| panic!("no {name} in {html}"));
    rest.split('"').next().unwrap()
}

impl Page {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {self:?}")).to_str().unwrap()
    }

    pub fn location(&self) -> Url {
        self.url.join(self.header("location")).unwrap()
    }

    /// A parameter of the URL to which this redirects.
    pub fn parameter(&self, name: &str) -> Option<String> {
        self.location().query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    #[track_caller]
    pub fn assert(&self, status: u16, text: &str) {
        assert!(self.status == status && self.html.contains(text), "expected {status} {text:?}: {self:?}");
    }
}

impl Site {
    /// Adds a built-in account with [`PASSWORD`].
    pub async fn account(&self, email: &str, flags: &[&str]) {
        self.write("password", PASSWORD);
        let mut command = self.command(&[&["user", "add", email, "--password-stdin"], flags].concat());
        let output =
            command.stdin(std::fs::File::open(self.path("password")).unwrap()).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
