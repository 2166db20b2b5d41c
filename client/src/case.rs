//! Reading and writing one case.

use blackboard_proto::{
    BriefRequest, Conversation, Fork, GetCaseRequest, ListArtifactsRequest, ReadRequest,
    WriteRequest, change::Intent, read_request::Start,
};

use crate::{
    Artifact, Change, Client, Code, Cursor, Description, Entry, Error, Merge, Moment, Opening,
    Page, Receipt, Result, Subscription, TryStreamExt, Write,
};

/// An append-only log of entries, with revisions 1, 2, 3. Made by [`Client::case`].
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) client: Client,
    id: String,
    pub(crate) at: Option<Moment>,
}

/// The paths that have a value at one revision.
#[derive(Clone, Debug)]
pub struct Artifacts {
    /// The entry of each one's newest version, in the order of their paths.
    pub entries: Vec<Entry>,
    /// That revision. Subscribing from here delivers whatever follows.
    pub cursor: Cursor,
}

impl Case {
    pub(crate) fn new(client: Client, id: String) -> Self {
        Self { client, id, at: None }
    }

    /// The case's ID.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The client that it came from.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// One page of the entries after a revision. It holds every write acknowledged before the call.
    pub async fn read(&self, after_revision: u64) -> Result<Page> {
        self.page(Start::AfterRevision(after_revision)).await
    }

    /// Every entry of the case, page by page.
    pub async fn read_all(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.extend(&mut entries, self.read(0).await?).await?;
        Ok(entries)
    }

    /// The newest entry, unless the case is empty.
    pub async fn newest(&self) -> Result<Option<Entry>> {
        Ok(self.page(Start::Newest(1)).await?.entries.pop())
    }

    /// Appends an [`Observation`](crate::Observation) or [evidence](Change::evidence) if the case is
    /// at `expected_revision`. If not, the error is [`Code::Stale`] and holds what was missed.
    ///
    /// `operation_id` names this write among the agent's writes to the case. Sending the same
    /// change under it again, even after a crash, returns the first receipt.
    pub async fn publish(
        &self,
        expected_revision: u64,
        operation_id: impl Into<String>,
        change: impl Into<Change>,
    ) -> Result<Receipt> {
        self.present()?
            .call(self.publication(expected_revision, operation_id.into(), change.into()))
            .await
    }

    /// Reads the case, lets `decide` choose what to publish, and publishes it. If another writer
    /// got in first, `decide` runs again on the longer case. It ends the loop by choosing `None`.
    ///
    /// If the agent has already recorded `operation_id` here, this returns that receipt and decides
    /// nothing, so a host that crashed can make the same call again, until the case expires.
    ///
    /// ```no_run
    /// # use blackboard_client::{Client, Entry, Observation};
    /// # use serde_json::json;
    /// # async fn run(client: Client) -> blackboard_client::Result<()> {
    /// let refund_once = |entries: &[Entry]| {
    ///     let refunded = entries.iter().filter_map(Entry::observation).any(|it| it.tool == "refund");
    ///     async move {
    ///         (!refunded).then(|| Observation::new("refund", &json!({}), &json!(1250))).transpose()
    ///     }
    /// };
    /// client.case("A1001").decide("refund-1", refund_once).await?;
    /// # Ok(()) }
    /// ```
    pub async fn decide<F, C, E>(
        &self,
        operation_id: &str,
        mut decide: impl FnMut(&[Entry]) -> F,
    ) -> std::result::Result<Option<Receipt>, E>
    where
        F: Future<Output = std::result::Result<Option<C>, E>>,
        C: Into<Change>,
        E: From<crate::Error>,
    {
        let mut entries = self.read_all().await?;
        let mut searched = 0;
        loop {
            if let Some(receipt) = self.own_receipt(operation_id, &entries[searched..]).await? {
                return Ok(Some(receipt));
            }
            searched = entries.len();
            let Some(change) = decide(&entries).await? else { return Ok(None) };
            let revision = entries.len() as u64;
            let missed = match self.publish(revision, operation_id, change).await {
                Ok(receipt) => return Ok(Some(receipt)),
                Err(error)
                    if error.current_revision > Some(revision) && error.code() == Code::Stale =>
                {
                    error.missed
                }
                // The write of an earlier, crashed call has landed since the case was read.
                Err(error) if error.code() == Code::OperationConflict => {
                    self.extend(&mut entries, self.read(revision).await?).await?;
                    let receipt = self.own_receipt(operation_id, &entries[searched..]).await?;
                    return Ok(Some(receipt.ok_or(error)?));
                }
                Err(error) => return Err(error.into()),
            };
            let page = match missed {
                Some(page) => *page,
                None => self.read(revision).await?,
            };
            self.extend(&mut entries, page).await?;
        }
    }

    /// Every entry after a revision, once and in order, as it is recorded.
    pub fn subscribe(&self, after_revision: u64) -> Subscription {
        self.client.subscribe(Cursor::case(&self.id, after_revision))
    }

    /// Applies up to 100 changes, all or nothing.
    ///
    /// ```no_run
    /// # use blackboard_client::{Change, Client, Expect};
    /// # async fn run(client: Client) -> blackboard_client::Result<()> {
    /// let changes = [Change::put("reply.txt", Expect::New, "Sorry!"), Change::status("drafted")];
    /// client.case("A1001").write(changes).operation_id("draft-1").await?;
    /// # Ok(()) }
    /// ```
    pub fn write(&self, changes: impl IntoIterator<Item = Change>) -> Write {
        Write::new(self.clone(), changes.into_iter().collect())
    }

    /// Says what the case is for, once. It is then kept until it is erased, or its lifetime ends.
    pub fn open(&self, opening: Opening) -> Write {
        self.write([opening.into()])
    }

    /// Sets the status, to any word that the agents agree on.
    pub fn set_status(&self, status: impl Into<String>) -> Write {
        self.write([Change::status(status)])
    }

    /// Names the newest revision, for [`at`](Self::at). [`Change::checkpoint`] can name any.
    pub fn checkpoint(&self, name: impl Into<String>) -> Write {
        self.write([Change::checkpoint(name, None)])
    }

    /// Its goal, status, checkpoints and origin.
    pub async fn describe(&self) -> Result<Description> {
        let (case_id, at) = (self.id.clone(), self.at.clone());
        self.client.call(GetCaseRequest { case_id, at, conversation: None }).await
    }

    /// Who the agent is, what it holds and what waits for it, with this case's goal and plan, as text
    /// for a model's prompt. A `BriefRequest` can choose the size, the cursor and the plan.
    pub async fn brief(&self) -> Result<String> {
        let request = BriefRequest { case_id: self.id.clone(), ..BriefRequest::default() };
        Ok(self.present()?.call(request).await?.text)
    }

    /// The artifact at `path`, such as `notes/plan.md`.
    pub fn artifact(&self, path: impl Into<String>) -> Artifact {
        Artifact { case: self.clone(), path: path.into() }
    }

    /// The artifacts whose paths start with `prefix`.
    pub async fn artifacts(&self, prefix: &str) -> Result<Artifacts> {
        let (case_id, prefix, at) = (self.id.clone(), prefix.into(), self.at.clone());
        let first = ListArtifactsRequest { case_id, prefix, at, ..Default::default() };
        let mut pages = self.client.list(first);
        let mut all = Artifacts { entries: Vec::new(), cursor: Cursor::default() };
        while let Some(Artifacts { entries, cursor }) = pages.try_next().await? {
            all.entries.extend(entries);
            all.cursor = cursor;
        }
        Ok(all)
    }

    /// The case as it was at a revision or a checkpoint, to read or to fork. It takes no writes.
    pub fn at(&self, moment: impl Into<Moment>) -> Self {
        Self { at: Some(moment.into()), ..self.clone() }
    }

    /// Starts a new case with this one's observations and artifacts. It costs the same at any size.
    ///
    /// ```no_run
    /// # use blackboard_client::{Client, Patch};
    /// # async fn run(client: Client) -> blackboard_client::Result<()> {
    /// let (case, draft) = (client.case("A1001"), client.case("A1001/polite"));
    /// case.at("reviewed").fork(draft.id()).await?;
    /// draft.artifact("reply.txt").patch([Patch::prepend("Dear Ann,\n")]).await?;
    /// case.merge(draft.id()).await?;
    /// # Ok(()) }
    /// ```
    pub fn fork(&self, fork_id: impl Into<String>) -> Write {
        let fork = Fork { parent_id: self.id.clone(), at: self.at.clone() };
        self.client.case(fork_id).write([Intent::Fork(fork).into()])
    }

    /// Brings in what one of its forks has done since it was last merged, all or nothing.
    pub fn merge(&self, fork_id: impl Into<String>) -> Merge {
        Merge::new(self.clone(), fork_id.into())
    }

    /// The client, unless this handle shows the past.
    pub(crate) fn present(&self) -> Result<&Client> {
        let message = "this works only on the case as it is now, and not at a moment of its past";
        self.at.is_none().then_some(&self.client).ok_or_else(|| Error::new(Code::Invalid, message))
    }

    fn publication(
        &self,
        expected_revision: u64,
        operation_id: String,
        change: Change,
    ) -> WriteRequest {
        WriteRequest {
            case_id: self.id.clone(),
            operation_id,
            expected_revision: Some(expected_revision),
            changes: vec![change],
            ..WriteRequest::default()
        }
    }

    async fn page(&self, start: Start) -> Result<Page> {
        let (case_id, start, at) = (self.id.clone(), Some(start), self.at.clone());
        self.client.call(ReadRequest { case_id, start, at, conversation: None }).await
    }

    /// Adds `page` and the pages after it.
    async fn extend(&self, entries: &mut Vec<Entry>, mut page: Page) -> Result<()> {
        loop {
            entries.append(&mut page.entries);
            let Some(next) = page.next_after_revision else { return Ok(()) };
            page = self.read(next).await?;
        }
    }

    /// Sends again each entry that carries `operation_id`, at a revision that has passed. That can
    /// record nothing, and yields a receipt only if the entry is this agent's own.
    async fn own_receipt(&self, operation_id: &str, entries: &[Entry]) -> Result<Option<Receipt>> {
        for entry in entries.iter().filter(|entry| entry.operation_id == operation_id) {
            let change = match (&entry.evidence_id, entry.observation()) {
                (Some(evidence_id), _) => Change::evidence(evidence_id),
                (None, Some(observation)) => observation.clone().into(),
                (None, None) => continue,
            };
            let write = self.publication(entry.revision - 1, operation_id.into(), change);
            // The entry may be from another conversation than this client's.
            let conversation = Some(Conversation::default());
            match self.client.call(WriteRequest { conversation, ..write }).await {
                Ok(receipt) => return Ok(Some(receipt)),
                Err(error) if error.is_retryable() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(None)
    }
}
