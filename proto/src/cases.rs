//! Ways to build and take apart the messages about cases.

use serde::{Deserialize, Serialize};

use crate::{
    Artifact, Change, Checkpoint, Code, Cursor, Entry, Error, FindingEvent, Moment, Observation,
    Opening, TaskEvent, change::Intent, cursor::Scope, entry::Body, moment::At,
};

impl Observation {
    /// What `tool` returned for `arguments`. Pass a `serde_json::value::RawValue` for JSON text
    /// that should be kept as it is.
    pub fn new(
        tool: impl Into<String>,
        arguments: &(impl Serialize + ?Sized),
        result: &(impl Serialize + ?Sized),
    ) -> Result<Self, Error> {
        Ok(Self {
            tool: tool.into(),
            arguments_json: serde_json::to_string(arguments).map_err(invalid("arguments"))?,
            result_json: serde_json::to_string(result).map_err(invalid("result"))?,
            ..Self::default()
        })
    }

    /// Names the conversation in which the tool ran.
    pub fn in_conversation(self, conversation_id: impl Into<String>) -> Self {
        Self { conversation_id: conversation_id.into(), ..self }
    }

    /// The tool's arguments, as any type that they fit.
    pub fn arguments<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        serde_json::from_str(&self.arguments_json).map_err(invalid("arguments"))
    }

    /// The tool's result, as any type that it fits.
    pub fn result<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        serde_json::from_str(&self.result_json).map_err(invalid("result"))
    }

    /// The size that the limits count: the JSON of the arguments and of the result.
    pub fn json_bytes(&self) -> usize {
        self.arguments_json.len() + self.result_json.len()
    }
}

fn invalid(field: &str) -> impl Fn(serde_json::Error) -> Error {
    move |cause| Error::new(Code::Invalid, format!("cannot convert the {field}: {cause}"))
}

impl From<Intent> for Change {
    fn from(intent: Intent) -> Self {
        Self { intent: Some(intent) }
    }
}

impl From<Observation> for Change {
    fn from(observation: Observation) -> Self {
        Intent::Publish(observation).into()
    }
}

impl From<Opening> for Change {
    fn from(opening: Opening) -> Self {
        Intent::Open(opening).into()
    }
}

impl Change {
    /// Publishes what a host captured under this handle.
    pub fn evidence(evidence_id: impl Into<String>) -> Self {
        Intent::PublishEvidence(evidence_id.into()).into()
    }

    /// Sets the case's status, to any word that its agents agree on.
    pub fn status(status: impl Into<String>) -> Self {
        Intent::SetStatus(status.into()).into()
    }

    /// Names a revision, or with `None` the newest one before this change.
    pub fn checkpoint(name: impl Into<String>, revision: Option<u64>) -> Self {
        Intent::Checkpoint(Checkpoint { name: name.into(), revision }).into()
    }
}

impl From<u64> for Moment {
    fn from(revision: u64) -> Self {
        Self { at: Some(At::Revision(revision)) }
    }
}

impl From<&str> for Moment {
    fn from(checkpoint: &str) -> Self {
        Self { at: Some(At::Checkpoint(checkpoint.into())) }
    }
}

impl Entry {
    /// The observation, if that is what this entry holds.
    pub fn observation(&self) -> Option<&Observation> {
        match &self.body {
            Some(Body::Observation(observation)) => Some(observation),
            _ => None,
        }
    }

    /// The version of an artifact, if that is what this entry holds. Its number is the revision.
    pub fn artifact(&self) -> Option<&Artifact> {
        match &self.body {
            Some(Body::Artifact(artifact)) => Some(artifact),
            _ => None,
        }
    }

    /// What happened to a task, if that is what this entry holds.
    pub fn task(&self) -> Option<&TaskEvent> {
        match &self.body {
            Some(Body::Task(event)) => Some(event),
            _ => None,
        }
    }

    /// What happened to a finding, if that is what this entry holds.
    pub fn finding(&self) -> Option<&FindingEvent> {
        match &self.body {
            Some(Body::Finding(event)) => Some(event),
            _ => None,
        }
    }

    /// The agent and the conversation whose write brought it to its case.
    pub fn writer(&self) -> (&str, &str) {
        let conversation_id = match self.observation() {
            Some(it) if self.conversation_id.is_empty() => &it.conversation_id,
            _ => &self.conversation_id,
        };
        (self.provenance.as_ref().map_or(&self.author, |it| &it.merged_by), conversation_id)
    }

    /// Whether this is the news that its case was erased. Drop what you kept of the case.
    pub fn is_erasure(&self) -> bool {
        matches!(self.body, Some(Body::Erasure(_)))
    }
}

impl Cursor {
    /// Follows one case, after a revision. 0 starts at its first entry.
    pub fn case(case_id: impl Into<String>, after_revision: u64) -> Self {
        Self {
            scope: Some(Scope::CaseId(case_id.into())),
            after: after_revision,
            ..Self::default()
        }
    }

    /// Follows every case under a prefix, after a position. `""` follows the whole application.
    pub fn prefix(prefix: impl Into<String>, after_position: u64) -> Self {
        Self {
            scope: Some(Scope::CasePrefix(prefix.into())),
            after: after_position,
            ..Self::default()
        }
    }

    /// Moves the cursor just past an entry that it delivered.
    pub fn pass(&mut self, entry: &Entry) {
        self.after = match self.scope {
            Some(Scope::CaseId(_)) => entry.revision,
            _ => entry.position,
        };
    }
}
