//! `SignInService`.

use doorward_channel::browser::{Intent, UserCredentials};
use doorward_proto::{
    RpcRequest,
    tokens::v1::{sign_in_service_server::SignInService, *},
};
use futures_util::future::OptionFuture;
use tonic::{Request, Response, Status};

use super::{
    browser::{self, Browser},
    browser_sessions, links, oidc, passwords,
    throttle::{self, Budget},
};
use crate::{Tokens, authority};

type Reply<T> = Result<Response<T>, Status>;

pub fn with_credentials<T>(request: Request<T>) -> (UserCredentials, T) {
    (UserCredentials::of(request.metadata()), request.into_inner())
}

#[tonic::async_trait]
impl SignInService for Tokens {
    async fn visit(&self, request: Request<VisitRequest>) -> Reply<VisitResponse> {
        let (credentials, request) = with_credentials(request);
        let mut browser = Browser::of(&credentials);
        if let Some(app) = &self.sign_in.app {
            browser = app.follow(self, browser, &request.site_cookies).await?;
        }
        let actor = browser
            .person(&self.db, self.clock.now())
            .await?
            .map(|person| browser::describe(&self.db, person));
        let actor = OptionFuture::from(actor).await.transpose()?;
        if actor.is_some()
            && let Err(cause) = browser_sessions::note_use(self, &browser, &request).await
        {
            tracing::debug!(%cause, "a session's last use was not noted");
        }
        Ok(Response::new(VisitResponse {
            actor,
            sign_in_token: browser.sign_in_token(),
            csrf_token: browser.csrf_token(),
            cookie: browser.into_cookie(),
            ways: Some(self.sign_in.ways()),
        }))
    }

    async fn identify(&self, request: Request<IdentifyRequest>) -> Reply<IdentifyResponse> {
        let (credentials, request) = with_credentials(request);
        let intent = if request.read_only { Intent::Read } else { Intent::Change };
        let actor = match request.accepts_admin_token {
            true => authority::administrator(self, &credentials, intent).await?,
            false => browser::acting(self, &credentials, intent).await?,
        };
        Ok(Response::new(IdentifyResponse { actor: Some(actor) }))
    }

    async fn sign_in_with_password(
        &self,
        request: Request<SignInWithPasswordRequest>,
    ) -> Reply<SignInWithPasswordResponse> {
        let (credentials, request) = with_credentials(request);
        let browser = passwords::sign_in(self, Browser::of_sign_in_form(&credentials)?, request).await?;
        Ok(Response::new(SignInWithPasswordResponse { cookie: browser.into_cookie() }))
    }

    async fn describe_link(&self, request: Request<DescribeLinkRequest>) -> Reply<DescribeLinkResponse> {
        self.sign_in.require_passwords()?;
        let (_, person) = links::open(&self.db, self.clock.now(), &request.get_ref().code).await?;
        Ok(Response::new(DescribeLinkResponse {
            email: person.email,
            has_password: person.password_hash.is_some(),
        }))
    }

    async fn use_link(&self, request: Request<UseLinkRequest>) -> Reply<UseLinkResponse> {
        let (credentials, request) = with_credentials(request);
        let browser = links::redeem(self, Browser::of_sign_in_form(&credentials)?, request).await?;
        Ok(Response::new(UseLinkResponse { cookie: browser.into_cookie() }))
    }

    async fn begin_sign_in(&self, request: Request<BeginSignInRequest>) -> Reply<BeginSignInResponse> {
        let (credentials, request) = with_credentials(request);
        let url = match &self.sign_in.app {
            Some(app) => app.login_url(&request.callback),
            None => oidc::begin(self, Browser::of(&credentials), request).await?,
        };
        Ok(Response::new(BeginSignInResponse { url }))
    }

    async fn finish_sign_in(&self, request: Request<FinishSignInRequest>) -> Reply<FinishSignInResponse> {
        let (credentials, request) = with_credentials(request);
        Ok(Response::new(oidc::finish(self, Browser::of(&credentials), request).await?))
    }

    async fn sign_out(&self, request: Request<SignOutRequest>) -> Reply<SignOutResponse> {
        Browser::of_form(&UserCredentials::of(request.metadata()))?.sign_out(self).await?;
        Ok(Response::new(SignOutResponse {}))
    }

    async fn change_password(
        &self,
        request: Request<ChangePasswordRequest>,
    ) -> Reply<ChangePasswordResponse> {
        let (credentials, request) = with_credentials(request);
        let browser = passwords::change(self, Browser::of_form(&credentials)?, request).await?;
        Ok(Response::new(ChangePasswordResponse { cookie: browser.into_cookie() }))
    }

    async fn list_browser_sessions(
        &self,
        request: Request<ListBrowserSessionsRequest>,
    ) -> Reply<ListBrowserSessionsResponse> {
        let (actor, browser) = self.acting(&request).await?;
        let sessions = browser_sessions::list(self, &actor, &browser).await?;
        Ok(Response::new(ListBrowserSessionsResponse { sessions }))
    }

    async fn end_browser_sessions(
        &self,
        request: Request<EndBrowserSessionsRequest>,
    ) -> Reply<EndBrowserSessionsResponse> {
        let (actor, browser) = self.acting(&request).await?;
        let ended = browser_sessions::end_others(self, &actor, &browser, &request.get_ref().id).await?;
        Ok(Response::new(EndBrowserSessionsResponse { ended }))
    }

    async fn claim_form(&self, request: Request<ClaimFormRequest>) -> Reply<ClaimFormResponse> {
        let (actor, _) = self.acting(&request).await?;
        let once = Budget::new(1, &["form", &actor.id, &request.get_ref().key]);
        // A form lasts no longer than its session.
        let once = once.lasting(self.sign_in.settings.session_lifetime).or_else(SignInError::FormAlreadySent);
        throttle::spend(self, &[once]).await?;
        Ok(Response::new(ClaimFormResponse {}))
    }
}

impl Tokens {
    async fn acting<T: RpcRequest>(&self, request: &Request<T>) -> Result<(Actor, Browser), Status> {
        let credentials = UserCredentials::of(request.metadata());
        Ok((browser::acting(self, &credentials, Intent::of(request)).await?, Browser::of(&credentials)))
    }
}
