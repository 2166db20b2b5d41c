//! Writes that are sent when they are awaited.

use std::sync::Arc;

use blackboard_proto::{PlanMergeRequest, WriteRequest, change::Intent};
use futures::future::BoxFuture;
use tokio::sync::watch;

use crate::{
    Case, Change, ClaimToken, MergePreview, Moment, Receipt, Resolution, Result, claim::Tenure,
    client::fresh_id,
};

/// Changes to one case, applied all or nothing. Each takes a revision, in order, and the receipt has
/// the last.
#[must_use = "nothing is written until this is awaited"]
#[derive(Debug)]
pub struct Write {
    case: Case,
    operation_id: Option<String>,
    expected_revision: Option<u64>,
    claim: Option<Box<ClaimToken>>,
    changes: Vec<Change>,
    /// It stays last, whatever is added.
    last: Option<Change>,
    /// That of a claim which the write ends.
    ends: Option<Arc<watch::Sender<Tenure>>>,
}

impl Write {
    pub(crate) fn new(case: Case, changes: Vec<Change>) -> Self {
        Self {
            case,
            operation_id: None,
            expected_revision: None,
            claim: None,
            changes,
            last: None,
            ends: None,
        }
    }

    pub(crate) fn ending_in(self, last: Change, ends: Option<Arc<watch::Sender<Tenure>>>) -> Self {
        Self { last: Some(last), ends, ..self }
    }

    /// Names the write, so that sending it again after a crash returns the first receipt. Without
    /// this it gets a random ID, which holds across the retries of this one call.
    pub fn operation_id(self, operation_id: impl Into<String>) -> Self {
        Self { operation_id: Some(operation_id.into()), ..self }
    }

    /// Passes only if this is the case's newest revision. A write that publishes needs it.
    pub fn expected_revision(self, revision: u64) -> Self {
        Self { expected_revision: Some(revision), ..self }
    }

    /// Passes only while the agent has this claim, which may be in another case. If it does not, the
    /// error is [`ClaimLost`](crate::Code::ClaimLost).
    pub fn under(self, claim: &ClaimToken) -> Self {
        Self { claim: Some(claim.clone().into()), ..self }
    }

    /// Adds a change to the same write.
    pub fn and(mut self, change: impl Into<Change>) -> Self {
        self.changes.push(change.into());
        self
    }
}

impl IntoFuture for Write {
    type Output = Result<Receipt>;
    type IntoFuture = BoxFuture<'static, Result<Receipt>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { case, operation_id, expected_revision, claim, mut changes, last, ends } = self;
        changes.extend(last);
        let (case_id, operation_id) = (case.id().into(), operation_id.unwrap_or_else(fresh_id));
        let request = WriteRequest {
            case_id,
            operation_id,
            expected_revision,
            changes,
            claim,
            conversation: None,
        };
        Box::pin(async move {
            let receipt = case.present()?.call(request).await?;
            ends.into_iter().for_each(|it| drop(it.send_replace(Tenure::Over)));
            Ok(receipt)
        })
    }
}

/// A merge of a fork into its parent. Made by [`Case::merge`].
#[must_use = "nothing is merged until this is awaited"]
#[derive(Debug)]
pub struct Merge {
    write: Write,
    merge: blackboard_proto::Merge,
}

impl Merge {
    pub(crate) fn new(parent: Case, fork_id: String) -> Self {
        let merge = blackboard_proto::Merge { fork_id, ..Default::default() };
        Self { write: Write::new(parent, Vec::new()), merge }
    }

    /// Decides conflicts for one side. By default they fail the merge, and the error lists them.
    pub fn resolution(mut self, resolution: Resolution) -> Self {
        self.merge.set_resolution(resolution);
        self
    }

    /// Stops at a revision or a checkpoint of the fork. A later merge goes on from there.
    pub fn through(mut self, moment: impl Into<Moment>) -> Self {
        self.merge.through = Some(moment.into());
        self
    }

    /// See [`Write::operation_id`].
    pub fn operation_id(self, operation_id: impl Into<String>) -> Self {
        Self { write: self.write.operation_id(operation_id), ..self }
    }

    /// See [`Write::under`].
    pub fn under(self, claim: &ClaimToken) -> Self {
        Self { write: self.write.under(claim), ..self }
    }

    /// Says what it would do, and changes nothing.
    pub async fn dry_run(self) -> Result<MergePreview> {
        let (case_id, merge) = (self.write.case.id().into(), Some(self.merge.into()));
        self.write
            .case
            .present()?
            .call(PlanMergeRequest { case_id, merge, conversation: None })
            .await
    }
}

impl IntoFuture for Merge {
    type Output = Result<Receipt>;
    type IntoFuture = BoxFuture<'static, Result<Receipt>>;

    fn into_future(self) -> Self::IntoFuture {
        self.write.and(Intent::Merge(self.merge)).into_future()
    }
}
