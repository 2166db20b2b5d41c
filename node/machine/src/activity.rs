//! What has happened lately in an application, and how much it holds.

use std::{cmp::Reverse, collections::BTreeMap};

use blackboard_proto::{Entry, GetActivityRequest, GetActivityResponse, Share, Statistics};
use itertools::Itertools;

use crate::{View, access::Reader, failure::Failure, feed, records::Counters};

const DEFAULT_ENTRIES: usize = 20;
const SHARES: usize = 20;

pub fn get(
    view: &impl View,
    reader: &Reader,
    request: &GetActivityRequest,
) -> Result<GetActivityResponse, Failure> {
    feed::check_prefix(reader.grants, &request.case_prefix)?;
    let Counters { position, usage, recorded, .. } = reader.application.counters(view)?;
    let last = request.before_position.map_or(position, |it| position.min(it.saturating_sub(1)));
    let (mut entries, unseen) =
        feed::backward(view, reader, 0, last, |it| it.case_id.starts_with(&request.case_prefix))?;
    let (authors, cases) = (shares(&entries, |it| &it.author), shares(&entries, |it| &it.case_id));
    let since_ms = entries.last().map_or(0, |it| it.recorded_at_ms);

    let most = Some(request.limit as usize).filter(|&it| it > 0).unwrap_or(DEFAULT_ENTRIES);
    let unseen = entries.drain(most.min(entries.len())..).next().map_or(unseen, |it| it.position);
    let statistics = Statistics {
        cases: usage.cases,
        stored_bytes: usage.stored_bytes,
        entries: position,
        recorded: Some(recorded),
    };
    Ok(GetActivityResponse {
        entries,
        next_before_position: (unseen > 0).then_some(unseen + 1),
        authors,
        cases,
        since_ms,
        statistics: reader.grants.case_prefixes.is_empty().then(|| statistics.into()),
    })
}

/// `entries` come newest first.
fn shares(entries: &[Entry], name: fn(&Entry) -> &String) -> Vec<Share> {
    let mut shares = BTreeMap::new();
    for entry in entries {
        let first =
            || Share { name: name(entry).clone(), entries: 0, last_at_ms: entry.recorded_at_ms };
        shares.entry(name(entry)).or_insert_with(first).entries += 1;
    }
    shares.into_values().sorted_by_key(|it| Reverse(it.entries)).take(SHARES).collect()
}
