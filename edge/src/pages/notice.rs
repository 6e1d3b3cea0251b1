//! The sentence that tells a person what their last form did. It travels in the URL of the next page, signed, so
//! that no link can put words on a page.

use aws_lc_rs::hmac;
use axum::response::Redirect;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_proto::tokens::v1::SignInError;
use tonic::{Code, Status};
use url::form_urlencoded;

use super::{error::PageError, form::FormData, view::View};

pub const PARAMETER: &str = "done";

pub struct Notice {
    message_id: String,
    /// Of what the form acted on.
    name: String,
}

impl Notice {
    pub fn new(message_id: &str, name: &str) -> Self {
        Self { message_id: message_id.to_owned(), name: name.to_owned() }
    }

    /// For a form that acts on the item with `id`, and carries its [`View::label`].
    pub fn of_action<T>(
        view: &View,
        form: &FormData,
        id: &str,
        message_id: &str,
        outcome: Result<T, Status>,
    ) -> Result<Self, PageError> {
        let name = view.labelled(form, id);
        // To all but operators, what is gone looks forbidden. The label shows that this browser was offered it.
        let is_gone = |status: &Status| {
            matches!(status.code(), Code::NotFound | Code::PermissionDenied)
                && SignInError::of(status).is_none()
        };
        match (outcome, name) {
            (Ok(_), name) => Ok(Self::new(message_id, name.as_deref().unwrap_or(id))),
            (Err(status), Some(name)) if is_gone(&status) => Ok(Self::new("done-already", &name)),
            (Err(status), _) => Err(status.into()),
        }
    }

    /// `href` may have a query.
    pub fn redirect(&self, view: &View, href: &str) -> Redirect {
        let separator = if href.contains('?') { '&' } else { '?' };
        Redirect::to(&format!("{href}{separator}{PARAMETER}={}", view.label(&self.message_id, &self.name)))
    }

    /// The tone and the sentence for the notice in a URL's query.
    pub fn read(view: &View, query: &str) -> Option<(&'static str, String)> {
        let (_, signed) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == PARAMETER)?;
        let (message_id, name) = view.verify(&signed)?;
        let tone = if message_id.contains("done-") { "success" } else { "warning" };
        Some((tone, view.message(&message_id, &[("name", &name)])?))
    }
}

impl View {
    /// An id and a name, signed for this browser.
    pub fn label(&self, id: &str, name: &str) -> String {
        let text = format!("{id}\n{name}");
        let tag = hmac::sign(&self.signing_key(), text.as_bytes());
        format!("{}.{}", BASE64_URL_SAFE_NO_PAD.encode(text), BASE64_URL_SAFE_NO_PAD.encode(tag))
    }

    /// The name in a form's `label`, if that was made for `id`.
    pub fn labelled(&self, form: &FormData, id: &str) -> Option<String> {
        self.verify(&form.field("label")).filter(|(labelled, _)| labelled == id).map(|(_, name)| name)
    }

    fn verify(&self, label: &str) -> Option<(String, String)> {
        let (text, tag) = label.split_once('.')?;
        let (text, tag) =
            (BASE64_URL_SAFE_NO_PAD.decode(text).ok()?, BASE64_URL_SAFE_NO_PAD.decode(tag).ok()?);
        hmac::verify(&self.signing_key(), &text, &tag).ok()?;
        let (id, name) = str::from_utf8(&text).ok()?.split_once('\n')?;
        Some((id.to_owned(), name.to_owned()))
    }

    fn signing_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.browser.sign_in_token.as_bytes())
    }
}
