//! A `[webhooks.NAME]` table.

use std::{num::NonZeroU16, time::Duration};

use doorward_support::{Secret, duration};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::slack;
use crate::forwarding::{EventPattern, Subscription};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Webhook")]
pub struct WebhookSettings {
    /// Where events are posted: an https URL, or http on a private network. Slack's is a secret.
    pub url: Secret,
    /// Signs each request, as Standard Webhooks says: `whsec_`, then 24 to 64 random bytes in base64. The `json`
    /// format needs it.
    pub secret: Option<Secret>,
    /// The events to send, in which `*` stands for any text. By default all of them, and for `slack` only
    /// `approval.requested`.
    #[serde(default, deserialize_with = "some_events")]
    events: Option<Vec<EventPattern>>,
    /// What the body is.
    #[serde(default)]
    pub format: Format,
    /// The most events in one request, at up to about a kilobyte each. A Slack message has at most 20.
    #[serde(default = "default_batch_size")]
    pub batch_size: NonZeroU16,
    /// How long the receiver may take to answer.
    #[serde(default = "default_timeout", with = "duration::AboveZero")]
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "WebhookFormat")]
pub enum Format {
    /// `{"events": [rows]}`, with the rows as `audit export` writes them.
    #[default]
    Json,
    /// A message for a Slack incoming webhook.
    Slack,
}

fn default_batch_size() -> NonZeroU16 {
    const { NonZeroU16::new(100).expect("it is not zero") }
}

fn default_timeout() -> Duration {
    Duration::from_secs(15)
}

fn some_events<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<EventPattern>>, D::Error> {
    let events = Some(Vec::deserialize(deserializer)?).filter(|events| !events.is_empty());
    events.map(Some).ok_or_else(|| D::Error::custom(r#"expected at least one event, or "*" for all"#))
}

impl WebhookSettings {
    pub fn subscription(&self, name: &str) -> Subscription {
        let default = match self.format {
            Format::Json => EventPattern::all(),
            Format::Slack => EventPattern::exactly(slack::APPROVAL_REQUESTED),
        };
        Subscription { name: name.to_owned(), events: self.events.clone().unwrap_or_else(|| vec![default]) }
    }
}
