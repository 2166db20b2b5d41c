//! What an entry says.

use std::ops::Range;

use blackboard_proto::{Entry, Format, entry::Body};
use itertools::Itertools;

/// About 250 tokens, which is what small embedding models read.
const PASSAGE_BYTES: usize = 1000;
/// Meaning reaches no further into a text than this many. Words reach all of it.
const MOST_PASSAGES: usize = 64;

/// A match in the title adds to one in the body.
#[derive(Debug, Default)]
pub struct Text {
    pub title: String,
    pub body: String,
}

impl Text {
    /// `content` is that of an artifact.
    pub fn of(entry: &Entry, content: String) -> Self {
        let lines = |parts: &[&str]| parts.iter().filter(|it| !it.is_empty()).join("\n");
        let (title, body) = match &entry.body {
            Some(Body::Observation(it)) => {
                let arguments = if it.arguments_json == "{}" { "" } else { &it.arguments_json };
                (&*it.tool, unescaped(lines(&[arguments, &it.result_json])))
            }
            Some(Body::Artifact(it)) if it.deleted => Default::default(),
            Some(Body::Artifact(it)) if it.format() == Format::Json => {
                (&*it.path, unescaped(content))
            }
            Some(Body::Artifact(it)) => (&*it.path, content),
            Some(Body::Task(it)) => match &it.task {
                Some(task) => (&*task.title, lines(&[&task.description, &task.r#type])),
                None => ("", it.update.as_ref().map(|it| it.text.clone()).unwrap_or_default()),
            },
            Some(Body::Finding(it)) => match &it.finding {
                Some(finding) => {
                    // A reference within the board may name a case that a reader must not learn of.
                    let places = finding.references.iter().filter(|it| !it.is_on_board()).join(" ");
                    (&*finding.title, lines(&[&finding.content, &finding.topic, &places]))
                }
                None => ("", it.reason.clone()),
            },
            Some(Body::Message(it)) => {
                ("", it.message.as_ref().map(|it| it.text.clone()).unwrap_or_default())
            }
            Some(Body::Plan(it)) => ("", it.reasoning.clone()),
            Some(Body::Opening(it)) => ("", it.goal.clone()),
            _ => Default::default(),
        };
        Self { title: title.into(), body }
    }

    pub fn is_empty(&self) -> bool {
        self.title.is_empty() && self.body.is_empty()
    }

    /// The parts of the body that get an embedding each. They end at a line or a word if they can.
    pub fn passages(&self) -> Vec<Range<usize>> {
        let (mut passages, mut start) = (Vec::new(), 0);
        while !self.is_empty() && passages.len() < MOST_PASSAGES {
            let rest = &self.body[start..];
            let most = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
            let gap = |mark| {
                most.rfind(mark).filter(|&it| it > PASSAGE_BYTES / 2 && most.len() < rest.len())
            };
            let end = start + gap('\n').or(gap(' ')).map_or(most.len(), |it| it + 1);
            passages.push(start..end);
            if end == self.body.len() {
                break;
            }
            start = end;
        }
        passages
    }

    /// What is sent to be embedded.
    pub fn passage(&self, range: Range<usize>) -> String {
        format!("{}\n{}", self.title, &self.body[range])
    }
}

/// JSON with its strings as they read, so that `\n` or `\u00e9` is no part of a word.
fn unescaped(json: String) -> String {
    if !json.contains('\\') {
        return json;
    }
    let (mut plain, mut rest) = (String::with_capacity(json.len()), &*json);
    while let Some(start) = rest.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else { break };
        plain.extend([&rest[..=start], &string, "\""]);
        rest = &rest[start + strings.byte_offset()..];
    }
    plain + rest
}
