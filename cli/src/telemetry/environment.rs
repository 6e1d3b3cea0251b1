//! The standard `OTEL_*` variables that the SDK leaves to its application. As the specification says, a value that is
//! not supported is a warning, and counts as unset.

use std::time::Duration;

use doorward_support::address::is_loopback;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// An empty variable counts as unset too.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn warn_unsupported(variable: &str, value: &str, expected: &str) {
    tracing::warn!(variable, value, expected, "ignoring a value that is not supported");
}

/// Only W3C Trace Context is read and passed on. `baggage` is in the specification's default, and so is no surprise.
pub fn check_propagators() {
    choices("OTEL_PROPAGATORS", &["tracecontext", "baggage"]);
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
    /// The exporter's own client would go through `HTTP_PROXY`.
    HttpOnLoopback {
        timeout: Duration,
    },
    Default,
}

impl Exporters {
    /// `signal` is `TRACES`, `METRICS` or `LOGS`. Unlike the specification's default, no variable means no exporter.
    pub fn of(signal: &str) -> Self {
        if var("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Self::default();
        }
        let is_metrics = signal == "METRICS";
        let known: &[&str] = if is_metrics { &["otlp", "prometheus", "none"] } else { &["otlp", "none"] };
        let names = choices(&format!("OTEL_{signal}_EXPORTER"), known);
        let is_chosen = |name, default| if names.is_empty() { default } else { names.contains(&name) };
        // Logs are audit rows, which name people. An endpoint that was given for traces is not asked to take them.
        let endpoint = if signal == "LOGS" {
            var("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")
        } else {
            otlp_var(signal, "ENDPOINT")
        };
        Self {
            otlp: is_chosen("otlp", endpoint.is_some()).then(|| Transport::of(signal)),
            prometheus: is_chosen("prometheus", is_metrics && var("OTEL_EXPORTER_PROMETHEUS_PORT").is_some()),
        }
    }
}

impl Transport {
    fn of(signal: &str) -> Self {
        let protocol = otlp_names(signal, "PROTOCOL")
            .iter()
            .find_map(|name| choices(name, &["grpc", "http/protobuf"]).pop());
        let endpoint = otlp_var(signal, "ENDPOINT");
        if protocol == Some("grpc") {
            let is_insecure =
                otlp_var(signal, "INSECURE").is_some_and(|value| value.eq_ignore_ascii_case("true"));
            let is_tls = |url: String| url.starts_with("https://") || !(url.contains("://") || is_insecure);
            return if endpoint.is_some_and(is_tls) { Self::GrpcOverTls } else { Self::Default };
        }
        if endpoint.is_some_and(|url| !url.parse().is_ok_and(|url| is_loopback(&url))) {
            return Self::Default;
        }
        let millis = otlp_var(signal, "TIMEOUT").and_then(|millis| millis.parse().ok());
        Self::HttpOnLoopback { timeout: millis.map_or(DEFAULT_TIMEOUT, Duration::from_millis) }
    }
}

/// The signal's own variable wins.
fn otlp_names(signal: &str, name: &str) -> [String; 2] {
    [format!("OTEL_EXPORTER_OTLP_{signal}_{name}"), format!("OTEL_EXPORTER_OTLP_{name}")]
}

fn otlp_var(signal: &str, name: &str) -> Option<String> {
    otlp_names(signal, name).iter().find_map(|name| var(name))
}

/// Those of the `known` words that the variable lists.
fn choices(variable: &str, known: &[&'static str]) -> Vec<&'static str> {
    let recognize = |word: &str| {
        let found = known.iter().copied().find(|known| known.eq_ignore_ascii_case(word.trim()));
        if found.is_none() {
            warn_unsupported(variable, word, &known.join(", "));
        }
        found
    };
    var(variable).map_or_else(Vec::new, |words| words.split(',').filter_map(recognize).collect())
}
