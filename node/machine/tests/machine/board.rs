//! A machine over memory, driven as a node would drive it.

use std::collections::HashMap;

use blackboard_machine::{
    Applied, Batch, Caller, Command, CredentialId, Memory, Wake, apply, authenticate,
    next_deadline_ms, query,
};
use blackboard_proto::{
    CaptureRequest, Checked, Conversation, EraseApplicationRequest, EraseCaseRequest,
    EraseTenantRequest, Grants, IssueTokenRequest, Member, Observation, Operation, Outcome, Typed,
    WriteRequest,
};
use prost::Message;
use sha2::{Digest, Sha256};

pub const HISTORY_ID: u64 = 7;
pub const ADMIN: &str = "admin";

#[derive(Default)]
pub struct Board {
    pub state: Memory,
    /// The stamp of the next batch.
    pub clock_ms: u64,
    sessions: HashMap<String, Caller>,
}

/// In these tests, a token is whatever name it goes by.
pub fn credential(token: &str) -> CredentialId {
    CredentialId::from_hash(&hash(token))
}

pub fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

impl Board {
    /// A new cluster, whose default application has the agents `ann` and `bob`.
    pub fn new() -> Self {
        let mut board = Self::default();
        board.apply(vec![Command::bootstrap(HISTORY_ID, [1; 32], credential(ADMIN))]);
        for agent in ["ann", "bob"] {
            board.call(ADMIN, issue_token(agent, "default/default")).unwrap();
        }
        board
    }

    /// Takes the commands through their encoding in the log.
    pub fn apply(&mut self, commands: Vec<Command>) -> Applied {
        let logged = Batch::new(self.clock_ms, commands).encode_to_vec();
        let batch = Batch::decode(&*logged).unwrap();
        assert!(batch.is_well_formed());
        let replayed = blackboard_machine::replay(&self.state, batch.clone()).unwrap();
        let applied = apply(&self.state, batch).unwrap();
        assert!(applied.writes.iter().eq(replayed.writes.iter()), "replicas must store the same");
        self.state.write(&applied.writes);
        applied
    }

    pub fn call(&mut self, token: &str, operation: impl Into<Operation>) -> Outcome {
        let checked = Checked::new(operation)?;
        self.sessions.entry(token.into()).or_insert_with(|| {
            let found = authenticate(&self.state, credential(token)).unwrap();
            found.unwrap_or(Caller::founder(credential(token)))
        });
        match checked.operation().writes() {
            true => {
                self.apply(vec![Command::request(credential(token), checked)]).outcomes.remove(0)
            }
            false => query(&self.state, self.caller(token), &checked).unwrap(),
        }
    }

    /// As a session holds it: looked up once, however long ago.
    pub fn caller(&self, token: &str) -> &Caller {
        &self.sessions[token]
    }

    pub fn ask<R: Typed>(&mut self, token: &str, request: R) -> R::Response {
        R::response(self.call(token, request).unwrap()).unwrap()
    }

    /// Ticks, and goes on while anything is due.
    pub fn settle(&mut self) -> Vec<Wake> {
        let mut wakes = Vec::new();
        loop {
            let tick = self.apply(vec![Command::tick(u64::MAX)]);
            wakes.extend(tick.wakes);
            if next_deadline_ms(&self.state, tick.time_ms).unwrap().is_none() {
                return wakes;
            }
        }
    }

    pub fn records_holding(&self, text: &str) -> usize {
        let holds = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(text);
        self.state.0.iter().filter(|(key, value)| holds(key) || holds(value)).count()
    }
}

/// `TENANT/APPLICATION`, or a tenant alone.
pub fn split(path: &str) -> (String, String) {
    let (tenant, application) = path.split_once('/').unwrap_or((path, ""));
    (tenant.into(), application.into())
}

/// For the agent that has the token's name.
pub fn issue_token(token: &str, path: &str) -> IssueTokenRequest {
    let ((tenant, application), token_sha256) = (split(path), hash(token));
    let (operation_id, name) = (token.into(), token.into());
    IssueTokenRequest {
        operation_id,
        tenant,
        application,
        name,
        token_sha256,
        ..Default::default()
    }
}

/// From the notation that the `deploy` step describes.
pub fn member(text: &str) -> Member {
    let (name, words) = text.split_once(':').unwrap_or((text, ""));
    let has = |word| words.split(',').any(|it| it == word);
    let ending =
        |end| words.split(',').filter_map(|it| it.strip_suffix(end)).map(String::from).collect();
    let starting = |start| {
        words.split(',').filter_map(|it| it.strip_prefix(start)).map(String::from).collect()
    };
    Member {
        name: name.into(),
        person: has("person"),
        grants: Some(Grants {
            read: has("read"),
            publish: has("publish"),
            artifacts: has("artifacts"),
            manage: has("manage"),
            tasks: has("tasks"),
            work: has("work"),
            sign_off: has("sign_off"),
            plans: has("plans"),
            findings: has("findings"),
            case_prefixes: ending("*"),
        }),
        reading_tools: ending("()"),
        sends_to: starting(">"),
        accept_from: starting("<"),
        capabilities: starting("+"),
        ..Member::default()
    }
}

pub fn capture(agent: &str, tool: &str, result: &str) -> CaptureRequest {
    let observation =
        Observation { tool: tool.into(), result_json: result.into(), ..Default::default() };
    let conversation = Some(Conversation { id: "chat".into(), deployment: None });
    CaptureRequest { agent: agent.into(), conversation, observation: Some(observation.into()) }
}

pub fn erase(operation_id: &str, path: &str, case_id: Option<&str>) -> Operation {
    let ((tenant, application), operation_id) = (split(path), operation_id.into());
    match case_id.map(String::from) {
        Some(case_id) => {
            EraseCaseRequest { operation_id, tenant, application, case_id, with_forks: false }
                .into()
        }
        None if application.is_empty() => EraseTenantRequest { operation_id, tenant }.into(),
        None => EraseApplicationRequest { operation_id, tenant, application }.into(),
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
        ..WriteRequest::default()
    }
}
