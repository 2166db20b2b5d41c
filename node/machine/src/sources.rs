//! What a node's search index is made from. The index itself is derived, and lies outside the machine.

use blackboard_proto::{Entry, Format, limits::PAGE_ENTRIES};
use itertools::Itertools;

use crate::{
    ApplicationId, Fault, View,
    applications::Application,
    artifacts,
    history::History,
    ids::Position,
    keys,
    view::{Records, decode},
};

/// An application, as its index sees it.
#[derive(Clone, Copy, Debug)]
pub struct Searchable {
    /// The application.
    pub id: ApplicationId,
    /// Within one history, a position always stands for the same entry.
    pub history_id: u64,
    /// That of its newest entry.
    pub position: u64,
    /// Whether it has opted in to search by meaning.
    pub by_meaning: bool,
}

/// An entry, with what it does not hold itself.
#[derive(Debug)]
pub struct Source {
    /// The entry.
    pub entry: Entry,
    /// That of an artifact, unless its format is bytes.
    pub content: String,
    /// The positions of the entries that it points to.
    pub links: Vec<u64>,
    /// Whether it is a version that its case has since replaced.
    pub is_replaced: bool,
}

impl Source {
    /// About how much text it holds.
    pub fn bytes(&self) -> usize {
        prost::Message::encoded_len(&self.entry) + self.content.len()
    }
}

/// One page of the applications with higher IDs than `after`. An empty one is the last.
pub fn applications_after(
    view: &impl View,
    after: ApplicationId,
) -> Result<Vec<ApplicationId>, Fault> {
    let page = view.page(keys::after(&keys::settings(after), keys::all_settings()))?;
    Ok(page.pairs.iter().map(|it| keys::owner(&it.0)).collect())
}

/// `None` once it is erased.
pub fn searchable(view: &impl View, id: ApplicationId) -> Result<Option<Searchable>, Fault> {
    let cluster = view.cluster()?;
    let application = Application::load(view, id)?.filter(|_| cluster.restoring.is_empty());
    let describe = |it: Application| {
        let (history_id, by_meaning) =
            (it.history_id(cluster.history_id), it.limits().search_by_meaning());
        Ok(Searchable { id, history_id, position: it.counters(view)?.position, by_meaning })
    };
    application.map(describe).transpose()
}

/// About `max_bytes` of the entries after a position, and the position that it reached. Those of closed
/// cases are left out, since no case opens again.
pub fn sources(
    view: &impl View,
    id: ApplicationId,
    after: u64,
    max_bytes: usize,
) -> Result<(Vec<Source>, u64), Fault> {
    let Some(Searchable { position: newest, .. }) =
        searchable(view, id)?.filter(|it| it.position > after)
    else {
        return Ok((Vec::new(), after));
    };
    let (last, now_ms) = (newest.min(after + PAGE_ENTRIES as u64), view.cluster()?.time_ms);
    let (mut sources, mut bytes) = (Vec::new(), 0);
    for pair in view.scan(keys::entry(id, Position(after + 1))..keys::entry(id, Position(last + 1)))
    {
        let value = pair?.1;
        let entry: Entry = decode(&value)?;
        let (history, position) = (History::load(view, id, &entry.case_id)?, entry.position);
        bytes += value.len();
        if history.head.check_access(now_ms).is_ok() {
            let (links, content) = (targets(view, &history, &entry)?, content(view, id, &entry)?);
            let newest =
                entry.artifact().map(|it| history.value(view, &it.path, history.head.revision));
            let is_replaced =
                newest.transpose()?.is_some_and(|it| it.is_none_or(|it| it.position != position));
            // A link takes about as long to follow as this much takes to read.
            bytes += content.len() + 1000 * links.len();
            sources.push(Source { entry, content, links, is_replaced });
        }
        if bytes >= max_bytes {
            return Ok((sources, position));
        }
    }
    Ok((sources, last))
}

/// One page of the cases that were erased after a position, each with the position of its erasure.
pub fn erasures(
    view: &impl View,
    id: ApplicationId,
    after: u64,
) -> Result<Vec<(u64, String)>, Fault> {
    let page =
        view.page(keys::erased(id, Position(after + 1))..keys::erased(id, Position(u64::MAX)))?;
    page.pairs
        .iter()
        .map(|it| decode::<Entry>(&it.1).map(|it| (it.position, it.case_id)))
        .try_collect()
}

pub fn content(view: &impl View, id: ApplicationId, entry: &Entry) -> Result<String, Fault> {
    let Some(artifact) = entry.artifact().filter(|it| it.format() != Format::Bytes) else {
        return Ok(String::new());
    };
    let bytes = artifacts::content(view, id, Position(entry.position), 0..artifact.size)?;
    String::from_utf8(bytes).map_err(|_| Fault::Undecodable("the text of an artifact".into()))
}

/// A position names an entry whichever fork it is seen through.
pub fn target(
    view: &impl View,
    history: &History,
    case_id: &str,
    revision: u64,
) -> Result<Option<Entry>, Fault> {
    let other = (!case_id.is_empty()).then(|| History::load(view, history.application, case_id));
    let other = other.transpose()?;
    let history = other.as_ref().unwrap_or(history);
    if history.head.check_access(view.cluster()?.time_ms).is_err() {
        return Ok(None);
    }
    history.at(view, revision)
}

fn targets(view: &impl View, history: &History, entry: &Entry) -> Result<Vec<u64>, Fault> {
    let found = entry.links().into_iter().map(|it| target(view, history, it.case_id, it.revision));
    found.flatten_ok().map_ok(|it| it.position).try_collect()
}
