//! A machine over memory, driven as a node would drive it.

use blackboard_machine::{Applied, Batch, Command, CredentialId, Memory, apply, query};
use blackboard_proto::{Checked, IssueTokenRequest, Observation, Operation, Outcome, WriteRequest};
use prost::Message;
use sha2::{Digest, Sha256};

pub const HISTORY_ID: u64 = 7;
pub const ADMIN: &str = "admin";

#[derive(Clone, Default)]
pub struct Board {
    pub state: Memory,
    /// The stamp of the next batch.
    pub clock_ms: u64,
}

/// In these tests, a token is whatever name it goes by.
pub fn credential(token: &str) -> CredentialId {
    CredentialId::from_hash(&Sha256::digest(token))
}

impl Board {
    /// A new cluster, whose default application has the agents `ann` and `bob`.
    pub fn new() -> Self {
        let mut board = Self::default();
        board.apply(vec![Command::bootstrap(HISTORY_ID, credential(ADMIN))]);
        for agent in ["ann", "bob"] {
            board.call(ADMIN, issue_token(agent, agent, "default", "default", agent)).unwrap();
        }
        board
    }

    /// Takes the commands through their encoding in the log.
    pub fn apply(&mut self, commands: Vec<Command>) -> Applied {
        let logged = Batch::new(self.clock_ms, commands).encode_to_vec();
        let batch = Batch::decode(&*logged).unwrap();
        assert!(batch.is_well_formed());
        let applied = apply(&self.state, batch).unwrap();
        self.state.write(&applied.writes);
        applied
    }

    pub fn call(&mut self, token: &str, operation: impl Into<Operation>) -> Outcome {
        let checked = Checked::new(operation)?;
        match checked.operation().writes() {
            true => {
                self.apply(vec![Command::request(credential(token), checked)]).outcomes.remove(0)
            }
            false => query(&self.state, credential(token), &checked).unwrap(),
        }
    }
}

pub fn issue_token(
    token: &str,
    agent: &str,
    tenant: &str,
    application: &str,
    operation_id: &str,
) -> IssueTokenRequest {
    IssueTokenRequest {
        operation_id: operation_id.into(),
        tenant: tenant.into(),
        application: application.into(),
        agent: agent.into(),
        token_sha256: Sha256::digest(token).to_vec(),
    }
}

pub fn write(
    case: &str,
    expected: Option<u64>,
    operation_id: &str,
    results: &[String],
) -> WriteRequest {
    let publish = |result: &String| {
        Observation { tool: "tool".into(), result_json: result.clone(), ..Observation::default() }
            .into()
    };
    WriteRequest {
        case_id: case.into(),
        operation_id: operation_id.into(),
        expected_revision: expected,
        changes: results.iter().map(publish).collect(),
    }
}
