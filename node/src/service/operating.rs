//! What an operator has the nodes themselves do. The machine only notes it in the audit log.

use blackboard_machine::{Caller, Command, Note, levels};
use blackboard_proto::{
    AuditEvent, ChangeMemberRequest, Code, CompareReplicasResponse, Error, MemberChange,
    StatusResponse,
};
use tokio::time::Instant;

use super::Service;
use crate::limits;

impl Service {
    pub async fn status(&self, caller: &Caller) -> Result<StatusResponse, Error> {
        caller.operator()?;
        Ok(self.cluster.status().await)
    }

    pub async fn change_member(
        &self,
        caller: &Caller,
        request: ChangeMemberRequest,
    ) -> Result<bool, Error> {
        self.authorize(caller).await?;
        let action = match request.change() {
            MemberChange::Add => "add_member",
            MemberChange::Promote => "promote_member",
            MemberChange::Remove => "remove_member",
            MemberChange::Lead | MemberChange::Unspecified => "move_leadership",
        };
        let note = note(action, &request.name);
        let changed = self.cluster.change_member(request).await?;
        // It is noted even if nothing changed, since an earlier attempt may have been cut off here.
        self.commit_alone(Command::note(caller.id(), note)).await.map_err(|_| {
            Error::new(Code::OutcomeUnknown, "the change is not in the audit log; ask for it again")
        })?;
        Ok(changed)
    }

    pub async fn compare_replicas(
        &self,
        caller: &Caller,
    ) -> Result<CompareReplicasResponse, Error> {
        self.authorize(caller).await?;
        let note = Note { checkpoint: true, ..note("compare_replicas", "") };
        let index = self.commit_alone(Command::note(caller.id(), note)).await?;
        Ok(self.cluster.compare_at(index).await)
    }

    /// Checks the token as the machine would have: in order with every write before the call.
    pub(super) async fn authorize(&self, caller: &Caller) -> Result<(), Error> {
        caller.operator()?;
        self.check_serving()?;
        self.barrier.wait().await?;
        self.look_up(caller.id())?;
        if self.cluster.state.applied().level < levels::OPERATIONS {
            let message = format!(
                "this needs feature level {}; `blackboard status` says which member holds it back",
                levels::OPERATIONS
            );
            return Err(Error::new(Code::Unavailable, message));
        }
        Ok(())
    }

    /// Commits a command in an entry of its own, and returns that entry's index.
    pub(super) async fn commit_alone(&self, command: Command) -> Result<u64, Error> {
        Ok(self.cluster.commit(vec![command], Instant::now() + limits::LEADER_WAIT).await?.index)
    }
}

pub fn note(action: &str, subject: &str) -> Note {
    let event =
        AuditEvent { action: action.into(), subject: subject.into(), ..AuditEvent::default() };
    Note { event, checkpoint: false }
}
