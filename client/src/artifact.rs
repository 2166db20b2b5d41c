//! Reading and changing the value at one path.

use std::ops::Range;

use blackboard_proto::{DiffArtifactRequest, ListVersionsRequest, ReadArtifactRequest};

use crate::{
    Case, Change, Code, Cursor, Entry, Expect, Listing, Moment, Patch, Receipt, Result,
    Subscription, Value, Version, Write,
};

/// A value at a path of a case, with every version kept. A version's number is the revision that
/// wrote it. Made by [`Case::artifact`].
///
/// ```no_run
/// # use blackboard_client::{Client, Expect, Patch};
/// # async fn run(client: Client) -> blackboard_client::Result<()> {
/// let plan = client.case("A1001").artifact("plan.md");
/// plan.write(Expect::New, "- [ ] refund\n- [ ] apologise\n").await?;
/// plan.patch([Patch::replace("[ ] refund", "[x] refund")]).await?;
///
/// let read = plan.read().await?;
/// plan.write(Expect::Version(read.version()), "All done.\n").await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Artifact {
    pub(crate) case: Case,
    pub(crate) path: String,
}

impl Artifact {
    /// The newest version, or [`Code::NotFound`] if the path has no value.
    pub async fn read(&self) -> Result<Version> {
        self.read_range(0..u64::MAX).await
    }

    /// The same, with only those of its bytes that lie in `range`.
    pub async fn read_range(&self, Range { start, end }: Range<u64>) -> Result<Version> {
        let (case_id, path, at) = self.place();
        let (offset, length) = (start, Some(end.saturating_sub(start)));
        let request = ReadArtifactRequest { case_id, path, at, offset, length, conversation: None };
        self.case.client.call(request).await
    }

    /// The newest version, unless the path has no value.
    pub async fn find(&self) -> Result<Option<Version>> {
        match self.read().await {
            // A moment that the case lacks is not found either.
            Err(error) if error.code() == Code::NotFound && self.case.at.is_some() => {
                self.case.newest().await.map(|_| None)
            }
            Err(error) if error.code() == Code::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// The artifact as it was at a revision or a checkpoint.
    pub fn at(&self, moment: impl Into<Moment>) -> Self {
        self.case.at(moment).artifact(&self.path)
    }

    /// The entry of each version, newest first, deletions included.
    pub fn history(&self) -> Listing<Entry> {
        let (case_id, path, at) = self.place();
        let first = ListVersionsRequest { case_id, path, at, conversation: None };
        self.case.client.list(first)
    }

    /// What has changed since an earlier moment, as a unified diff. It is empty if nothing has.
    pub async fn diff(&self, since: impl Into<Moment>) -> Result<String> {
        let ((case_id, path, at), since) = (self.place(), Some(since.into()));
        Ok(self
            .case
            .client
            .call(DiffArtifactRequest { case_id, path, since, at, conversation: None })
            .await?
            .diff)
    }

    /// Writes a new version, whose number is the receipt's revision. If the path is not as
    /// expected, the error is [`Code::Conflict`], and its `conflicts` hold the current version.
    pub fn write(&self, expect: Expect, value: impl Into<Value>) -> Write {
        self.case.write([Change::put(&self.path, expect, value)])
    }

    /// Has the node edit the newest version, so agents that edit other parts never conflict. To
    /// insist on a version as well, use [`Change::patch`].
    pub fn patch(&self, patches: impl Into<Vec<Patch>>) -> Write {
        self.case.write([Change::patch(&self.path, Expect::Anything, patches)])
    }

    /// Ends the value. Its versions stay.
    pub fn delete(&self, expect: Expect) -> Write {
        self.case.write([Change::delete(&self.path, expect)])
    }

    /// Writes what `edit` makes of the value, or of `None` for a new path. If another writer got in
    /// first, `edit` runs again on their value.
    pub async fn update(
        &self,
        mut edit: impl FnMut(Option<Value>) -> Result<Value>,
    ) -> Result<Receipt> {
        loop {
            let found = self.find().await?;
            let expect = found.as_ref().map_or(Expect::New, |it| Expect::Version(it.version()));
            match self.write(expect, edit(found.map(Version::into_value))?).await {
                Err(error) if error.code() == Code::Conflict => {}
                written => return written,
            }
        }
    }

    /// The entry of each version after a revision, once and in order, as it is recorded.
    pub fn subscribe(&self, after_revision: u64) -> Subscription {
        self.case.client.subscribe(Cursor::case(self.case.id(), after_revision).at_path(&self.path))
    }

    fn place(&self) -> (String, String, Option<Moment>) {
        (self.case.id().into(), self.path.clone(), self.case.at.clone())
    }
}
