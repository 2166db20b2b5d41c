//! Hits, connections and activity.

use blackboard_client::{Activity, Connections, Hit, Hits, Item};
use blackboard_proto::{Connection, Relation, Share, Statistics, Word};
use bytesize::ByteSize;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Plain, Report, author, cases::InCase, fields, time};

/// The indent keeps a snippet from passing for a hit.
pub fn hits(Hits { hits, more, words_only, note }: Hits) -> Plain {
    let hit = |it: &Hit| {
        let mut json = item(&it.item);
        json["snippet"] = it.snippet.clone().into();
        if it.by_meaning_only {
            json["by_meaning_only"] = true.into();
        }
        json
    };
    let lines = hits.iter().flat_map(|it| {
        let snippet = it.snippet.split_whitespace().join(" ");
        [Some(line(&it.item)), (!snippet.is_empty()).then(|| format!("    {snippet}"))]
    });
    let footers = [
        hits.is_empty().then(|| "nothing matches".into()),
        more.then(|| "there are more; see --limit and --skip".into()),
        (!note.is_empty())
            .then(|| format!("{}: {note}", if words_only { "words only" } else { "note" })),
    ];
    let json = json!({
        "hits": hits.iter().map(hit).collect_vec(),
        "more": more,
        "words_only": words_only,
        "note": Some(&note).filter(|it| !it.is_empty()),
    });
    Plain(json, lines.chain(footers).flatten().collect())
}

pub fn connections(it: Connections) -> Plain {
    let connection = |it: &Connection| {
        let mut json = item(&it.item);
        json["relation"] = it.relation().word().into();
        json
    };
    let words = |it: &Connection| match it.relation() {
        Relation::Cites => ["cites", "cited by"],
        Relation::DependsOn => ["depends on", "needed by"],
        Relation::Produced => ["produced", "produced by"],
        Relation::Follows => ["follows", "followed by"],
    };
    let own = it.item.map(|it| *it);
    let lines = (it.outgoing.iter().map(|it| (words(it)[0], line(&it.item))))
        .chain(it.incoming.iter().map(|it| (words(it)[1], line(&it.item))))
        .chain(it.more_incoming.then(|| ("", "and older ones".into())));
    let json = json!({
        "item": item(&own),
        "outgoing": it.outgoing.iter().map(connection).collect_vec(),
        "incoming": it.incoming.iter().map(connection).collect_vec(),
        "more_incoming": it.more_incoming,
    });
    Plain(json, [vec![line(&own)], fields(lines)].concat())
}

#[derive(Serialize)]
pub struct Lately {
    entries: Vec<InCase>,
    #[serde(flatten)]
    summary: Plain,
}

pub fn activity(
    Activity { entries, authors, cases, since_ms, statistics, .. }: Activity,
) -> Lately {
    let counts = |shares: &[Share]| {
        shares.iter().map(|it| json!({"name": it.name, "entries": it.entries})).collect_vec()
    };
    let listed = |shares: &[Share]| {
        shares.iter().map(|it| format!("{} ({})", author(&it.name), it.entries)).join(", ")
    };
    let totals = statistics.as_deref().map(totals);
    let shown = |(name, count): &(&str, u64)| match *name {
        "stored_bytes" => format!("{} stored", ByteSize(*count)),
        name => format!("{count} {}", name.replace('_', " ")),
    };
    let lines = [
        ("since", if since_ms > 0 { time(since_ms / 1000) } else { String::new() }),
        ("authors", listed(&authors)),
        ("cases", listed(&cases)),
        ("in all", totals.iter().flatten().map(shown).join(", ")),
    ];
    let statistics = totals.map(Value::from_iter);
    let json = json!({"since_epoch": since_ms / 1000, "authors": counts(&authors), "cases": counts(&cases), "statistics": statistics});
    Lately {
        entries: entries.into_iter().map(InCase::exported).collect(),
        summary: Plain(json, fields(lines.into_iter())),
    }
}

impl Report for Lately {
    fn lines(&self) -> Vec<String> {
        self.entries.iter().flat_map(Report::lines).chain(self.summary.lines()).collect()
    }
}

fn totals(statistics: &Statistics) -> [(&'static str, u64); 9] {
    let recorded = statistics.recorded.unwrap_or_default();
    [
        ("cases", statistics.cases),
        ("stored_bytes", statistics.stored_bytes),
        ("entries", statistics.entries),
        ("observations", recorded.observations),
        ("artifact_versions", recorded.artifact_versions),
        ("tasks", recorded.tasks),
        ("completed_tasks", recorded.completed_tasks),
        ("findings", recorded.findings),
        ("messages", recorded.messages),
    ]
}

fn item(item: &Option<Item>) -> Value {
    let it = item.clone().unwrap_or_default();
    json!({
        "case_id": it.case_id,
        "revision": it.revision,
        "kind": it.kind().word(),
        "item_id": it.item_id,
        "author": it.author,
        "recorded_at_epoch": it.recorded_at_ms / 1000,
        "title": it.title,
        "state": Some(&it.state).filter(|it| !it.is_empty()),
    })
}

fn line(item: &Option<Item>) -> String {
    let it = item.clone().unwrap_or_default();
    let (when, kind) = (time(it.recorded_at_ms / 1000), it.kind().word());
    let state = if it.state.is_empty() { it.state } else { format!(" ({})", it.state) };
    let (author, title) = (author(&it.author), it.title);
    format!("{} #{} {when} {kind}{state} {author}: {title}", it.case_id, it.revision)
}
