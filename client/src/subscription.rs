//! A subscription is a cursor and one poll at a time. So it asks for no more than its reader takes,
//! and resuming on another node is just the next poll.

use std::{
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use blackboard_proto::{PollRequest, PollResponse};
use futures::{Stream, StreamExt, stream::BoxStream};

use crate::{Client, Cursor, Entry, Result, polls::Polls};

/// A stream of entries that outlasts any failover or outage.
///
/// It ends only after an error that waiting cannot mend, such as an expired case, or when it fails
/// to reach the cluster at its very start, since the address may be wrong.
pub struct Subscription {
    pages: BoxStream<'static, Result<Arc<PollResponse>>>,
    page: Option<Arc<PollResponse>>,
    /// How many of the page's entries have been handed out.
    given: usize,
    cursor: Cursor,
}

impl Subscription {
    pub(crate) fn new(client: Client, polls: Arc<Polls>, cursor: Cursor) -> Self {
        let first = PollRequest { cursor: Some(cursor.clone()), ..PollRequest::default() };
        let pages = async_stream::try_stream! {
            let mut page = Arc::new(Box::pin(client.call(first)).await?);
            loop {
                let end = page.cursor.clone().unwrap_or_default();
                yield page;
                page = polls.after(&client, end).await?;
            }
        };
        Self { pages: Box::pin(pages), page: None, given: 0, cursor }
    }

    /// The place after the last entry that the stream gave. It is a serde type: save it, and pass
    /// it to [`Client::subscribe`] to go on from here.
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }
}

impl Stream for Subscription {
    type Item = Result<Entry>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(entry) =
                self.page.as_ref().and_then(|it| it.entries.get(self.given)).cloned()
            {
                self.given += 1;
                self.cursor.pass(&entry);
                return Poll::Ready(Some(Ok(entry)));
            }
            if let Some(page) = self.page.take()
                && let Some(end) = &page.cursor
            {
                self.cursor.after = end.after;
            }
            let Some(page) = ready!(self.pages.poll_next_unpin(cx)?) else {
                return Poll::Ready(None);
            };
            self.cursor.history_id = page.cursor.as_ref().map_or(0, |end| end.history_id);
            (self.page, self.given) = (Some(page), 0);
        }
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscription").field(&self.cursor).finish()
    }
}
