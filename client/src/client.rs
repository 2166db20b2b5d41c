//! The handle from which every call starts.

use std::{sync::Arc, time::Duration};

use blackboard_proto::{Checked, ListCasesRequest, StatusRequest, StatusResponse, Typed};
use futures::{Stream, future::select_ok};

use crate::{
    Case, CaseSummary, Code, Cursor, Error, Profile, Result, Subscription, Tenant,
    polls::Polls,
    retry::{self, Policy},
    router::Router,
};

/// A connection to a cluster, as one agent or as an administrator.
///
/// Clones are cheap and share their connections, so make one and clone it into each task.
#[derive(Clone, Debug)]
pub struct Client {
    router: Arc<Router>,
    polls: Arc<Polls>,
    policy: Policy,
}

impl Client {
    /// A client of the nodes at `urls`, which commas separate. One load-balanced address will do.
    /// It connects at its first call.
    pub fn new(urls: &str, token: &str) -> Result<Self> {
        Router::new(urls, &token.parse()?).map(Self::with_router)
    }

    pub(crate) fn with_router(router: Router) -> Self {
        Self { router: Arc::new(router), polls: Arc::default(), policy: Policy::default() }
    }

    /// An agent's client, from `BLACKBOARD_URL` and `BLACKBOARD_TOKEN`, or else from the
    /// [profile](Profile::find) of a local node.
    pub fn from_env() -> Result<Self> {
        Profile::find()?.agent()
    }

    /// Sets how long a call keeps trying. The default is 10 seconds.
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { policy: Policy { deadline, ..self.policy }, ..self }
    }

    /// Sends each call once and reports what came of that attempt, for a caller with a retry policy
    /// of its own. Subscriptions still resume by themselves.
    pub fn without_retries(self) -> Self {
        Self { policy: Policy { retries: false, ..self.policy }, ..self }
    }

    /// The case with this ID. It exists, empty, before anyone writes to it.
    pub fn case(&self, case_id: impl Into<String>) -> Case {
        Case::new(self.clone(), case_id.into())
    }

    /// The application's cases whose IDs start with `prefix`, in order.
    pub fn cases(&self, prefix: &str) -> impl Stream<Item = Result<CaseSummary>> + Unpin + use<> {
        let client = self.clone();
        let mut request = ListCasesRequest { prefix: prefix.into(), after_case_id: String::new() };
        Box::pin(async_stream::try_stream! {
            loop {
                let page = client.call(request.clone()).await?;
                for case in page.cases {
                    yield case;
                }
                let Some(next) = page.next_after_case_id else { break };
                request.after_case_id = next;
            }
        })
    }

    /// Every entry after `cursor`, once and in order, as it is recorded.
    ///
    /// ```no_run
    /// # use blackboard_client::{Client, Cursor, TryStreamExt};
    /// # async fn run(client: Client) -> blackboard_client::Result<()> {
    /// let mut orders = client.subscribe(Cursor::prefix("orders/", 0));
    /// while let Some(entry) = orders.try_next().await? {
    ///     println!("{} is at revision {}", entry.case_id, entry.revision);
    ///     // To go on after a restart, save `orders.cursor()`.
    /// }
    /// # Ok(()) }
    /// ```
    pub fn subscribe(&self, cursor: Cursor) -> Subscription {
        let client = Self { policy: Policy { retries: true, ..self.policy }, ..self.clone() };
        Subscription::new(client, self.polls.clone(), cursor)
    }

    /// The tenant with this name, for an administrator to manage.
    pub fn tenant(&self, name: impl Into<String>) -> Tenant {
        Tenant::new(self.clone(), name.into())
    }

    /// The cluster as the first node to answer sees it. This needs an administrator, but no quorum.
    pub async fn status(&self) -> Result<StatusResponse> {
        let asked = self.router.links().iter().map(|link| {
            Box::pin(async move {
                let answer = link.connect().await?.status(link.authorized(StatusRequest {})).await;
                answer.map(tonic::Response::into_inner).map_err(|status| link.error(&status))
            })
        });
        let first = tokio::time::timeout(self.policy.deadline, select_ok(asked)).await;
        let silence = |_| Error::new(Code::Unavailable, "no node answered; check that they run");
        Ok(first.map_err(silence)??.0)
    }

    /// Runs any operation of the schema, such as a write of several changes.
    pub async fn call<R: Typed>(&self, request: R) -> Result<R::Response> {
        R::response(retry::call(&self.router, self.policy, Checked::new(request)?).await?)
    }
}
