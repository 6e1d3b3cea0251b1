//! Where the audit trail is sent.

use doorward_audit::{EventPattern, Forwarder, Subscription, Webhook};
use doorward_protocol::Base;
use doorward_support::Clock;

use crate::{config::Config, telemetry};

fn logs_subscription() -> Subscription {
    Subscription { name: "OpenTelemetry logs".to_owned(), events: vec![EventPattern::all()] }
}

/// Reads no secret, so that any command can have them.
pub fn subscriptions(config: &Config) -> Vec<Subscription> {
    let webhooks = config.webhooks.iter().map(|(name, settings)| settings.subscription(name));
    webhooks.chain(telemetry::exports_audit_logs().then(logs_subscription)).collect()
}

/// `base` is where a message's links lead.
pub fn forwarders(config: &Config, base: &Base) -> anyhow::Result<Vec<Forwarder>> {
    let mut forwarders = Vec::new();
    for (name, settings) in &config.webhooks {
        let client = config.outbound.client(&config.dir)?;
        let webhook = Webhook::new(name, settings, client, &config.dir, base.clone(), Clock::default())?;
        forwarders.push(Forwarder { subscription: settings.subscription(name), sink: Box::new(webhook) });
    }
    if let Some(logs) = telemetry::audit_logs() {
        forwarders.push(Forwarder { subscription: logs_subscription(), sink: Box::new(logs) });
    }
    Ok(forwarders)
}
