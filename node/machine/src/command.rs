//! What the replicated log holds: the public request, in a small versioned envelope.

use blackboard_proto::{AuditEvent, Checked, Request};
use prost::{Message, Oneof};

use crate::{
    CredentialId, levels,
    restore::{Restore, Step},
};

/// The commands of one log entry.
#[derive(Clone, Message)]
pub struct Batch {
    /// A replica stops at a version that it does not know, rather than apply it differently.
    #[prost(uint32, tag = "1")]
    pub version: u32,
    /// The leader's stamp of cluster time.
    #[prost(uint64, tag = "2")]
    pub time_ms: u64,
    /// Applied in order, each all or nothing.
    #[prost(message, repeated, tag = "3")]
    pub commands: Vec<Command>,
    /// The leader's word that a disk is nearly full, so that new data is refused.
    #[prost(bool, tag = "4")]
    pub short_of_space: bool,
}

impl Batch {
    pub(crate) const VERSION: u32 = 1;

    /// A batch in the current version.
    pub fn new(time_ms: u64, commands: Vec<Command>) -> Self {
        Self { version: Self::VERSION, time_ms, commands, short_of_space: false }
    }

    /// Whether the constructors here could have made this batch, and so the machine can run it.
    pub fn is_well_formed(&self) -> bool {
        let is_well_formed = |command: &Command| match &command.action {
            Some(Action::Request(Request { operation: Some(operation) })) => {
                operation.writes() && Checked::check(operation).is_ok()
            }
            Some(Action::Bootstrap(_) | Action::Tick(_) | Action::Note(_)) => true,
            Some(Action::Level(level)) => *level <= levels::NEWEST,
            Some(Action::Restore(restore)) => restore.step.is_some(),
            Some(Action::Request(_)) | None => false,
        };
        self.version == Self::VERSION && self.commands.iter().all(is_well_formed)
    }
}

/// One thing for the machine to do.
#[derive(Clone, Message)]
pub struct Command {
    /// The [`CredentialId`] of the caller. The token itself never enters the log.
    #[prost(bytes, tag = "1")]
    pub credential: Vec<u8>,
    /// Always set, unless a later version wrote the command.
    #[prost(oneof = "Action", tags = "2, 3, 4, 5, 6, 7")]
    pub action: Option<Action>,
}

/// A caller's request, or one of the cluster's own.
#[derive(Clone, Oneof)]
pub enum Action {
    /// An operation that writes.
    #[prost(message, tag = "2")]
    Request(Request),
    /// See [`Command::bootstrap`].
    #[prost(message, tag = "3")]
    Bootstrap(Bootstrap),
    /// See [`Command::tick`].
    #[prost(message, tag = "4")]
    Tick(Tick),
    /// See [`Command::raise_level`].
    #[prost(uint32, tag = "5")]
    Level(u32),
    /// See [`Command::note`].
    #[prost(message, tag = "6")]
    Note(Box<Note>),
    /// See [`Command::restore`].
    #[prost(message, tag = "7")]
    Restore(Restore),
}

/// The content of [`Command::note`].
#[derive(Clone, Message)]
pub struct Note {
    /// Its action, subject and detail.
    #[prost(message, required, tag = "1")]
    pub event: AuditEvent,
    /// Asks each node to keep its state as it is after this entry, to be compared.
    #[prost(bool, tag = "2")]
    pub checkpoint: bool,
}

/// The content of [`Command::bootstrap`].
#[derive(Clone, Message)]
pub struct Bootstrap {
    /// The history that cursors will carry.
    #[prost(fixed64, tag = "1")]
    pub history_id: u64,
    /// Random bytes that no caller ever sees.
    #[prost(bytes, tag = "2")]
    pub secret: Vec<u8>,
}

/// The content of [`Command::tick`].
#[derive(Clone, Message)]
pub struct Tick {
    /// How long the leader has been taking writes without a break.
    #[prost(uint64, tag = "1")]
    pub steady_ms: u64,
}

impl Command {
    /// A caller's write.
    pub fn request(caller: CredentialId, operation: Checked) -> Self {
        let action = Action::Request(operation.into_operation().into());
        Self { credential: caller.0.into(), action: Some(action) }
    }

    /// Makes the default tenant and application if the cluster is new, and makes `operator` an
    /// operator if its token is unknown.
    pub fn bootstrap(history_id: u64, secret: [u8; 32], operator: CredentialId) -> Self {
        let action = Action::Bootstrap(Bootstrap { history_id, secret: secret.into() });
        Self { credential: operator.0.into(), action: Some(action) }
    }

    /// Moves cluster time to the batch's stamp, and settles the deadlines that are due.
    pub fn tick(steady_ms: u64) -> Self {
        Self { credential: Vec::new(), action: Some(Action::Tick(Tick { steady_ms })) }
    }

    /// Turns on a [level](levels) that every member supports.
    pub fn raise_level(level: u32) -> Self {
        Self { credential: Vec::new(), action: Some(Action::Level(level)) }
    }

    /// Puts in the audit log something that an operator has the nodes do, outside the machine.
    pub fn note(operator: CredentialId, note: Note) -> Self {
        Self { credential: operator.0.into(), action: Some(Action::Note(note.into())) }
    }

    /// One step in restoring the backup with this checksum.
    pub fn restore(backup: &[u8], step: Step) -> Self {
        let action = Action::Restore(Restore { backup: backup.into(), step: Some(step) });
        Self { credential: Vec::new(), action: Some(action) }
    }
}
