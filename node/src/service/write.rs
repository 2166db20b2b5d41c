//! A write's way to its outcome, and what a stale writer is told.

use blackboard_machine::{self as machine, Caller, Command};
use blackboard_proto::{Checked, Code, Error, Operation, Outcome};

use super::{Holder, Service, proposer::Proposed};

impl Service {
    pub(super) async fn write(&self, caller: &Caller, checked: Checked) -> Outcome {
        self.write_at(caller, checked).await?.1
    }

    /// With the index of the entry that decided it.
    pub(super) async fn write_at(
        &self,
        caller: &Caller,
        checked: Checked,
    ) -> Result<(u64, Outcome), Error> {
        let (guard, preview) = match checked.operation() {
            Operation::Write(write) => (
                write.expected_revision.map(|it| (write.case_id.clone(), it)),
                self.read(|view| machine::preview(view, caller, write))?,
            ),
            _ => Default::default(),
        };
        let (mut command, mut may_be_outrun) = (Command::request(caller.id(), checked), true);
        if preview.case_is_erased {
            Box::pin(self.barrier.wait()).await?;
            self.read(|view| machine::rehearse(view, caller, &command))??;
        }
        let (index, mut outcome) = loop {
            let (holder, guard) = (Holder::of(caller), guard.as_ref().filter(|_| may_be_outrun));
            match self.proposer.propose(holder, preview.copied_bytes, command, guard).await? {
                (index, Proposed::Applied(outcome)) => break (index, outcome),
                (index, Proposed::Outrun(outrun)) => {
                    // The rival's entry does for this refusal what a quorum check does for a read.
                    self.barrier.catch_up(index).await?;
                    if let Err(refusal) =
                        self.read(|view| machine::rehearse(view, caller, &outrun))?
                    {
                        break (index, Err(refusal));
                    }
                    (command, may_be_outrun) = (*outrun, false);
                }
            }
        };
        if let Err(error) = &mut outcome
            && let (Code::Stale, Some(current), Some((case_id, expected))) =
                (error.code(), error.current_revision, guard)
            && self.barrier.catch_up(index).await.is_ok()
        {
            let missed = self
                .read_for(caller, |view| {
                    machine::missed_page(view, caller, &case_id, expected, current)
                })
                .await;
            error.missed = missed.ok().flatten().map(Box::new);
        }
        Ok((index, outcome))
    }
}
