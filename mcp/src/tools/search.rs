//! Finding what others have learned.

use std::time::{Duration, UNIX_EPOCH};

use blackboard_client::{EntryKind, Result};
use blackboard_reports::search;

use super::{Call, Tool, if_reader};
use crate::{
    answer::{Answer, ROW_BYTES},
    arguments::{arguments, invalid},
};

const HITS: u32 = 10;
/// Of each direction. With their titles cut, they then fit in a result.
const CONNECTIONS: usize = 30;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads(
            "search",
            if_reader,
            find,
            "Search all that others have recorded, in every case unless you name one. Do so before you work something out. \"Quotes\" make a phrase.",
        ),
        Tool::reads(
            "connections",
            if_reader,
            connections,
            "Show what an entry, task or finding cites or depends on, and what cites it or depends on it.",
        ),
        Tool::reads(
            "activity",
            if_reader,
            activity,
            "Show the newest entries across cases, who is writing where, and totals.",
        ),
    ]
}

arguments! {
    pub struct Search {
        query: String,
        case_id: Option<String>,
        case_prefix: Option<String>,
        kinds: Option<Vec<EntryKind>>,
        author: Option<String>,
        since_epoch: Option<u32>,
        until_epoch: Option<u32>,
        skip: Option<u32>,
    }

    pub struct Connections {
        /// Or its ID or version
        revision: u64,
        case_id: Option<String>,
    }

    pub struct Activity {
        case_prefix: Option<String>,
    }
}

async fn find(call: Call, it: Search) -> Result<Answer> {
    let (client, skip) = (&call.board.client, it.skip.unwrap_or(0));
    let search = match (it.case_id, it.case_prefix) {
        (Some(_), Some(_)) => return Err(invalid("give case_id or case_prefix, and not both")),
        (Some(case_id), _) => client.case(case_id).search(it.query),
        (_, prefix) => client.search(it.query).under(prefix.unwrap_or_default()),
    };
    let [since, until] = [it.since_epoch, it.until_epoch]
        .map(|it| it.map(|it| UNIX_EPOCH + Duration::from_secs(it.into())));
    let search = search.kinds(it.kinds.unwrap_or_default()).author(it.author.unwrap_or_default());
    let hits = search.between(since, until).page(skip, HITS).await?;
    let more = hits.more.then(|| format!("There are more: call again with skip {}.", skip + HITS));
    Ok(Answer::of_content(search::hits(hits)).cutting("hits", 2 * ROW_BYTES).leaving_out(more))
}

async fn connections(call: Call, Connections { revision, case_id }: Connections) -> Result<Answer> {
    let mut found = call.board.case(case_id).connections(revision).await?;
    let cut = |list: &mut Vec<_>| list.drain(CONNECTIONS.min(list.len())..).count();
    let (outgoing, incoming) = (cut(&mut found.outgoing), cut(&mut found.incoming));
    let more = (outgoing + incoming > 0)
        .then(|| format!("{outgoing} outgoing and {incoming} older incoming ones are not listed."));
    Ok(Answer::of_content(search::connections(found))
        .cutting("outgoing", ROW_BYTES / 3)
        .cutting("incoming", ROW_BYTES / 3)
        .leaving_out(more))
}

async fn activity(call: Call, Activity { case_prefix }: Activity) -> Result<Answer> {
    let activity = call.board.client.activity(&case_prefix.unwrap_or_default()).await?;
    Ok(Answer::of_content(search::activity(activity)).cutting("entries", ROW_BYTES * 2 / 3))
}
