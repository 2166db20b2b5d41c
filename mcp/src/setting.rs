//! What the host fixes, and no model can change.

use blackboard_client::ClaimToken;
use blackboard_proto::{DEFAULT_CURSOR, MAIN_CASE};
use sha2::{Digest, Sha256};

/// Where an agent's tools act. Its identity comes from the client's token.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    /// The case of the calls that name none, and of the plan.
    pub case_id: Option<String>,
    /// Owns the plan, the claims and the evidence.
    pub conversation: Option<String>,
    /// Under any other deployment, calls are refused.
    pub deployment: Option<u64>,
    /// The named cursor that `wait` moves.
    pub cursor: Option<String>,
    /// Every write passes only while the agent has this claim.
    pub claim: Option<ClaimToken>,
    /// Tells this caller's claims from others' if there is no conversation.
    pub caller: String,
}

impl Setting {
    /// The default case.
    pub fn case_id(&self) -> &str {
        self.case_id.as_deref().unwrap_or(MAIN_CASE)
    }

    /// Conversations that share an agent's name must not take each other's news, and one in another
    /// case must not go on following the last one's.
    pub fn cursor(&self) -> String {
        let name = self.conversation.as_deref().unwrap_or(DEFAULT_CURSOR);
        match (&self.cursor, self.case_id()) {
            (Some(cursor), _) => cursor.clone(),
            (None, MAIN_CASE) => name.into(),
            (None, case_id) => hex::encode(Sha256::digest(format!("{name:?} {case_id}"))),
        }
    }

    pub(crate) fn holder(&self) -> String {
        self.conversation.clone().unwrap_or_else(|| format!("token {}", self.caller))
    }
}
