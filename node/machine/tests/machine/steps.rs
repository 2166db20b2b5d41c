//! The commands that scripts may use. Where one takes `TENANT/APPLICATION`, the tenant may be empty.

use std::collections::BTreeMap;

#[derive(goldenscript::Command)]
pub enum Step {
    /// One write, with an observation for each result and then each handle's evidence.
    Publish {
        case: String,
        #[arg(key)]
        expect: Option<u64>,
        #[arg(key)]
        id: String,
        #[arg(key)]
        observed: Option<u64>,
        /// Adds a result that is a string of this many bytes.
        #[arg(key)]
        bytes: Option<usize>,
        /// Handles, separated by spaces, by the names that `capture` gave them.
        #[arg(key, optional)]
        evidence: String,
        #[arg(optional)]
        results: Vec<String>,
    },
    /// Publishes the numbers up to `count`, one write each, to an empty case.
    Fill(String, u64),
    Read {
        case: String,
        #[arg(key)]
        after: Option<u64>,
        #[arg(key)]
        newest: Option<u32>,
        #[arg(key)]
        at: Option<String>,
    },
    /// One write. `sharing` describes how each change is spelt.
    Write {
        case: String,
        #[arg(key)]
        id: Option<String>,
        #[arg(key)]
        expect: Option<u64>,
        /// `TASK.REVISION.CASE`.
        #[arg(key)]
        claim: Option<String>,
        changes: Vec<String>,
    },
    /// Any other call about tasks, plans, findings, mail or cursors, as `coordination` spells it.
    Call(String),
    /// Any operation by its name, with its request and its answer as JSON.
    Json(String, String),
    /// `get`, `ls`, `history` or `describe`, with its words, as of a revision or a checkpoint.
    Show {
        case: String,
        #[arg(key)]
        at: Option<String>,
        words: Vec<String>,
    },
    List {
        prefix: Option<String>,
        #[arg(key)]
        after: Option<String>,
    },
    /// A trailing `*` makes the scope a prefix.
    Poll {
        scope: String,
        #[arg(key, optional)]
        after: u64,
        /// One of the histories that the output has numbered.
        #[arg(key)]
        history: Option<usize>,
        /// A kind, a path, or with a trailing `*` a prefix of paths.
        #[arg(key)]
        only: Option<String>,
    },
    /// Sets the conversation of the calls that follow, and the deployment that it is bound to.
    Conversation {
        id: String,
        #[arg(key)]
        bound: Option<u64>,
    },
    /// Names the handle for later steps.
    Capture {
        handle: String,
        agent: String,
        tool: String,
        result: String,
    },
    Whoami,

    Tenant {
        name: String,
        #[arg(key)]
        id: Option<String>,
    },
    Tenants,
    Quota {
        tenant: String,
        #[arg(key)]
        bytes: Option<u64>,
        #[arg(key)]
        cases: Option<u64>,
    },
    Application(String),
    Applications(Option<String>),
    /// A member is `NAME:WORD,WORD`. A word is a grant, `person`, `PREFIX*`, `TOOL()`, `+CAPABILITY`,
    /// `>MEMBER` for an edge or `<MEMBER` for one that it accepts.
    Deploy {
        application: String,
        #[arg(optional)]
        members: Vec<String>,
        #[arg(key, many, optional)]
        limits: BTreeMap<String, String>,
    },
    Limits {
        application: Option<String>,
        #[arg(key)]
        id: Option<String>,
        #[arg(key, many, optional)]
        limits: BTreeMap<String, String>,
    },
    Token {
        token: String,
        application: String,
        #[arg(key)]
        agent: Option<String>,
        #[arg(key)]
        role: Option<String>,
        #[arg(key)]
        lifetime: Option<humantime::Duration>,
    },
    Rotate(String, String, humantime::Duration),
    Revoke(String),
    /// `cluster` lists the operators' tokens.
    Tokens(String),
    /// Takes a tenant, or `cluster`.
    Audit(String),
    Cases(String),
    Export(String, String),
    ReadExport(String, u64),
    /// A lifetime of 0 is forever.
    Extend(String, String, humantime::Duration),
    /// Erases a `TENANT`, a `TENANT/APPLICATION`, or a case of that.
    Erase(String, Option<String>),
    EraseWithForks(String, String),

    /// Sets the leader's clock, which the machine sees with the next batch.
    Clock(humantime::Duration),
    /// Ticks until nothing more is due.
    Tick,
    /// One tick, of a leader that was elected this long ago.
    TickAfter(humantime::Duration),
    Bootstrap(String),
    /// Counts the stored records that hold a text.
    Grep(String),
    /// Every stored key and value.
    Dump,
}
