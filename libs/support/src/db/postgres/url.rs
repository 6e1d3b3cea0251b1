//! Connection URLs as libpq reads them. They are not URLs by the WHATWG's rules: the host may be empty, or a list.

use std::{collections::BTreeMap, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use sea_orm::sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::ConnectOptions;

/// What the driver reads for itself.
const DRIVER_PARAMETERS: [&str; 15] = [
    "user",
    "password",
    "dbname",
    "application_name",
    "options",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "ssl-mode",
    "ssl-root-cert",
    "ssl-ca",
    "ssl-cert",
    "ssl-key",
    "statement-cache-capacity",
];
/// Without these, the connection would go elsewhere, or fail for a misleading cause.
const UNSUPPORTED: [&str; 4] = ["service", "passfile", "sslpassword", "replication"];
/// Doorward does their job in its own way.
const REDUNDANT: [&str; 5] =
    ["target_session_attrs", "connect_timeout", "keepalives", "tcp_user_timeout", "client_encoding"];

/// No message quotes the URL, since any part of a mistyped one may be the password.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("expected a URL that starts with postgres:// or postgresql://; leave it out to use SQLite")]
    Scheme,
    #[error("a port is not a number from 1 to 65535; if the password has a `/` or `?`, percent-encode it")]
    Port,
    #[error("give one port, or one for each host")]
    PortCount,
    #[error("give one `hostaddr` for each host")]
    AddressCount,
    #[error("a parameter has no `=`, or a percent-encoded part is not UTF-8")]
    Syntax,
    #[error("the parameter `{0}` is not supported")]
    Unsupported(&'static str),
    #[error("sslrootcert=system needs sslmode=verify-full")]
    WeakSslMode,
    #[error("`sslmode`, `hostaddr` or `statement-cache-capacity` has a value that it does not take")]
    Value,
}

/// The servers to try, in order. There is at least one.
#[derive(Clone)]
pub struct PostgresUrl(pub(super) Vec<PgConnectOptions>);

impl PostgresUrl {
    pub fn servers(&self) -> &[PgConnectOptions] {
        &self.0
    }
}

type Parameters = BTreeMap<String, String>;

impl FromStr for PostgresUrl {
    type Err = UrlError;

    fn from_str(url: &str) -> Result<Self, UrlError> {
        let mut parameters = parse(url.trim())?;
        if let Some(name) = UNSUPPORTED.into_iter().find(|name| parameters.contains_key(*name)) {
            return Err(UrlError::Unsupported(name));
        }
        if parameters.remove("ssl").is_some_and(|value| value == "true") {
            parameters.insert("sslmode".to_owned(), "require".to_owned());
        }
        let trusts_system = parameters.get("sslrootcert").is_some_and(|file| file == "system");
        if trusts_system
            && parameters.entry("sslmode".to_owned()).or_insert("verify-full".to_owned()) != "verify-full"
        {
            return Err(UrlError::WeakSslMode);
        }
        let [hosts, ports, addresses] = ["host", "port", "hostaddr"].map(|name| {
            parameters.remove(name).map_or_else(Vec::new, |list| list.split(',').map(str::to_owned).collect())
        });
        let count = hosts.len().max(addresses.len()).max(1);
        if ports.iter().any(|port| !port.is_empty() && port.parse::<std::num::NonZeroU16>().is_err()) {
            return Err(UrlError::Port);
        } else if ports.len() > 1 && ports.len() != count {
            return Err(UrlError::PortCount);
        } else if [&hosts, &addresses].iter().any(|list| !list.is_empty() && list.len() != count) {
            return Err(UrlError::AddressCount);
        }
        parameters.retain(|name, _| {
            let is_known = DRIVER_PARAMETERS.contains(&name.as_str()) || name.starts_with("options[");
            if !is_known && !REDUNDANT.iter().any(|prefix| name.starts_with(prefix)) {
                tracing::warn!(parameter = name, "database.url has a parameter that is ignored");
            }
            is_known
        });
        let server = |index: usize| {
            let own = [
                ("host", hosts.get(index)),
                ("hostaddr", addresses.get(index)),
                ("port", ports.get(index).or(ports.first())),
            ];
            let own =
                own.into_iter().filter_map(|(name, value)| Some((name, value.filter(|it| !it.is_empty())?)));
            let options = options(parameters.iter().map(|(name, value)| (name.as_str(), value)).chain(own))?;
            Ok(if trusts_system { options.ssl_root_cert_from_pem(system_roots()) } else { options })
        };
        (0..count).map(server).collect::<Result<_, _>>().map(Self)
    }
}

/// `postgres://[user[:password]@][host[:port][,…]][/dbname][?name=value[&…]]`, as parameters. The query's win.
fn parse(url: &str) -> Result<Parameters, UrlError> {
    let (scheme, rest) = url.split_once("://").ok_or(UrlError::Scheme)?;
    if !["postgres", "postgresql"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
        return Err(UrlError::Scheme);
    }
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (credentials, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let split_port =
        |server| str::rsplit_once(server, ':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(pair.split_once('=').ok_or(if database.contains('@') || query.contains('@') {
            UrlError::Port
        } else {
            UrlError::Syntax
        })?);
    }
    let decode =
        |text: &str| percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| UrlError::Syntax);
    let decode_pair = |(name, value): (&str, &str)| {
        // Elsewhere a `+` is itself, as for libpq. Between options it can only be meant as a space.
        let value = if name == "options" { decode(&value.replace('+', " ")) } else { decode(value) };
        Ok((decode(name)?, value?))
    };
    pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(decode_pair).collect()
}

/// The driver fills in the rest from the `PG*` variables and the password file.
fn options<'a>(
    parameters: impl Iterator<Item = (&'a str, &'a String)>,
) -> Result<PgConnectOptions, UrlError> {
    let url = url::Url::parse_with_params("postgres://", parameters).map_err(|_| UrlError::Syntax)?;
    let mut options = PgConnectOptions::from_url(&url).map_err(|_| UrlError::Value)?;
    if options.get_socket().is_some() {
        options = options.ssl_mode(PgSslMode::Disable);
    }
    if options.get_application_name().is_none() {
        options = options.application_name("doorward");
    }
    // Older PgBouncers refuse this start-up parameter, and no column holds a float.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

fn system_roots() -> Vec<u8> {
    let roots =
        rustls_native_certs::load_native_certs().certs.into_iter().map(|root| BASE64_STANDARD.encode(root));
    let pem = |root| format!("-----BEGIN CERTIFICATE-----\n{root}\n-----END CERTIFICATE-----\n");
    roots.map(pem).collect::<String>().into_bytes()
}
