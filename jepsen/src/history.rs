//! What the clients asked, and what they were told.
//!
//! Each append carries the number of its call, in a field that is no part of its content. So an
//! entry shows which of several calls with one operation ID recorded it.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
};

use blackboard_client::Code;
use serde::Serialize;

/// Microseconds since the run began.
pub type Micros = u64;

/// Every space, which is an application of some tenant, has cases of the same names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct CaseKey {
    pub space: usize,
    pub number: u64,
}

impl CaseKey {
    /// The prefix of the cases with odd numbers.
    pub const ODD: &str = "1/";

    pub fn id(self) -> String {
        format!("{}/{}", self.number % 2, self.number)
    }
}

/// What a write is known by, and its content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Write {
    pub agent: usize,
    pub operation_id: u64,
    pub value: u64,
}

impl Write {
    pub fn name(self) -> (usize, u64) {
        (self.agent, self.operation_id)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Receipt {
    pub revision: u64,
    pub position: u64,
    pub time_ms: u64,
}

/// An entry. Its space is the one that its payload names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Fact {
    pub case: CaseKey,
    pub write: Write,
    pub receipt: Receipt,
    pub call: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Append { write: Write, expected: u64 },
    ReadAfter(u64),
    ReadNewest,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Recorded(Receipt),
    Page { revision: u64, facts: Vec<Fact> },
    Refused { code: Refusal, current: Option<u64>, missed: Vec<Fact> },
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    Stale,
    Full,
    Conflict,
    Expired,
    /// Unavailable or overloaded.
    Busy,
    /// Nothing that the workload does should get this.
    Other(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Operation {
    pub id: u64,
    pub case: CaseKey,
    /// The one node that it went to, once. `None` is the client crate with its retries.
    pub node: Option<usize>,
    pub start: Micros,
    pub end: Micros,
    pub call: Call,
    pub outcome: Outcome,
}

impl Operation {
    /// The entries that the reply showed.
    pub fn facts(&self) -> &[Fact] {
        match &self.outcome {
            Outcome::Page { facts, .. } | Outcome::Refused { missed: facts, .. } => facts,
            Outcome::Recorded(_) | Outcome::Unknown => &[],
        }
    }

    /// The revision that the reply said the case was at.
    pub fn observed(&self) -> Option<u64> {
        match self.outcome {
            Outcome::Page { revision, .. } => Some(revision),
            Outcome::Refused { current, .. } => current,
            Outcome::Recorded(_) | Outcome::Unknown => None,
        }
    }

    pub fn append(&self) -> Option<(Write, u64)> {
        let Call::Append { write, expected } = self.call else { return None };
        Some((write, expected))
    }

    pub fn receipt(&self) -> Option<Receipt> {
        let Outcome::Recorded(receipt) = self.outcome else { return None };
        Some(receipt)
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        let Outcome::Refused { code, .. } = &self.outcome else { return None };
        Some(code)
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Everything,
    OddCases,
    Case { number: u64, after: u64 },
}

/// One subscriber, through all its resumptions.
#[derive(Clone, Debug, Serialize)]
pub struct Feed {
    pub space: usize,
    pub scope: Scope,
    pub node: Option<usize>,
    pub deliveries: Vec<(Micros, Fact)>,
    pub error: Option<String>,
}

impl Feed {
    /// Whether the subscriber should get `fact`.
    pub fn covers(&self, fact: &Fact) -> bool {
        fact.case.space == self.space
            && match self.scope {
                Scope::Everything => true,
                Scope::OddCases => fact.case.number % 2 == 1,
                Scope::Case { number, after } => {
                    fact.case.number == number && fact.receipt.revision > after
                }
            }
    }

    /// Whether it listens until the run ends.
    pub fn is_lasting(&self) -> bool {
        !matches!(self.scope, Scope::Case { .. })
    }
}

/// The numbers that each file holds.
pub type Files = BTreeMap<String, Vec<u64>>;

/// One agent's attempt to add a number to a file.
#[derive(Clone, Debug)]
pub struct Edit {
    pub number: u64,
    pub path: String,
    pub agent: usize,
    pub outcome: Edited,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edited {
    Recorded {
        version: u64,
    },
    Refused,
    /// No patch should be, since each has a line of its own.
    InConflict,
    Unknown,
}

/// What a worker was told.
#[derive(Clone, Debug)]
pub enum Told {
    Claimed { task_id: u64, revision: u64 },
    Recorded { operation_id: String },
    Refused { operation_id: String, code: Code },
}

#[derive(Clone, Copy)]
pub struct Sent {
    pub number: u64,
    pub to: usize,
    /// `None` if that is unknown.
    pub recorded: Option<bool>,
}

/// What became of the numbered messages.
#[derive(Clone, Default)]
pub struct Post {
    pub sent: Vec<Sent>,
    /// Each time that an agent dealt with a number, and its place in the inbox.
    pub handled: Vec<(usize, u64, u64)>,
    pub acknowledged: HashSet<u64>,
    /// Those that came though they were acknowledged.
    pub repeated: Vec<u64>,
}

impl Post {
    pub fn missed(&self) -> Vec<u64> {
        let handled: HashSet<_> = self.handled.iter().map(|it| it.1).collect();
        let recorded = self.sent.iter().filter(|it| it.recorded == Some(true));
        recorded.map(|it| it.number).filter(|it| !handled.contains(it)).collect()
    }
}

#[derive(Clone, Default)]
pub struct History {
    /// The true time at which the run began.
    pub epoch_ms: u64,
    pub operations: Vec<Operation>,
    pub feeds: Vec<Feed>,
    pub edits: Vec<Edit>,
    pub told: Vec<Told>,
    pub post: Post,
}

impl History {
    /// The writes that were refused to former holders.
    pub fn fenced_off(&self) -> usize {
        self.told
            .iter()
            .filter(|it| matches!(it, Told::Refused { code: Code::ClaimLost, .. }))
            .count()
    }

    pub fn recorded_edits(&self) -> usize {
        self.edits.iter().filter(|it| matches!(it.outcome, Edited::Recorded { .. })).count()
    }
}

pub fn seconds(time: Micros) -> f64 {
    time as f64 / 1e6
}

impl fmt::Display for CaseKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "case {} of space {}", self.id(), self.space)
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "value {} as agent {}'s operation {}", self.value, self.agent, self.operation_id)
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, path, agent, outcome } = self;
        write!(f, "edit {number} of file {path}, by agent {agent} -> {outcome:?}")
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { case, write, receipt: Receipt { revision, position, .. }, call } = self;
        write!(
            f,
            "revision {revision} of {case} (position {position}) holds {write}, from call {call}"
        )
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, case, node, start, end, call, outcome } = self;
        let route = node.map_or("with retries".into(), |node| format!("to node{}", node + 1));
        write!(f, "call {id}, {:.4} s to {:.4} s, {route}: ", seconds(*start), seconds(*end))?;
        match call {
            Call::Append { write, expected } => write!(f, "append {write} to {case} at {expected}"),
            Call::ReadAfter(revision) => write!(f, "read {case} after {revision}"),
            Call::ReadNewest => write!(f, "read the newest of {case}"),
        }?;
        match outcome {
            Outcome::Recorded(receipt) => write!(f, " -> recorded as {}", receipt.revision),
            Outcome::Page { revision, .. } => write!(f, " -> it is at {revision}"),
            Outcome::Refused { code, current: Some(at), .. } => write!(f, " -> {code:?}, at {at}"),
            Outcome::Refused { code, .. } => write!(f, " -> {code:?}"),
            Outcome::Unknown => write!(f, " -> unknown"),
        }
    }
}
