//! An entry in a few words, and what it points to.

use blackboard_proto::{
    Connection, Entry, EntryKind, GetConnectionsRequest, GetConnectionsResponse, Item, Link,
    Relation, Word, entry::Body,
};

use crate::{
    ApplicationId, Fault, View,
    access::Reader,
    failure::{Failure, separate},
    findings,
    history::{History, no_revision},
    ids::Position,
    sources,
    tasks::Tasks,
};

/// Of a goal, as a title.
const TITLE_BYTES: usize = 100;

/// The item and what it points to. The node adds what points to it, which only its index knows.
pub fn get(
    view: &impl View,
    reader: &Reader,
    GetConnectionsRequest { case_id, revision, .. }: &GetConnectionsRequest,
) -> Result<GetConnectionsResponse, Failure> {
    let history = History::for_reader(view, reader, case_id)?;
    let entry = history
        .at(view, *revision)?
        .ok_or_else(|| no_revision(*revision, history.head.revision))?;
    let entry = history.at(view, entry.item_id())?.unwrap_or(entry);
    let (mut result, mut links) = (None, entry.links());
    if entry.task().is_some() {
        let task = Tasks::of(&history).known(view, entry.revision)?;
        let dependency = |&revision| Link { relation: Relation::DependsOn, case_id: "", revision };
        links = task.terms.depends_on.iter().map(dependency).collect();
        if task.result > 0 {
            links.extend(result.insert(history.entry(view, Position(task.result))?).links());
        }
    }
    let mut outgoing = Vec::new();
    for Link { relation, case_id: other, revision } in links {
        // An entry's references to cases that the reader may not see are gone already.
        let Ok(history) = separate(History::for_reader(
            view,
            reader,
            if other.is_empty() { case_id } else { other },
        ))?
        else {
            continue;
        };
        if let Some(target) = history.at(view, revision)? {
            outgoing.push(Connection {
                relation: relation.into(),
                item: Some(item(view, &history, &target)?),
            });
        }
    }
    Ok(GetConnectionsResponse {
        item: Some(item(view, &history, &entry)?.into()),
        outgoing,
        ..Default::default()
    })
}

/// The position of a revision of a case that is open.
pub fn position_of(
    view: &impl View,
    id: ApplicationId,
    case_id: &str,
    revision: u64,
) -> Result<Option<u64>, Fault> {
    Ok(sources::target(view, &History::load(view, id, case_id)?, "", revision)?
        .map(|it| it.position))
}

pub fn item(view: &impl View, history: &History, entry: &Entry) -> Result<Item, Fault> {
    let first = (entry.item_id() != entry.revision)
        .then(|| history.at(view, entry.item_id()))
        .transpose()?
        .flatten();
    let title = match &first.as_ref().unwrap_or(entry).body {
        Some(Body::Observation(it)) => &it.tool,
        Some(Body::Artifact(it)) => &it.path,
        Some(Body::Task(it)) => it.task.as_ref().map_or("", |it| &it.title),
        Some(Body::Finding(it)) => it.finding.as_ref().map_or("", |it| &it.title),
        Some(Body::Message(it)) => it.message.as_ref().map_or("", |it| &it.to),
        Some(Body::Plan(it)) => &it.name,
        Some(Body::Opening(it)) => {
            it.goal.lines().next().map_or("", |it| &it[..it.floor_char_boundary(TITLE_BYTES)])
        }
        _ => "",
    };
    let state = match &entry.body {
        Some(Body::Task(_)) => {
            Tasks::of(history).find(view, entry.item_id())?.map(|it| it.state().word())
        }
        Some(Body::Finding(it)) => {
            findings::find(view, history, it.finding_id, history.head.revision)?
                .map(|it| it.state().word())
        }
        _ => None,
    };
    Ok(Item {
        case_id: entry.case_id.clone(),
        revision: entry.revision,
        kind: entry.kind().unwrap_or(EntryKind::Case).into(),
        item_id: entry.item_id(),
        author: entry.author.clone(),
        recorded_at_ms: entry.recorded_at_ms,
        title: title.into(),
        state: state.unwrap_or_default(),
    })
}
