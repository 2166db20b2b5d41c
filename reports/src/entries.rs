//! One entry of a case. An observation's JSON fields are those that agents' tools use.

use base64::prelude::{BASE64_STANDARD, Engine};
use blackboard_client::{Entry, Format};
use blackboard_proto::{
    Artifact, Observation, SentMessage, TaskEvent, UpdateTask, Word, entry::Body, json,
};
use bytesize::ByteSize;
use serde::Serialize;
use serde_json::{Value, value::RawValue};

use super::{author, coordination::finding_fields, tasks::terms, time};

#[derive(Serialize)]
pub struct Shown {
    pub revision: u64,
    author: String,
    #[serde(flatten)]
    fact: Fact,
    operation_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    merged: Option<Merged>,
    recorded_at_epoch: u64,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Fact {
    Observation {
        conversation_id: Option<String>,
        tool: String,
        arguments: Box<RawValue>,
        result: Box<RawValue>,
        /// Null if the author only asserted it.
        evidence_id: Option<String>,
        observed_at_epoch: u64,
    },
    Artifact {
        path: String,
        version: u64,
        format: &'static str,
        size: u64,
        deleted: bool,
        #[serde(flatten)]
        content: Option<Encoded>,
    },
    Opening {
        goal: String,
        metadata: Option<Box<RawValue>>,
    },
    Status {
        status: String,
    },
    Checkpoint {
        name: String,
        named_revision: u64,
    },
    Origin {
        parent_id: String,
        parent_revision: u64,
    },
    Merged {
        fork_id: String,
        through_revision: u64,
    },
    Task {
        task_id: u64,
        action: String,
        state: String,
        text: String,
        finding_ids: Vec<u64>,
        artifact_versions: Vec<u64>,
        depends_on: Vec<u64>,
        /// Null unless this creates it.
        task: Option<Value>,
    },
    Plan {
        name: Option<String>,
        reasoning: String,
        task_ids: Vec<u64>,
        ordered: bool,
    },
    Finding {
        finding_id: u64,
        state: String,
        topic: String,
        reason: String,
        /// Null unless this adds it.
        finding: Option<Value>,
    },
    Message {
        message_id: u64,
        message_kind: String,
        to: String,
        text: String,
        parent_id: Option<u64>,
        sequence: u64,
    },
    Omitted,
    Erasure {
        erased: bool,
    },
    /// From a later version of the node.
    Unknown,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Encoded {
    Content(String),
    ContentBase64(String),
}

#[derive(Serialize)]
struct Merged {
    by: String,
    fork_id: String,
    revision: u64,
}

impl Shown {
    pub fn new(entry: Entry) -> Self {
        let Entry { revision, author, operation_id, evidence_id, .. } = entry;
        let fact = match entry.body {
            Some(Body::Observation(it)) => Fact::observation(it, evidence_id),
            Some(Body::Artifact(it)) => Fact::artifact(it, revision),
            Some(Body::Opening(it)) => {
                Fact::Opening { goal: it.goal, metadata: metadata(&it.metadata_json) }
            }
            Some(Body::Status(status)) => Fact::Status { status },
            Some(Body::Checkpoint(it)) => {
                Fact::Checkpoint { named_revision: it.revision(), name: it.name }
            }
            Some(Body::Origin(it)) => {
                Fact::Origin { parent_id: it.parent_id, parent_revision: it.revision }
            }
            Some(Body::Merged(it)) => {
                Fact::Merged { fork_id: it.fork_id, through_revision: it.through_revision }
            }
            Some(Body::Task(it)) => Fact::task(*it),
            Some(Body::Plan(it)) => Fact::Plan {
                name: Some(it.name).filter(|it| !it.is_empty()),
                reasoning: it.reasoning,
                task_ids: it.task_ids,
                ordered: it.ordered,
            },
            Some(Body::Finding(it)) => Fact::Finding {
                finding_id: it.finding_id,
                state: it.state().word(),
                finding: it.finding.as_ref().map(finding_fields),
                topic: it.topic,
                reason: it.reason,
            },
            Some(Body::Message(it)) => Fact::message(it, revision),
            Some(Body::Omitted(_)) => Fact::Omitted,
            Some(Body::Erasure(_)) => Fact::Erasure { erased: true },
            None => Fact::Unknown,
        };
        let merged = entry.provenance.map(|it| Merged {
            by: it.merged_by,
            fork_id: it.fork_id,
            revision: it.revision,
        });
        Self {
            revision,
            author,
            fact,
            operation_id,
            merged,
            recorded_at_epoch: entry.recorded_at_ms / 1000,
        }
    }

    /// Gives a version of an artifact the bytes that were read of it.
    pub fn with_content(mut self, bytes: Vec<u8>) -> Self {
        if let Fact::Artifact { content, format, .. } = &mut self.fact {
            *content = Some(Encoded::new(bytes, format));
        }
        self
    }

    pub fn is_observation(&self) -> bool {
        matches!(self.fact, Fact::Observation { .. })
    }

    /// The word for its kind comes before any of the author's text, which therefore cannot imitate it.
    pub fn line(&self) -> String {
        let (revision, author, (word, text)) = (self.revision, author(&self.author), self.gist());
        let time = time(match self.fact {
            Fact::Observation { observed_at_epoch, .. } => observed_at_epoch,
            _ => self.recorded_at_epoch,
        });
        let merged = self
            .merged
            .as_ref()
            .map(|it| format!(" (merged from {} by {})", named(&it.fork_id), it.by));
        match self.fact {
            Fact::Omitted => format!("#{revision} {time} {text}"),
            Fact::Erasure { .. } => format!("{word} {time}"),
            _ => {
                format!("#{revision} {time} {word} {author}{}: {text}", merged.unwrap_or_default())
            }
        }
    }

    /// A word for its kind, and what it says.
    pub fn gist(&self) -> (&str, String) {
        match &self.fact {
            Fact::Observation { tool, arguments, result, evidence_id, .. } => {
                let origin = if evidence_id.is_some() { "captured" } else { "asserted" };
                (origin, format!("{tool} {arguments} -> {result}"))
            }
            Fact::Artifact { path, deleted: true, .. } => ("deleted", path.clone()),
            Fact::Artifact { path, format, size, .. } => {
                ("written", format!("{path} ({format}, {})", ByteSize(*size)))
            }
            Fact::Opening { goal, .. } => ("opened", goal.clone()),
            Fact::Status { status } => ("status", status.clone()),
            Fact::Checkpoint { name, named_revision } => {
                ("checkpoint", format!("{name} is revision {named_revision}"))
            }
            Fact::Origin { parent_id, parent_revision } => {
                ("forked", format!("from {} at revision {parent_revision}", named(parent_id)))
            }
            Fact::Merged { fork_id, through_revision } => {
                ("merged", format!("{} through revision {through_revision}", named(fork_id)))
            }
            Fact::Task { task_id, action, state, text, task, .. } => {
                ("task", format!("{action} {task_id}, now {state}{}", detail(task, text)))
            }
            Fact::Plan { reasoning, task_ids, .. } => {
                ("plan", format!("{} steps: {reasoning}", task_ids.len()))
            }
            Fact::Finding { finding_id, state, topic, reason, finding } => {
                ("finding", format!("{finding_id} {state} [{topic}]{}", detail(finding, reason)))
            }
            Fact::Message { message_kind, to, text, parent_id, .. } => {
                let under = parent_id.map(|it| format!(" under #{it}")).unwrap_or_default();
                (&**message_kind, format!("to {to}{under}: {text}"))
            }
            Fact::Omitted => ("omitted", "left in the parent".into()),
            Fact::Erasure { .. } => ("erased", String::new()),
            Fact::Unknown => ("unknown", "upgrade this program to see it".into()),
        }
    }
}

/// The title of what an entry adds, or else its text.
fn detail(added: &Option<Value>, text: &str) -> String {
    let text = added.as_ref().and_then(|it| it["title"].as_str()).unwrap_or(text);
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

impl Fact {
    fn task(event: TaskEvent) -> Self {
        let (state, update) = (event.state().word(), event.update.unwrap_or_default());
        let (action, task) = (update.action().word(), event.task.as_ref().map(terms));
        let UpdateTask { task_id, text, finding_ids, artifact_versions, depends_on, .. } = update;
        Self::Task {
            task_id,
            action,
            state,
            text,
            finding_ids,
            artifact_versions,
            depends_on,
            task,
        }
    }

    fn message(SentMessage { message, sequence }: SentMessage, message_id: u64) -> Self {
        let it = message.unwrap_or_default();
        let (message_kind, parent_id) = (it.kind().word(), Some(it.parent_id).filter(|&it| it > 0));
        Self::Message { message_id, message_kind, to: it.to, text: it.text, parent_id, sequence }
    }

    fn observation(it: Observation, evidence_id: Option<String>) -> Self {
        Self::Observation {
            conversation_id: Some(it.conversation_id).filter(|id| !id.is_empty()),
            tool: it.tool,
            arguments: raw(&it.arguments_json),
            result: raw(&it.result_json),
            evidence_id,
            observed_at_epoch: it.observed_at_epoch,
        }
    }

    fn artifact(it: Artifact, version: u64) -> Self {
        let format = match it.format() {
            Format::Bytes => "bytes",
            Format::Text => "text",
            Format::Json => "json",
        };
        let content = (!it.content.is_empty()).then(|| Encoded::new(it.content, format));
        Self::Artifact {
            path: it.path,
            version,
            format,
            size: it.size,
            deleted: it.deleted,
            content,
        }
    }
}

impl Encoded {
    /// A range of a text may end within a character.
    fn new(bytes: Vec<u8>, format: &str) -> Self {
        match str::from_utf8(&bytes) {
            Ok(text) if format != "bytes" => Self::Content(text.into()),
            _ => Self::ContentBase64(BASE64_STANDARD.encode(bytes)),
        }
    }
}

/// A node gives no ID that lies outside the agent's prefixes.
pub fn named(case_id: &str) -> &str {
    if case_id.is_empty() { "another case" } else { case_id }
}

pub fn metadata(text: &str) -> Option<Box<RawValue>> {
    (!text.is_empty()).then(|| raw(text))
}

fn raw(text: &str) -> Box<RawValue> {
    RawValue::from_string(json::compact(text)).expect("the node checked it")
}
