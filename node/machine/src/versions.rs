//! Reading artifacts: one version, a path's history, or the paths, each as of any revision.

use blackboard_proto::{
    Code, Cursor, DiffArtifactRequest, DiffArtifactResponse, Entry, ListArtifactsRequest,
    ListArtifactsResponse, ListVersionsRequest, ListVersionsResponse, ReadArtifactRequest,
    ReadArtifactResponse,
};
use bytes::Bytes;
use itertools::Itertools;

use crate::{
    Fault, View,
    access::Reader,
    artifacts,
    failure::{Failure, missing, refusal},
    history::History,
    ids::{CaseNumber, Position},
    keys::{self, Key},
    names::Name,
    receipts::Content,
    records::Version,
    view::{Records, decode},
};

/// The paths or versions that a page looks at. In the past, each path takes a search of its own.
const PAGE: usize = 256;

pub fn read(
    view: &impl View,
    reader: &Reader,
    request: &ReadArtifactRequest,
) -> Result<ReadArtifactResponse, Failure> {
    let ReadArtifactRequest { case_id, path, at, offset, length, .. } = request;
    let history = History::for_reader(view, reader, case_id)?;
    let last = history.revision_at(view, at)?;
    let newest = history.versions(view, Name::Artifact(path), last).next().transpose()?;
    let Version { revision, position, deleted, size } =
        newest.ok_or_else(|| missing("artifact", path))?;
    if deleted {
        let message = format!("{path:?} was deleted at revision {revision}; read an earlier one");
        return Err(refusal(Code::NotFound, message));
    }
    let (start, position) = (size.min(*offset), Position(position));
    let end = size.min(start.saturating_add(length.unwrap_or(size)));
    Ok(ReadArtifactResponse {
        entry: Some(history.entry(view, position)?.into()),
        content: artifacts::content(view, history.application, position, start..end)?,
    })
}

/// The two versions. The node adds their difference.
pub fn compared(
    view: &impl View,
    reader: &Reader,
    DiffArtifactRequest { case_id, path, since, at, .. }: &DiffArtifactRequest,
) -> Result<DiffArtifactResponse, Failure> {
    let history = History::for_reader(view, reader, case_id)?;
    let version = |moment| {
        Ok::<_, Failure>(
            history
                .value(view, path, history.revision_at(view, moment)?)?
                .map_or(0, |it| it.revision),
        )
    };
    Ok(DiffArtifactResponse {
        diff: String::new(),
        old_version: version(since)?,
        new_version: version(at)?,
    })
}

pub fn of_path(
    view: &impl View,
    reader: &Reader,
    ListVersionsRequest { case_id, path, at, .. }: &ListVersionsRequest,
) -> Result<ListVersionsResponse, Failure> {
    let history = History::for_reader(view, reader, case_id)?;
    let mut versions = history.versions(view, Name::Artifact(path), history.revision_at(view, at)?);
    let entries =
        versions.by_ref().take(PAGE).map(|it| history.entry(view, Position(it?.position)));
    let entries = entries.try_collect()?;
    let next_at_revision = versions.next().transpose()?.map(|it| it.revision);
    Ok(ListVersionsResponse { entries, next_at_revision })
}

pub fn list(
    view: &impl View,
    reader @ Reader { application, .. }: &Reader,
    ListArtifactsRequest { case_id, prefix, at, page, after_path, .. }: &ListArtifactsRequest,
) -> Result<ListArtifactsResponse, Failure> {
    let history = History::for_reader(view, reader, case_id)?;
    let last = history.revision_at(view, at)?;
    let first =
        if page.is_empty() { format!("{after_path}\0") } else { first_path(view, &history, page)? };
    let scans = history.strands(last).map(|(case, _)| {
        let (id, case) = (application.id, CaseNumber(case.number));
        let all = Name::Artifact(prefix).range(id, case);
        view.scan(Name::Artifact(&first).key(id, case).clamp(all.start, all.end.clone())..all.end)
    });
    // A fault sorts first, and so is not passed over.
    let path = |pair: &Result<(Key, Bytes), Fault>| pair.as_ref().ok().map(|it| keys::named(&it.0));
    let mut paths = scans.kmerge_by(|a, b| path(a) < path(b)).dedup_by(|a, b| path(a) == path(b));
    let mut entries = Vec::new();
    for pair in paths.by_ref().take(PAGE) {
        if let Some(version) = history.value(view, &keys::named(&pair?.0), last)? {
            entries.push(history.entry(view, Position(version.position))?);
        }
    }
    let next = paths.next().transpose()?.map(|(_, value)| decode::<Version>(&value)).transpose()?;
    let history_id = application.history_id(view.cluster()?.history_id);
    Ok(ListArtifactsResponse {
        entries,
        next_page: next.map(|it| bookmark(view, &history, it.position)).transpose()?,
        cursor: Some(Cursor { history_id, ..Cursor::case(case_id, last) }),
    })
}

/// A page may start at a path that a fork's parent gained later, which the fork's reader must not
/// learn. So it is named by the position of an entry, with a seal that keeps others from being tried.
fn bookmark(view: &impl View, history: &History, position: u64) -> Result<Vec<u8>, Fault> {
    let mut seal = Content::secret(view)?;
    seal.add("page");
    for number in [history.application.0, history.head.number, position] {
        seal.add(number.to_be_bytes());
    }
    Ok([&position.to_be_bytes()[..], &seal.hash()].concat())
}

fn first_path(view: &impl View, history: &History, page: &[u8]) -> Result<String, Failure> {
    let unknown = || refusal(Code::Invalid, "the page is not one of this case's; list it again");
    let position = u64::from_be_bytes(*page.first_chunk().ok_or_else(unknown)?);
    if bookmark(view, history, position)? != page {
        return Err(unknown());
    }
    // After a restore, the position may be another entry's, or none's.
    let entry: Option<Entry> =
        view.record(&keys::entry(history.application, Position(position)))?;
    Ok(entry.as_ref().and_then(Entry::artifact).ok_or_else(unknown)?.path.clone())
}
