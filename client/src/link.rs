//! Keeping a session open to one URL: connecting, noticing silence, and connecting again.

use std::{path::Path, sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use blackboard_proto::{Reply, Standing, blackboard_client::BlackboardClient};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};
use tonic::{Status, Streaming, metadata::AsciiMetadataValue, transport::Channel};

use crate::{
    Code, Error, Result, Token,
    dial::Dial,
    router::{Post, Route},
    session::Session,
};

const OPENING: Duration = Duration::from_secs(4);
const RECONNECTS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(10))
    .with_max_delay(Duration::from_millis(250))
    .with_jitter()
    .without_max_times();

/// Silence is counted in ticks and not by the clock, so that this process's own stall is not blamed
/// on the node.
const TICK: Duration = Duration::from_millis(250);
const TICKS_BEFORE_PING: u32 = 4;
const TICKS_BEFORE_GIVING_UP: u32 = 12;
/// A node that others have left behind in an older term is very likely gone.
const TICKS_WHEN_SUPERSEDED: u32 = 2;

#[derive(Clone)]
pub struct Link {
    pub url: String,
    dial: Dial,
    authorization: AsciiMetadataValue,
}

impl Link {
    pub fn new(url: &str, token: &Token, ca_file: Option<&Path>) -> Result<Self> {
        let dial = Dial::new(url, ca_file)?;
        let mut authorization: AsciiMetadataValue =
            format!("Bearer {}", token.reveal()).parse().expect("a token is ASCII");
        authorization.set_sensitive(true);
        Ok(Self { url: dial.url.clone(), dial, authorization })
    }

    /// Always a new connection, so that a load balancer may pick another node.
    pub async fn connect(&self) -> Result<BlackboardClient<Channel>> {
        // The authority's file was there at the start, and may be in the middle of a change.
        let endpoint = self.dial.endpoint().map_err(|error| self.unavailable(error.message))?;
        let channel = endpoint.connect().await.map_err(|error| self.unreachable(&error))?;
        Ok(BlackboardClient::new(channel))
    }

    pub fn authorized<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        request.metadata_mut().insert("authorization", self.authorization.clone());
        request
    }

    pub fn error(&self, status: &Status) -> Error {
        Error::from_status(status).unwrap_or_else(|| self.unreachable(status))
    }

    fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let root = std::iter::successors(Some(error), |error| error.source()).last();
        let cause = root.unwrap_or(error).to_string();
        self.unavailable(format!("{cause}{}", self.dial.hint(&cause)))
    }

    fn unavailable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(Code::Unavailable, format!("{}: {cause}", self.url))
    }

    /// Keeps the route current, for as long as the client lives.
    pub async fn maintain(self, post: Post) {
        let mut pauses = RECONNECTS.build();
        loop {
            let opened = timeout(OPENING, self.open()).await;
            match opened.unwrap_or_else(|_| Err(self.unavailable("no answer"))) {
                Ok((session, standing, replies)) => {
                    pauses = RECONNECTS.build();
                    let ending = self.listen(&session, standing, replies, &post).await;
                    let refusal = Error::from_status(&ending);
                    post.report(Route::Down(self.error(&ending)));
                    session.close(refusal);
                }
                Err(error) => post.report(Route::Down(error)),
            }
            sleep(pauses.next().unwrap_or_default()).await;
        }
    }

    async fn open(&self) -> Result<(Arc<Session>, Standing, Streaming<Reply>)> {
        let (sender, calls) = Session::channel();
        let response = self.connect().await?.session(self.authorized(calls)).await;
        let mut replies = response.map_err(|status| self.error(&status))?.into_inner();
        let first = replies.message().await.map_err(|status| self.error(&status))?;
        let standing = first.and_then(|reply| reply.standing);
        let standing = standing.ok_or_else(|| self.unavailable("not a Blackboard node"))?;
        let session = Session::new(self.url.clone(), standing.history_id, sender);
        Ok((Arc::new(session), standing, replies))
    }

    /// Hands replies to their callers until the session ends, and returns how it did.
    async fn listen(
        &self,
        session: &Arc<Session>,
        mut standing: Standing,
        mut replies: Streaming<Reply>,
        post: &Post,
    ) -> Status {
        let route = |standing: Standing| match standing.serving {
            true => Route::Up(session.clone(), standing),
            false => Route::Down(self.unavailable("stopping, or cut off from its peers")),
        };
        post.report(route(standing));
        let mut ticks = interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut silent_ticks, mut superseded_ticks) = (0, 0);
        loop {
            tokio::select! {
                biased;
                reply = replies.message() => {
                    (silent_ticks, superseded_ticks) = (0, 0);
                    let reply = match reply {
                        Ok(Some(reply)) => reply,
                        Ok(None) => return Status::unavailable("the session ended"),
                        Err(status) => return status,
                    };
                    if let Some(response) = reply.response {
                        session.complete(reply.id, response.into());
                    }
                    if let Some(news) = reply.standing.filter(|news| *news != standing) {
                        standing = news;
                        post.report(route(standing));
                    }
                }
                _ = ticks.tick() => {
                    let newer = |it: &Route| matches!(it, Route::Up(_, other) if other.term > standing.term);
                    silent_ticks += 1;
                    superseded_ticks += u32::from(post.routes.borrow().iter().any(newer));
                    if silent_ticks >= TICKS_BEFORE_GIVING_UP || superseded_ticks > TICKS_WHEN_SUPERSEDED {
                        return Status::unavailable("the node fell silent");
                    }
                    if silent_ticks == TICKS_BEFORE_PING || superseded_ticks == 1 {
                        session.ping();
                    }
                }
            }
        }
    }
}
