//! The `[admin]` section of `doorward.toml`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

const PLACEHOLDER: &str = "{trace_id}";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AdminSettings {
    /// Where the audit log links a row's trace, such as `https://jaeger.example.com/trace/{trace_id}`.
    pub trace_url: Option<TraceUrl>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TraceUrl(String);

impl TryFrom<String> for TraceUrl {
    type Error = String;

    fn try_from(template: String) -> Result<Self, String> {
        let is_web = Url::parse(&template).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if is_web && template.contains(PLACEHOLDER) {
            Ok(Self(template))
        } else {
            Err(format!("expected an http or https URL with {PLACEHOLDER} in it"))
        }
    }
}

impl TraceUrl {
    pub fn of(&self, trace_id: &str) -> String {
        self.0.replace(PLACEHOLDER, &utf8_percent_encode(trace_id, NON_ALPHANUMERIC).to_string())
    }
}
