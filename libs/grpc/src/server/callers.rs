//! Who may call what.

use std::collections::BTreeSet;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use doorward_channel::browser::personal_bearer;
use doorward_proto::{accepts_admin_token, method_name};
use http::{HeaderValue, Request, header};
use tokio_rustls::rustls::{client::verify_server_name, pki_types::ServerName, server::ParsedCertificate};
use tonic::{
    Status,
    transport::server::{TcpConnectInfo, TlsConnectInfo},
};

use crate::{Network, SetupError, bearer, settings};

pub struct Callers(Vec<Caller>);

struct Caller {
    name: String,
    bearer: Option<HeaderValue>,
    certificate_name: Option<ServerName<'static>>,
    /// `None` allows everything.
    methods: Option<BTreeSet<&'static str>>,
}

impl Callers {
    /// Leaves out those who may call nothing that is served here, so their secrets need not be present.
    pub fn new(network: &Network, serves: impl Fn(&str) -> bool) -> Result<Self, SetupError> {
        if network.settings.callers.is_empty() {
            network.require_credential()?;
            let (name, bearer) = (String::new(), network.bearer.clone());
            return Ok(Self(vec![Caller { name, bearer, certificate_name: None, methods: None }]));
        }
        let mut callers = Vec::<Caller>::new();
        for (name, settings) in &network.settings.callers {
            if !settings.methods.iter().flat_map(|methods| &methods.0).any(|method| serves(method)) {
                continue;
            }
            let caller = Caller::new(network, name, settings)?;
            if let Some(twin) =
                callers.iter().find(|other| caller.bearer.is_some() && other.bearer == caller.bearer)
            {
                let message = format!("the caller `{}` has the same one; give each its own", twin.name);
                return Err(SetupError::at(format!("grpc.callers.{name}.token"), message));
            }
            callers.push(caller);
        }
        if callers.is_empty() {
            return Err(SetupError::at("grpc.callers", "none of them may call a method of this role"));
        }
        Ok(Self(callers))
    }

    pub fn admit<B>(&self, request: &Request<B>) -> Result<(), Status> {
        let method = method_name(request);
        let is_health = method.starts_with("grpc.health.v1.Health/");
        // Load balancers have no token. Whoever does send one learns early if it is wrong.
        if is_health && !request.headers().contains_key(header::AUTHORIZATION) {
            return Ok(());
        }
        let is_standard = is_health || method.starts_with("grpc.reflection.");
        // The method checks the token. Any edge would pass it the same request.
        if personal_bearer(request.headers()).is_some() && (is_standard || accepts_admin_token(method)) {
            return Ok(());
        }
        let mut known = self.0.iter().filter(|caller| caller.made(request)).peekable();
        let Some(name) = known.peek().map(|caller| caller.name.as_str()) else {
            return Err(Status::unauthenticated(
                "the service token or client certificate is missing or unknown",
            ));
        };
        let may_call =
            |caller: &Caller| caller.methods.as_ref().is_none_or(|methods| methods.contains(method));
        if is_standard || known.any(may_call) {
            return Ok(());
        }
        Err(Status::permission_denied(format!("grpc.callers.{name}.methods does not list {method:.200}")))
    }
}

impl Caller {
    fn new(network: &Network, name: &str, settings: &settings::Caller) -> Result<Self, SetupError> {
        let key = format!("grpc.callers.{name}");
        if settings.token.is_none() && settings.certificate_name.is_none() {
            return Err(SetupError::at(key, "a caller needs a `token` or a `certificate_name`"));
        }
        let bearer =
            settings.token.as_ref().map(|token| bearer(&format!("{key}.token"), token, &network.dir));
        let certificate_name = settings.certificate_name.clone().map(|name| match network.tls {
            Some(_) => name.try_into().map_err(|_| "expected a DNS name or an IP address"),
            None => Err("this needs [grpc.tls]"),
        });
        Ok(Self {
            name: name.to_owned(),
            bearer: bearer.transpose()?,
            certificate_name: certificate_name
                .transpose()
                .map_err(|message| SetupError::at(format!("{key}.certificate_name"), message))?,
            methods: Some(settings.methods.iter().flat_map(|methods| methods.0.clone()).collect()),
        })
    }

    fn made<B>(&self, request: &Request<B>) -> bool {
        self.bearer.as_ref().is_none_or(|bearer| has_bearer(request, bearer).is_some())
            && self.certificate_name.as_ref().is_none_or(|name| has_certificate(request, name).is_some())
    }
}

fn has_bearer<B>(request: &Request<B>, expected: &HeaderValue) -> Option<()> {
    const SCHEME: &[u8] = b"Bearer ";
    let (scheme, token) =
        request.headers().get(header::AUTHORIZATION)?.as_bytes().split_at_checked(SCHEME.len())?;
    verify_slices_are_equal(token, expected.as_bytes().strip_prefix(SCHEME)?).ok()?;
    scheme.eq_ignore_ascii_case(SCHEME).then_some(())
}

/// The handshake has already checked who signed it.
fn has_certificate<B>(request: &Request<B>, name: &ServerName<'_>) -> Option<()> {
    let chain = request.extensions().get::<TlsConnectInfo<TcpConnectInfo>>()?.peer_certs()?;
    verify_server_name(&ParsedCertificate::try_from(chain.first()?).ok()?, name).ok()
}
