//! The standard `OTEL_*` variables that the SDK leaves to its application.

use anyhow::{bail, ensure};

/// An empty variable counts as unset, as the specification says.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// How one signal leaves the process.
#[derive(Default)]
pub struct Exporters {
    pub otlp: Option<Transport>,
    pub prometheus: bool,
}

pub enum Transport {
    /// The exporter's own set-up would trust no certificate.
    GrpcOverTls,
    AsTheSdkChooses,
}

impl Exporters {
    /// `signal` is `TRACES` or `METRICS`. Unlike the specification's default, no variable means no exporter.
    pub fn of(signal: &str) -> anyhow::Result<Self> {
        if var("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Ok(Self::default());
        }
        let is_metrics = signal == "METRICS";
        let otlp_var = |name: &str| {
            var(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}"))
                .or_else(|| var(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let endpoint = otlp_var("ENDPOINT");
        let (mut otlp, mut prometheus) = (false, false);
        match var(&format!("OTEL_{signal}_EXPORTER")) {
            None => {
                otlp = endpoint.is_some();
                prometheus = is_metrics && var("OTEL_EXPORTER_PROMETHEUS_PORT").is_some();
            }
            Some(names) => {
                for name in names.to_ascii_lowercase().split(',').map(str::trim) {
                    match name {
                        "otlp" => otlp = true,
                        "prometheus" if is_metrics => prometheus = true,
                        "none" => {}
                        _ => {
                            let known = if is_metrics { "otlp, prometheus or none" } else { "otlp or none" };
                            bail!("OTEL_{signal}_EXPORTER: expected {known}, found {name:?}")
                        }
                    }
                }
            }
        }
        let protocol = otlp_var("PROTOCOL").map(|protocol| protocol.to_ascii_lowercase());
        ensure!(
            !otlp || matches!(protocol.as_deref(), None | Some("grpc" | "http/protobuf")),
            "OTEL_EXPORTER_OTLP_PROTOCOL: expected grpc or http/protobuf"
        );
        let is_insecure = otlp_var("INSECURE").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let is_tls =
            endpoint.is_some_and(|url| url.starts_with("https://") || !(url.contains("://") || is_insecure));
        let transport = match protocol.as_deref() {
            Some("grpc") if is_tls => Transport::GrpcOverTls,
            _ => Transport::AsTheSdkChooses,
        };
        Ok(Self { otlp: otlp.then_some(transport), prometheus })
    }
}
