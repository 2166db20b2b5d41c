//! Waiting for what an agent depends on, from a place that the cluster keeps.

use std::time::{Duration, Instant};

use blackboard_proto::{AcknowledgeRequest, FollowRequest, Progress, WaitRequest};

use crate::{Client, Interest, News, Result, retry::patiently};

/// A named cursor of the agent's. Give each of its processes one. Made by [`Client::follower`].
///
/// ```no_run
/// # use blackboard_client::{Client, Interest};
/// # use std::time::Duration;
/// # async fn run(client: Client) -> blackboard_client::Result<()> {
/// let follower = client.follower("main loop");
/// follower.follow([Interest::prefix("orders/")]).await?;
/// while let Some(news) = follower.wait(Duration::MAX).await? {
///     println!("{} entries and {} messages", news.entries.len(), news.mail.len());
///     follower.acknowledge(&news).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Follower {
    client: Client,
    name: String,
}

impl Client {
    /// The agent's cursor of this name.
    pub fn follower(&self, name: impl Into<String>) -> Follower {
        Follower { client: self.clone(), name: name.into() }
    }
}

impl Follower {
    /// Says what it depends on, besides mail. A new cursor starts now, and an old one keeps its place.
    pub async fn follow(&self, interests: impl IntoIterator<Item = Interest>) -> Result<()> {
        self.declare(interests.into_iter().collect(), false).await
    }

    /// Deletes the cursor.
    pub async fn forget(&self) -> Result<()> {
        self.declare(Vec::new(), true).await
    }

    /// What has happened since the cursor, unless nothing does in time. It waits through any outage.
    /// The same news comes again until it is [acknowledged](Self::acknowledge).
    pub async fn wait(&self, patience: Duration) -> Result<Option<News>> {
        let started = Instant::now();
        loop {
            let look = async |wait_ms| {
                let news = self
                    .client
                    .call(WaitRequest { cursor: self.name.clone(), wait_ms, ..Default::default() })
                    .await?;
                // Otherwise each wait would go through the same entries again.
                if is_empty(&news) {
                    self.acknowledge(&news).await?;
                }
                Ok(news)
            };
            match patiently(patience.saturating_sub(started.elapsed()), look, |it| {
                it.as_ref().is_ok_and(is_empty)
            })
            .await?
            {
                news if !is_empty(&news) => return Ok(Some(news)),
                news if !news.more => return Ok(None),
                _ => {}
            }
        }
    }

    /// Moves the cursor past this news, and marks its mail as delivered.
    pub async fn acknowledge(&self, news: &News) -> Result<()> {
        self.move_to(news.progress.unwrap_or_default()).await
    }

    /// The same, from the news's `progress`.
    pub async fn move_to(&self, progress: Progress) -> Result<()> {
        self.client
            .call(AcknowledgeRequest { cursor: self.name.clone(), progress: Some(progress) })
            .await
            .map(drop)
    }

    async fn declare(&self, interests: Vec<Interest>, forget: bool) -> Result<()> {
        let request =
            FollowRequest { cursor: self.name.clone(), interests, forget, conversation: None };
        self.client.call(request).await.map(drop)
    }
}

fn is_empty(news: &News) -> bool {
    news.entries.is_empty() && news.mail.is_empty()
}
