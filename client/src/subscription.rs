//! A subscription is a cursor and one poll at a time. So it asks for no more than its reader takes,
//! and resuming on another node is just the next poll.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
    vec,
};

use blackboard_proto::{PollRequest, PollResponse};
use futures::{Stream, StreamExt, stream::BoxStream};

use crate::{Client, Cursor, Entry, Result};

/// How long one poll waits on the node before the next takes its place.
const WAIT_MS: u32 = 30_000;

/// A stream of entries that outlasts any failover or outage.
///
/// It ends only after an error that waiting cannot mend, such as an expired case, or when it fails
/// to reach the cluster at its very start, since the address may be wrong.
pub struct Subscription {
    pages: BoxStream<'static, Result<PollResponse>>,
    entries: vec::IntoIter<Entry>,
    cursor: Cursor,
    /// Where the page that is being handed out ends.
    page_end: u64,
}

impl Subscription {
    pub(crate) fn new(client: Client, cursor: Cursor) -> Self {
        let mut request = PollRequest { cursor: Some(cursor.clone()), wait_ms: 0 };
        let pages = async_stream::try_stream! {
            loop {
                let started = request.wait_ms > 0;
                let page = match client.call(request.clone()).await {
                    Err(error) if started && error.is_retryable() => continue,
                    page => page?,
                };
                request = PollRequest { cursor: page.cursor.clone(), wait_ms: WAIT_MS };
                yield page;
            }
        };
        Self {
            pages: Box::pin(pages),
            entries: Vec::new().into_iter(),
            page_end: cursor.after,
            cursor,
        }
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
            if let Some(entry) = self.entries.next() {
                self.cursor.pass(&entry);
                return Poll::Ready(Some(Ok(entry)));
            }
            self.cursor.after = self.page_end;
            let Some(page) = ready!(self.pages.poll_next_unpin(cx)?) else {
                return Poll::Ready(None);
            };
            let end = page.cursor.unwrap_or_default();
            (self.page_end, self.cursor.history_id) = (end.after, end.history_id);
            self.entries = page.entries.into_iter();
        }
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscription").field(&self.cursor).finish()
    }
}
