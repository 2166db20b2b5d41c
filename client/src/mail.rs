//! Sending messages, and the inbox.

use std::time::Duration;

use blackboard_proto::{
    GetMessageRequest, MarkMailRequest, ReadInboxRequest, limits::PAGE_ENTRIES,
};

use crate::{
    Case, Client, Entry, Listing, Mail, NewMessage, Result, TryStreamExt, Write, retry::patiently,
};

impl Case {
    /// Sends a note, an ask or a reply. Its ID is the receipt's revision.
    ///
    /// ```no_run
    /// # use blackboard_client::{Client, NewMessage};
    /// # use std::time::Duration;
    /// # async fn run(client: Client) -> blackboard_client::Result<()> {
    /// let case = client.case("A1001");
    /// let asked = case.send(NewMessage::ask("supervisor", "May I refund it?")).await?;
    /// let reply = case.wait_for_reply(asked.revision, Duration::from_secs(600)).await?;
    /// # Ok(()) }
    /// ```
    pub fn send(&self, message: NewMessage) -> Write {
        self.write([message.into()])
    }

    /// A message, when it was delivered and read, and its first reply.
    pub async fn message(&self, message_id: u64) -> Result<Mail> {
        self.look_up(message_id, 0).await
    }

    /// The first reply to a message, unless none comes in time. It waits through any outage. The
    /// reply is in the asker's inbox too, until that marks it as read.
    pub async fn wait_for_reply(
        &self,
        message_id: u64,
        patience: Duration,
    ) -> Result<Option<Entry>> {
        let is_unanswered =
            |found: &Result<Mail>| found.as_ref().is_ok_and(|it| it.reply.is_none());
        Ok(patiently(patience, |wait_ms| self.look_up(message_id, wait_ms), is_unanswered)
            .await?
            .reply)
    }

    async fn look_up(&self, message_id: u64, wait_ms: u32) -> Result<Mail> {
        let request = GetMessageRequest {
            case_id: self.id().into(),
            message_id,
            wait_ms,
            conversation: None,
        };
        Ok(*self.client.call(request).await?.mail.unwrap_or_default())
    }
}

impl Client {
    /// The agent's unread messages, oldest first, which then count as delivered. They come again
    /// until they are [marked as read](Self::mark_read).
    pub async fn inbox(&self) -> Result<Vec<Mail>> {
        let mail: Vec<_> = self.mail(false).try_collect().await?;
        self.mark(
            mail.iter().filter(|it| it.delivered_at_ms.is_none()).map(Mail::sequence).collect(),
            false,
        )
        .await?;
        Ok(mail)
    }

    /// Every message to the agent, read or not. This marks nothing.
    pub fn all_mail(&self) -> Listing<Mail> {
        self.mail(true)
    }

    /// Takes messages out of the inbox, by their [numbers](Mail::sequence).
    pub async fn mark_read(&self, sequences: impl IntoIterator<Item = u64>) -> Result<()> {
        self.mark(sequences.into_iter().collect(), true).await
    }

    fn mail(&self, all: bool) -> Listing<Mail> {
        self.list(ReadInboxRequest { all, ..Default::default() })
    }

    async fn mark(&self, sequences: Vec<u64>, read: bool) -> Result<()> {
        for sequences in sequences.chunks(PAGE_ENTRIES) {
            self.call(MarkMailRequest { sequences: sequences.into(), read }).await?;
        }
        Ok(())
    }
}
