//! Making, replacing and ending tokens. The cluster learns only a token's hash, so it cannot show
//! one again.

use std::time::Duration;

use blackboard_proto::{
    IssueTokenRequest, ListTokensRequest, RevokeTokenRequest, RotateTokenRequest,
};
use futures::future::BoxFuture;

use crate::{
    Client, Listing, Result, Role, Token, TokenSummary,
    client::{fresh_id, lifetime_ms},
};

/// A token that is issued when this is awaited. It never expires unless it is given a lifetime.
#[must_use = "no token is issued until this is awaited"]
#[derive(Debug)]
pub struct NewToken {
    client: Client,
    request: IssueTokenRequest,
}

impl NewToken {
    pub(crate) fn new(
        client: &Client,
        role: Role,
        name: String,
        tenant: &str,
        application: &str,
    ) -> Self {
        let (role, tenant, application) = (role.into(), tenant.into(), application.into());
        let request = IssueTokenRequest { role, name, tenant, application, ..Default::default() };
        Self { client: client.clone(), request }
    }

    /// Makes the token expire this long after it is issued.
    pub fn lifetime(mut self, lifetime: impl Into<Option<Duration>>) -> Self {
        self.request.lifetime_ms = lifetime_ms(lifetime.into());
        self
    }
}

impl IntoFuture for NewToken {
    type Output = Result<Token>;
    type IntoFuture = BoxFuture<'static, Result<Token>>;

    fn into_future(self) -> Self::IntoFuture {
        let token = Token::from_random(rand::random());
        let (operation_id, token_sha256) = (fresh_id(), token.sha256().into());
        let request = IssueTokenRequest { operation_id, token_sha256, ..self.request };
        Box::pin(async move { self.client.call(request).await.map(|_| token) })
    }
}

impl Client {
    /// Makes a token that manages the whole cluster. This needs an operator.
    pub fn issue_operator_token(&self, name: impl Into<String>) -> NewToken {
        NewToken::new(self, Role::Operator, name.into(), "", "")
    }

    /// The operators' tokens. This needs an operator.
    pub fn operator_tokens(&self) -> Listing<TokenSummary> {
        self.tokens(ListTokensRequest { cluster: true, ..Default::default() })
    }

    /// Makes a token like the one with this [ID](Token::id), which works for `grace` longer.
    pub async fn rotate_token(
        &self,
        token_id: impl Into<String>,
        grace: Duration,
    ) -> Result<Token> {
        let token = Token::from_random(rand::random());
        let request = RotateTokenRequest {
            operation_id: fresh_id(),
            token_id: token_id.into(),
            token_sha256: token.sha256().into(),
            grace_ms: grace.as_millis().try_into().unwrap_or(u64::MAX),
        };
        self.call(request).await.map(|_| token)
    }

    /// Ends the token with this [ID](Token::id), and its open streams on every node.
    pub async fn revoke_token(&self, token_id: impl Into<String>) -> Result<()> {
        let request = RevokeTokenRequest { operation_id: fresh_id(), token_id: token_id.into() };
        self.call(request).await.map(drop)
    }

    pub(crate) fn tokens(&self, request: ListTokensRequest) -> Listing<TokenSummary> {
        self.list(request)
    }
}
