//! Finding what others have learned.

use std::time::{SystemTime, UNIX_EPOCH};

use blackboard_proto::{
    GetActivityRequest, GetConnectionsRequest, SearchRequest, search_request::Scope,
};
use futures::future::BoxFuture;

use crate::{Activity, Case, Client, Connections, EntryKind, Hits, Result};

/// A search that is made when this is awaited. It sees every write acknowledged before that.
///
/// ```no_run
/// # use blackboard_client::{Client, EntryKind};
/// # async fn run(client: Client) -> blackboard_client::Result<()> {
/// for hit in client.search("token expiry auth.ts:42").kinds([EntryKind::Finding]).await?.hits {
///     println!("{}: {}", hit.item.unwrap_or_default().title, hit.snippet);
/// }
/// # Ok(()) }
/// ```
#[must_use = "nothing is searched until this is awaited"]
#[derive(Debug)]
pub struct Search {
    client: Result<Client>,
    request: SearchRequest,
}

impl Client {
    /// Searches every case that the agent may read. What stands in double quotes must occur.
    pub fn search(&self, query: impl Into<String>) -> Search {
        Search {
            client: Ok(self.clone()),
            request: SearchRequest { query: query.into(), ..Default::default() },
        }
    }

    /// The newest entries under a prefix, who wrote them where, and the application's statistics.
    pub async fn activity(&self, prefix: &str) -> Result<Activity> {
        self.call(GetActivityRequest { case_prefix: prefix.into(), ..Default::default() }).await
    }
}

impl Case {
    /// Searches this case, with what it has inherited if it is a fork.
    pub fn search(&self, query: impl Into<String>) -> Search {
        let scope = Some(Scope::CaseId(self.id().into()));
        Search {
            client: self.present().cloned(),
            request: SearchRequest { query: query.into(), scope, ..Default::default() },
        }
    }

    /// What the item at a revision cites or depends on, and what cites it or depends on it.
    pub async fn connections(&self, revision: u64) -> Result<Connections> {
        let request =
            GetConnectionsRequest { case_id: self.id().into(), revision, ..Default::default() };
        self.present()?.call(request).await
    }
}

impl Search {
    /// Only in the cases whose IDs start with this.
    pub fn under(mut self, prefix: impl Into<String>) -> Self {
        self.request.scope = Some(Scope::CasePrefix(prefix.into()));
        self
    }

    /// Only entries of these kinds, if there are any.
    pub fn kinds(mut self, kinds: impl IntoIterator<Item = EntryKind>) -> Self {
        self.request.kinds = kinds.into_iter().map(Into::into).collect();
        self
    }

    /// Only this agent's, unless the name is empty.
    pub fn author(mut self, name: impl Into<String>) -> Self {
        self.request.author = name.into();
        self
    }

    /// Only those recorded from the one time, and before the other.
    pub fn between(mut self, since: Option<SystemTime>, until: Option<SystemTime>) -> Self {
        let ms = |time: SystemTime| {
            time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
        };
        (self.request.since_ms, self.request.until_ms) = (since.map_or(0, ms), until.map(ms));
        self
    }

    /// Passes over `skip` hits, and gives up to `limit`. The default is the first ten.
    pub fn page(mut self, skip: u32, limit: u32) -> Self {
        (self.request.skip, self.request.limit) = (skip, limit);
        self
    }

    /// Leaves out the search by meaning.
    pub fn words_only(mut self, words_only: bool) -> Self {
        self.request.words_only = words_only;
        self
    }
}

impl IntoFuture for Search {
    type Output = Result<Hits>;
    type IntoFuture = BoxFuture<'static, Result<Hits>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { self.client?.call(self.request).await })
    }
}
