//! The handle from which every call starts.

use std::{path::Path, sync::Arc, time::Duration};

use blackboard_proto::{
    Checked, Conversation, IdentifyRequest, ListAgentsRequest, ListCasesRequest, Operation, Typed,
};

use crate::{
    AgentSummary, Case, CaseSummary, Cursor, Identity, Listing, Profile, Result, Subscription,
    link::Link,
    polls::Polls,
    retry::{self, Policy},
    router::{Router, Transport},
};

/// A connection to a cluster, as the holder of one token.
///
/// Clones are cheap and share their connections, so make one and clone it into each task.
#[derive(Clone, Debug)]
pub struct Client {
    pub(crate) router: Arc<Router>,
    polls: Arc<Polls>,
    pub(crate) policy: Policy,
    conversation: Option<Arc<Conversation>>,
}

impl Client {
    /// A client of the nodes at `urls`, which commas separate. One load-balanced address will do.
    /// It connects at its first call, and trusts the system's authorities for `https://`.
    pub fn new(urls: &str, token: &str) -> Result<Self> {
        Router::new(urls, &token.parse()?, None).map(Self::with_router)
    }

    /// The same, but it trusts only the authority in `ca_file`, which it reads for each connection.
    pub fn with_ca_file(urls: &str, token: &str, ca_file: impl AsRef<Path>) -> Result<Self> {
        Router::new(urls, &token.parse()?, Some(ca_file.as_ref())).map(Self::with_router)
    }

    /// A client of a node in this same process.
    pub fn over(transport: Arc<dyn Transport>) -> Self {
        Self::with_router(Router::over(transport))
    }

    pub(crate) fn with_router(router: Router) -> Self {
        Self {
            router: Arc::new(router),
            polls: Arc::default(),
            policy: Policy::default(),
            conversation: None,
        }
    }

    /// An agent's client, from `BLACKBOARD_URL` and `BLACKBOARD_TOKEN`, or else from the
    /// [profile](Profile::find) of a local node.
    pub fn from_env() -> Result<Self> {
        Profile::find()?.agent()
    }

    /// The URL of each node, with its scheme.
    pub fn urls(&self) -> impl Iterator<Item = &str> {
        self.router.links().iter().map(|it| &*it.url)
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

    /// A client whose calls come from this conversation, and use whatever grants are in force.
    pub fn in_conversation(&self, conversation_id: impl Into<String>) -> Self {
        self.with_conversation(conversation_id, None)
    }

    /// A client whose calls come from this conversation, and are bound to the deployment that is now
    /// in force. After another one, they all get [`BindingStale`](crate::Code::BindingStale) until you bind again.
    pub async fn bind(&self, conversation_id: impl Into<String>) -> Result<Self> {
        Ok(self.bound_to(conversation_id, self.identify().await?.deployment))
    }

    /// Takes up a binding again, from the [deployment](Self::deployment) that you saved with it.
    pub fn bound_to(&self, conversation_id: impl Into<String>, deployment: u64) -> Self {
        self.with_conversation(conversation_id, Some(deployment))
    }

    /// The deployment that this client is bound to, if it is.
    pub fn deployment(&self) -> Option<u64> {
        self.conversation.as_ref()?.deployment
    }

    /// [`bound_to`](Self::bound_to) if there is a deployment, and else [`in_conversation`](Self::in_conversation).
    pub fn with_conversation(&self, id: impl Into<String>, deployment: Option<u64>) -> Self {
        let conversation = Some(Arc::new(Conversation { id: id.into(), deployment }));
        Self { conversation, ..self.clone() }
    }

    /// Whose token this is, and what it may do.
    pub async fn identify(&self) -> Result<Identity> {
        self.call(IdentifyRequest {}).await
    }

    /// The application's agents and people, and whether each is working, waiting or lost.
    pub async fn agents(&self) -> Result<Vec<AgentSummary>> {
        Ok(self.call(ListAgentsRequest {}).await?.agents)
    }

    /// The case with this ID. It exists, empty, before anyone writes to it.
    pub fn case(&self, case_id: impl Into<String>) -> Case {
        Case::new(self.clone(), case_id.into())
    }

    /// The cases whose IDs start with `prefix` and that the agent may read, in order.
    pub fn cases(&self, prefix: &str) -> Listing<CaseSummary> {
        let first = ListCasesRequest { prefix: prefix.into(), ..ListCasesRequest::default() };
        self.list(first)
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

    /// Runs any operation of the schema.
    pub async fn call<R: Typed>(&self, request: R) -> Result<R::Response> {
        let mut operation: Operation = request.into();
        if let Some(unset @ None) = operation.conversation_mut() {
            *unset = self.conversation.as_deref().cloned();
        }
        R::response(retry::call(&self.router, self.policy, Checked::new(operation)?).await?)
    }

    /// For a call outside a session, which must be safe to repeat.
    pub(crate) async fn through_a_serving_node<T, F>(&self, call: impl Fn(Link) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        retry::outside_session(&self.router, self.policy, call).await
    }
}

/// A random ID, for an operation or a conversation.
pub fn fresh_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// In the schema 0 means forever, which no duration may turn into.
pub(crate) fn lifetime_ms(lifetime: Option<Duration>) -> u64 {
    lifetime.map_or(0, |it| it.as_millis().clamp(1, u64::MAX.into()) as u64)
}
