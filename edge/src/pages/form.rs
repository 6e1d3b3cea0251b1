//! What a browser sends with a form.

use std::collections::BTreeSet;

use axum::{
    Form,
    extract::{FromRequest, Request},
};

use super::error::PageError;
use crate::fingerprint::fingerprint;

/// The fields of a form, in their order. Its template includes `csrf.html`.
#[derive(Clone, Default)]
pub struct FormData(Vec<(String, String)>);

impl FormData {
    /// Empty if it was not sent.
    pub fn field(&self, name: &str) -> String {
        self.fields(name).last().cloned().unwrap_or_default()
    }

    /// Each value of a field that can be repeated.
    pub fn fields(&self, name: &str) -> impl Iterator<Item = &String> {
        self.0.iter().filter(move |(sent, _)| sent == name).map(|(_, value)| value)
    }

    /// The same whenever one form of one page is sent with the same contents. `None` without `once.html`.
    pub fn submission_key(&self) -> Option<String> {
        self.fields("form_id").next()?;
        Some(fingerprint(format!("{:?}", BTreeSet::from_iter(&self.0))))
    }
}

impl<S: Send + Sync> FromRequest<S> for FormData {
    type Rejection = PageError;

    async fn from_request(request: Request, state: &S) -> Result<Self, PageError> {
        let form = Form::from_request(request, state).await;
        form.map(|Form(fields)| Self(fields)).map_err(|it| PageError::new(it.status(), "problem-bad-form"))
    }
}
