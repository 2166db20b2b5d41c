//! Artifacts. No tool can overwrite blindly: a write names the version that it replaces.

use blackboard_client::{
    Change, Entry, Expect, Format, Patch, Result, StreamExt, TryStreamExt, Value, Version,
};
use blackboard_proto::{ListArtifactsRequest, PatchAction};
use blackboard_reports::artifacts::{Difference, Row};
use futures::stream;

use super::{Call, Target, Tool, if_reader};
use crate::{
    answer::{Answer, RESULT_BYTES, start_of},
    arguments::{Argument, arguments, invalid, number_before},
};

/// In base64 they still fit in a result.
const PIECE_BYTES: usize = RESULT_BYTES * 3 / 4;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("artifact_read", if_reader, read, "Read a shared file, and its version."),
        Tool::reads(
            "artifact_list",
            if_reader,
            list,
            "List the files under a prefix, or with path that file's versions.",
        ),
        Tool::writes(
            "artifact_write",
            |it| it.artifacts,
            write,
            "Create, replace or delete a shared file. Its new version is the revision returned.",
        ),
        Tool::writes(
            "artifact_edit",
            |it| it.artifacts,
            edit,
            "Edit part of a text file. Others' edits elsewhere in it are kept.",
        ),
    ]
}

/// Text, or an object or a list, which can only be meant as JSON.
struct Content(Value);

impl Argument for Content {
    fn schema() -> serde_json::Value {
        String::schema()
    }

    fn parse(given: serde_json::Value) -> std::result::Result<Self, String> {
        match given.is_object() || given.is_array() {
            true => Value::json(&given).map(Self).map_err(|it| it.message),
            false => String::parse(given).map(|it| Self(it.into())),
        }
    }
}

arguments! {
    pub struct Read {
        path: String,
        version: Option<u64>,
        offset: Option<u64>,
        /// Give only what changed since this version
        diff_since: Option<u64>,
        case_id: Option<String>,
    }

    pub struct List {
        prefix: Option<String>,
        path: Option<String>,
        /// As left_out gives it
        after: Option<String>,
        case_id: Option<String>,
    }

    pub struct Put {
        path: String,
        /// The version that you read; 0 for a new file
        expected_version: u64,
        content: Option<Content>,
        is_json: bool,
        delete: bool,
        target: Target,
    }

    pub struct Edit {
        path: String,
        action: PatchAction,
        /// Exact text that occurs once; not for append and prepend
        search: Option<String>,
        text: Option<String>,
        /// Act on every match
        all: bool,
        expected_version: Option<u64>,
        target: Target,
    }
}

async fn read(
    call: Call,
    Read { path, version, offset, diff_since, case_id }: Read,
) -> Result<Answer> {
    let (artifact, start) = (call.board.case(case_id).artifact(path), offset.unwrap_or(0));
    let artifact = version.map_or(artifact.clone(), |it| artifact.at(it));
    if let Some(since) = diff_since {
        return Ok(Answer::of_content(Difference { diff: artifact.diff(since).await? }));
    }
    let mut found = artifact.read_range(start..start.saturating_add(PIECE_BYTES as u64)).await?;
    let end = start + to_whole_characters(&mut found);
    let size = found.entry.as_ref().and_then(|it| it.artifact()).map_or(0, |it| it.size);
    let more = (end < size).then(|| {
        format!("There is more: call again with version {} and offset {end}.", found.version())
    });
    Ok(Answer::of_content(Row::with_content(found)).leaving_out(more))
}

/// Returns how many of the bytes that were read it covers.
fn to_whole_characters(found: &mut Version) -> u64 {
    let format = found.entry.as_ref().and_then(|it| it.artifact()).map(|it| it.format());
    if format == Some(Format::Bytes) {
        return found.content.len() as u64;
    }
    let skipped = found
        .content
        .utf8_chunks()
        .take_while(|it| it.valid().is_empty())
        .map(|it| it.invalid().len())
        .sum();
    let text = found.content[skipped..].utf8_chunks().next().map_or("", |it| it.valid());
    found.content = start_of(text, RESULT_BYTES - 2000).into();
    (skipped + found.content.len()) as u64
}

async fn list(call: Call, List { prefix, path, after, case_id }: List) -> Result<Answer> {
    let case = call.board.case(case_id);
    let Some(path) = path else {
        let [prefix, after_path] = [prefix, after].map(Option::unwrap_or_default);
        let case_id = case.id().into();
        let first = ListArtifactsRequest { case_id, prefix, after_path, ..Default::default() };
        let pages = call.board.client.list(first).map_ok(|it| stream::iter(it.entries).map(Ok));
        let place = |it: &Entry| it.artifact().map(|it| &*it.path).into();
        return Answer::of_listing("artifacts", pages.try_flatten().boxed(), place, Row::new).await;
    };
    if prefix.is_some() {
        return Err(invalid("give prefix or path, and not both"));
    }
    let artifact =
        number_before(after, "")?.into_iter().fold(case.artifact(path), |it, at| it.at(at));
    Answer::of_listing("artifacts", artifact.history(), |it| it.revision.into(), Row::new).await
}

async fn write(call: Call, it: Put) -> Result<Answer> {
    let expect = Expect::Version(it.expected_version);
    let change = match (it.content, it.delete) {
        (Some(Content(value)), false) => {
            let format = if it.is_json { Format::Json } else { value.format };
            Change::put(it.path, expect, Value { format, ..value })
        }
        (None, true) => Change::delete(it.path, expect),
        _ => return Err(invalid("give either content or delete")),
    };
    call.record(it.target, |case| case.write([change])).await
}

async fn edit(call: Call, it: Edit) -> Result<Answer> {
    if it.text.is_none() && it.action != PatchAction::Delete {
        return Err(invalid("text is missing; call again with it"));
    }
    let patch = Patch::new(it.action, it.search.unwrap_or_default(), it.text.unwrap_or_default());
    let expect = it.expected_version.map_or(Expect::Anything, Expect::Version);
    call.record(it.target, |case| {
        case.write([Change::patch(it.path, expect, [Patch { all: it.all, ..patch }])])
    })
    .await
}
