//! Changing artifacts: values at paths, of which every version is kept.

use std::ops::Range;

use blackboard_proto::{
    Artifact, Code, Conflict, DeleteArtifact, Error, Format, Limits, PatchArtifact, PutArtifact,
    entry::Body,
};

use crate::{
    ApplicationId, Fault, View,
    draft::{Draft, Fact},
    failure::{Failure, refusal},
    ids::Position,
    keys,
    patches::{self, Miss},
    records::Version,
};

/// The text that one write's patches may go through, which takes some milliseconds.
const SEARCHED_BYTES: usize = 32 << 20;

pub fn put(view: &impl View, draft: &mut Draft, put: PutArtifact) -> Result<(), Failure> {
    guard(view, draft, &put.path, put.expected_version)?;
    let format = put.format();
    Ok(draft.add(version(put.path, format, put.content))?)
}

pub fn delete(view: &impl View, draft: &mut Draft, delete: DeleteArtifact) -> Result<(), Failure> {
    existing(view, draft, &delete.path, delete.expected_version)?;
    let deletion = Artifact { path: delete.path, deleted: true, ..Artifact::default() };
    Ok(draft.add(Body::Artifact(deletion))?)
}

pub fn patch(view: &impl View, draft: &mut Draft, request: PatchArtifact) -> Result<(), Failure> {
    let PatchArtifact { path, patches, expected_version } = request;
    let Some(current) = existing(view, draft, &path, expected_version)? else { return Ok(()) };
    let position = Position(current.position);
    let entry = draft.history.entry(view, position)?;
    let format = entry.artifact().map_or(Format::Bytes, Artifact::format);
    if format == Format::Bytes {
        let message = format!("{path:?} holds bytes, and only text can be patched; write it whole");
        return Err(refusal(Code::Invalid, message));
    }
    let mut text = content(view, draft.history.application, position, 0..current.size)?;
    for (patch, number) in patches.iter().zip(1..) {
        draft.searched_bytes += text.len();
        if draft.searched_bytes > SEARCHED_BYTES {
            let message = format!(
                "patch {number} of {path:?} is too many for texts this large; split the write"
            );
            return Err(refusal(Code::TooLarge, message));
        }
        text = match patches::apply(&text, patch) {
            Ok(patched) => patched,
            Err(Miss::TooLarge(cause)) => {
                return Err(refusal(Code::TooLarge, format!("patch {number} of {path:?} {cause}")));
            }
            Err(Miss::Unmatched(reason)) => {
                let current_version = current.revision;
                let reason = format!("patch {number} {reason}");
                draft.conflicts.push(Conflict {
                    path,
                    current_version,
                    reason,
                    patch: Some(number),
                });
                return Ok(());
            }
        };
    }
    format.check(&format!("{path:?}, once patched,"), &text)?;
    Ok(draft.add(version(path, format, text))?)
}

pub fn version(path: String, format: Format, content: Vec<u8>) -> Fact {
    let (format, size) = (format.into(), content.len() as u64);
    Fact {
        content,
        ..Body::Artifact(Artifact { path, format, size, ..Artifact::default() }).into()
    }
}

pub fn check_size(Artifact { path, size, .. }: &Artifact, limits: Limits) -> Result<(), Error> {
    let most_bytes = limits.artifact_bytes();
    if *size > most_bytes.into() {
        let message = format!(
            "{path:?} would have {size} bytes and the application allows {most_bytes}; split it"
        );
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

/// Some of the content of the version at `position`. The range must lie within its size.
pub fn content(
    view: &impl View,
    id: ApplicationId,
    position: Position,
    Range { start, end }: Range<u64>,
) -> Result<Vec<u8>, Fault> {
    if start == end {
        return Ok(Vec::new());
    }
    let part = |all: &[u8]| all.get(start as usize..end as usize).map(<[u8]>::to_vec);
    let found = view.get(&keys::content(id, position), part)?.flatten();
    found.ok_or_else(|| Fault::Damaged("the content of an artifact is missing".into()))
}

/// Notes a conflict unless the path is as expected. Returns the version that holds its value.
fn guard(
    view: &impl View,
    draft: &mut Draft,
    path: &str,
    expected: Option<u64>,
) -> Result<Option<Version>, Fault> {
    let current = draft.history.value(view, path, draft.history.head.revision)?;
    let current_version = current.map_or(0, |it| it.revision);
    let reason = match (expected.unwrap_or(current_version), current_version) {
        (expected, _) if expected == current_version => return Ok(current),
        (0, _) => format!("it exists, at version {current_version}"),
        (expected, 0) => format!("it has no value, where version {expected} was expected"),
        (expected, _) => format!("it is at version {current_version}, not {expected}"),
    };
    draft.conflicts.push(Conflict { path: path.into(), current_version, reason, patch: None });
    Ok(current)
}

/// The version that a change works on, or `None` if its guard fails.
fn existing(
    view: &impl View,
    draft: &mut Draft,
    path: &str,
    expected: Option<u64>,
) -> Result<Option<Version>, Failure> {
    match (guard(view, draft, path, expected)?, expected) {
        (None, None | Some(0)) => Err(refusal(
            Code::NotFound,
            format!("there is no artifact {path:?}; check the name, or write it first"),
        )),
        (current, _) => {
            Ok(current.filter(|it| expected.is_none_or(|version| version == it.revision)))
        }
    }
}
