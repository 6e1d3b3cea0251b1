//! From checked values to an HTTP request.

mod body;
mod file;
mod multipart;
mod pairs;
mod path;
mod reserved;
mod route;
mod style;
mod template;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::Value;
use url::Url;

pub(crate) use self::body::{BodyFormat, Field, Fields};
use self::pairs::Pairs;
pub(crate) use self::reserved::Reserved;
use self::route::RouteMatcher;
pub(crate) use self::route::{ANY_SEGMENTS, Routes, shape_of_pattern};
pub(crate) use self::style::{Encoding, Escape, Style};
pub use self::template::plain_path;
pub(crate) use self::template::{PathTemplate, Placeholder};
use crate::arguments::{Call, Inputs, Target};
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
    /// A glob such as `shelves/*` or `**`, if it is in the path and may hold slashes.
    pub shape: Option<String>,
    /// Whether a slash of the path's own comes just before it.
    pub starts_segment: bool,
}

impl Parameter {
    /// An Azure scope, for one, is written with the slash that the path already has.
    pub fn drop_leading_slash(&self, value: &mut Value) {
        if let Value::String(text) = value
            && self.shape.is_some()
            && self.starts_segment
            && text.starts_with('/')
        {
            text.remove(0);
        }
    }

    pub fn new(place: ParameterPlace, name: &str, encoding: Encoding) -> Self {
        Self {
            place,
            name: name.into(),
            encoding,
            sends_empty: false,
            allows_empty_segment: false,
            shape: None,
            starts_segment: false,
        }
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
    /// Likewise in a form: its declared fields.
    form_fields: Reserved,
    spanning: Option<Box<Spanning>>,
}

/// For a path with arguments that may hold slashes.
#[derive(Debug)]
struct Spanning {
    /// The name and shape of each.
    parameters: Vec<(String, String)>,
    routes: Arc<Routes>,
    matcher: OnceLock<RouteMatcher>,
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
        let queries = [base.as_ref().and_then(Url::query).unwrap_or_default(), &template.query()];
        let fixed_query = queries.join("&").trim_matches('&').to_owned();
        let fixed = url::form_urlencoded::parse(fixed_query.as_bytes());
        let fixed = fixed.map(|(name, _)| (ParameterPlace::Query, name.into_owned()));
        let targets = inputs.list.iter().map(|input| &input.target);
        let declared = targets.filter_map(|target| Some((target.place()?, target.wire_name().to_owned())));
        let taken = reserved.iter().cloned().chain(fixed).chain(declared).collect();
        let is_form = matches!(body, Some((_, BodyFormat::Form(_) | BodyFormat::Multipart(_))));
        let fields = inputs.list.iter().filter(|input| is_form && matches!(input.target, Target::Field(_)));
        let form_fields =
            fields.map(|input| (ParameterPlace::Query, input.target.wire_name().to_owned())).collect();
        Self { method, base, template, fixed_query, accept, body, taken, form_fields, spanning: None }
    }

    pub fn template(&self) -> &PathTemplate {
        &self.template
    }

    /// If any of `parameters` may hold slashes, refuses the paths that another of `routes` matches better.
    pub fn guard_route<'a>(&mut self, parameters: impl Iterator<Item = &'a Parameter>, routes: &Arc<Routes>) {
        let parameters =
            Vec::from_iter(parameters.filter_map(|it| Some((it.name.clone(), it.shape.clone()?))));
        self.spanning = (!parameters.is_empty())
            .then(|| Spanning { parameters, routes: Arc::clone(routes), matcher: OnceLock::new() }.into());
    }

    /// `path` is what follows the base path.
    fn is_own_route(&self, path: &str) -> bool {
        let Some(Spanning { parameters, routes, matcher }) = self.spanning.as_deref() else {
            return true;
        };
        let matcher = matcher.get_or_init(|| routes.matcher(&self.method, &self.template, parameters));
        let eager = path::as_eagerly_read(path);
        eager.split('/').count() <= 2 * route::MAX_SEGMENTS
            && matcher.is_best_match(path)
            && matcher.is_best_match(&eager)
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
        let mut query = Pairs::new(self.fixed_query.clone(), ParameterPlace::Query, &self.taken);
        let mut cookies = Pairs::new(String::new(), ParameterPlace::Cookie, &self.taken);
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
            let (content_type, bytes) = format.encode(content_type, value, &self.form_fields, &mut invalid);
            headers.insert(CONTENT_TYPE, content_type);
            Bytes::from(bytes)
        });
        // RFC 9110 §8.6. Without it, IIS and Google's front ends answer 411.
        if body.is_none() && matches!(self.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        invalid.into_result()?;

        let mut url = base.clone();
        url.set_path(&path);
        url.set_query(Some(query.finish().as_str()).filter(|query| !query.is_empty()));
        if url.as_str().len() > MAX_URL_BYTES {
            return Err(ArgumentsError::one("the path and query arguments are too long for a URL"));
        }
        if !self.is_own_route(&path[base.path().trim_end_matches('/').len()..]) {
            return Err(ArgumentsError::one(
                "the path arguments lead to another operation of the API than this one",
            ));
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
