//! From checked values to an HTTP request.

mod body;
mod file;
mod multipart;
mod pairs;
mod path;
mod reserved;
mod style;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::Value;
use url::Url;

pub(crate) use self::body::{BodyFormat, Field, Fields};
use self::pairs::Pairs;
pub(crate) use self::path::PathTemplate;
pub(crate) use self::reserved::Reserved;
use self::style::Escape;
pub(crate) use self::style::{Encoding, Style};
use crate::arguments::{Call, Inputs};
use crate::{ArgumentsError, ParameterPlace};

/// The most that HTTP libraries take; most servers stop far earlier.
const MAX_URL_BYTES: usize = 65_000;
/// Forms repeat a field's name for each item, so they can be much larger than the arguments.
const MAX_FORM_BYTES: usize = 32 << 20;
const TOO_LARGE: &str = "is too large to send";

/// A request that lacks only the API's credential.
#[derive(Debug, Clone)]
pub struct HttpRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

/// Where and how one value travels outside the body.
#[derive(Debug)]
pub(crate) struct Parameter {
    pub place: ParameterPlace,
    pub name: String,
    pub encoding: Encoding,
    /// The document's `allowEmptyValue`.
    pub sends_empty: bool,
    /// The operator's `allow_empty_path`.
    pub allows_empty_segment: bool,
}

impl Parameter {
    pub fn new(place: ParameterPlace, name: &str, encoding: Encoding) -> Self {
        Self { place, name: name.into(), encoding, sends_empty: false, allows_empty_segment: false }
    }
}

/// The parts of an operation's requests that do not change from call to call.
#[derive(Debug)]
pub(crate) struct Endpoint {
    pub method: Method,
    base: Option<Url>,
    template: PathTemplate,
    /// From the base URL and the path's key; already encoded.
    fixed_query: String,
    accept: HeaderValue,
    body: Option<(HeaderValue, BodyFormat)>,
    /// Names that a caller's own keys (an exploded object's, say) may not take: the source's reserved
    /// names, the fixed query's and every declared parameter's.
    taken: Reserved,
}

impl Endpoint {
    pub fn new(
        method: Method,
        base: Option<Url>,
        template: PathTemplate,
        accept: HeaderValue,
        body: Option<(HeaderValue, BodyFormat)>,
        reserved: &Reserved,
        inputs: &Inputs,
    ) -> Self {
        let queries = [base.as_ref().and_then(Url::query).unwrap_or_default(), template.query()];
        let fixed_query = queries.join("&").trim_matches('&').to_owned();
        let fixed = url::form_urlencoded::parse(fixed_query.as_bytes());
        let fixed = fixed.map(|(name, _)| (ParameterPlace::Query, name.into_owned()));
        let targets = inputs.list.iter().map(|input| &input.target);
        let declared = targets.filter_map(|target| Some((target.place()?, target.wire_name().to_owned())));
        let taken = reserved.iter().cloned().chain(fixed).chain(declared).collect();
        Self { method, base, template, fixed_query, accept, body, taken }
    }

    /// The media type of a body that is sent just as the caller wrote it.
    pub fn verbatim_body_type(&self) -> Option<&str> {
        let (media_type, format) = self.body.as_ref()?;
        media_type.to_str().ok().filter(|_| matches!(format, BodyFormat::Text | BodyFormat::Binary))
    }

    pub fn request(&self, call: Call<'_>) -> Result<HttpRequest, ArgumentsError> {
        let Some(base) = &self.base else {
            return Err(ArgumentsError::one("this API has no base URL, which its operator must set"));
        };
        let mut invalid = ArgumentsError::default();
        let path = self.template.expand(base.path(), &call.parameters, &mut invalid);
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, self.accept.clone());
        let mut query = Pairs::new(self.fixed_query.clone(), ParameterPlace::Query, Some(&self.taken));
        let mut cookies = Pairs::new(String::new(), ParameterPlace::Cookie, Some(&self.taken));
        for (argument, parameter, value) in &call.parameters {
            let written = match parameter.place {
                ParameterPlace::Path => Ok(()),
                ParameterPlace::Query => query.add(&parameter.name, value, &parameter.encoding),
                ParameterPlace::Cookie => cookies.add(&parameter.name, value, &parameter.encoding),
                ParameterPlace::Header => add_header(&mut headers, parameter, value),
            };
            written.unwrap_or_else(|violation| invalid.about(argument, violation));
        }
        for (name, value) in &call.extra_query {
            query
                .add_undeclared(name, value, &Encoding::FORM)
                .unwrap_or_else(|violation| invalid.about(name, violation));
        }
        if let Some(cookies) = HeaderValue::try_from(cookies.finish()).ok().filter(|text| !text.is_empty()) {
            headers.insert(COOKIE, cookies);
        }
        let body = self.body.as_ref().zip(call.body).map(|((content_type, format), value)| {
            let (content_type, bytes) = format.encode(content_type, value, &mut invalid);
            headers.insert(CONTENT_TYPE, content_type);
            Bytes::from(bytes)
        });
        invalid.into_result()?;

        let mut url = base.clone();
        url.set_path(&path);
        url.set_query(Some(query.finish().as_str()).filter(|query| !query.is_empty()));
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(ArgumentsError::one("the path and query arguments are too long for a URL"));
        }
        Ok(HttpRequest { method: self.method.clone(), url, headers, body })
    }
}

fn add_header(headers: &mut HeaderMap, parameter: &Parameter, value: &Value) -> Result<(), String> {
    let mut text = String::new();
    parameter.encoding.write_value(&mut text, &parameter.name, value, Escape::Nothing);
    let name = HeaderName::try_from(&parameter.name).map_err(|error| error.to_string())?;
    let value = HeaderValue::try_from(text)
        .map_err(|_| "is a header, so it must be ASCII, with no line breaks or control characters")?;
    headers.try_insert(name, value).map(drop).map_err(|error| error.to_string())
}
