//! Agents, findings, mail and news.

use blackboard_client::{AgentSummary, Finding, Mail, NewFinding, News};
use blackboard_proto::Word;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Plain, cases::InCase, entries::Shown, epoch, fields, time};
use crate::Report;

pub fn done(status: &str) -> Plain {
    Plain(json!({"status": status}), vec![status.into()])
}

pub fn briefed(text: String) -> Plain {
    let lines = text.lines().map(String::from).collect();
    Plain(json!({"briefing": text}), lines)
}

pub fn agent(it: AgentSummary) -> Plain {
    let json = json!({
        "name": it.name,
        "description": it.description,
        "person": it.person,
        "capabilities": it.capabilities,
        "presence": it.presence().word(),
        "claims": it.claims,
        "silent_ms": it.silent_ms,
    });
    let details = [
        it.person.then(|| "a person".into()),
        (it.claims > 0).then(|| format!("holds {}", it.claims)),
        (!it.capabilities.is_empty()).then(|| format!("can do {}", it.capabilities.join(", "))),
        Some(it.description.clone()).filter(|it| !it.is_empty()),
    ];
    let line = format!(
        "{:<8} {:<20} {}",
        it.presence().word(),
        it.name,
        details.iter().flatten().join("; ")
    );
    Plain(json, vec![line.trim_end().into()])
}

pub fn finding_fields(it: &NewFinding) -> Value {
    json!({
        "topic": it.topic,
        "title": it.title,
        "content": it.content,
        "confidence": it.confidence,
        "severity": it.severity().word(),
        "references": it.references.iter().map(ToString::to_string).collect_vec(),
    })
}

pub fn finding(found: Finding) -> Plain {
    let (it, state) = (found.finding.clone().unwrap_or_default(), found.state().word());
    let Finding { case_id, finding_id, author, recorded_at_ms, expires_at_ms, moves, .. } = found;
    let headline = format!(
        "{case_id} {finding_id} {state} {} {author}: [{}] {}",
        it.severity().word(),
        it.topic,
        it.title
    );
    let moves = moves.into_iter().map(Shown::new).collect_vec();
    let json = json!({
        "case_id": case_id,
        "finding_id": finding_id,
        "author": author,
        "state": state,
        "recorded_at_epoch": recorded_at_ms / 1000,
        "expires_at_epoch": epoch(expires_at_ms),
        "moves": moves,
    });
    let details = [
        ("confidence", it.confidence.map(|it| it.to_string()).unwrap_or_default()),
        ("expires", epoch(expires_at_ms).map(time).unwrap_or_default()),
        ("references", it.references.iter().join(" ")),
        ("content", it.content.clone()),
    ];
    let details = fields(details.into_iter().chain(moves.iter().map(|it| ("then", it.line()))));
    Plain(json, [vec![headline], details].concat()).with(finding_fields(&it))
}

#[derive(Serialize)]
pub struct Delivered {
    #[serde(flatten)]
    entry: InCase,
    delivered_at_epoch: Option<u64>,
    read_at_epoch: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply: Option<Shown>,
    #[serde(skip)]
    sequence: u64,
}

pub fn mail(mail: Mail) -> Delivered {
    Delivered {
        sequence: mail.sequence(),
        entry: InCase::exported(mail.entry.unwrap_or_default()),
        delivered_at_epoch: epoch(mail.delivered_at_ms),
        read_at_epoch: epoch(mail.read_at_ms),
        reply: mail.reply.map(Shown::new),
    }
}

impl Report for Delivered {
    fn lines(&self) -> Vec<String> {
        let times = [("delivered", self.delivered_at_epoch), ("read", self.read_at_epoch)];
        let times = times
            .into_iter()
            .filter_map(|(word, epoch)| Some(format!("    {word} {}", time(epoch?))));
        let sent = self.entry.lines().into_iter().map(|it| format!("({}) {it}", self.sequence));
        sent.chain(times).chain(self.reply.iter().map(|it| format!("    {}", it.line()))).collect()
    }
}

#[derive(Serialize)]
pub struct Happened {
    entries: Vec<InCase>,
    mail: Vec<Delivered>,
    /// Null if nothing happened.
    progress: Option<String>,
    more: bool,
    #[serde(skip)]
    acknowledged: bool,
}

pub fn news(News { entries, mail, progress, more }: News, acknowledged: bool) -> Happened {
    Happened {
        entries: entries.into_iter().map(InCase::exported).collect(),
        mail: mail.into_iter().map(self::mail).collect(),
        progress: progress.map(|it| it.to_string()),
        more,
        acknowledged,
    }
}

impl Report for Happened {
    fn lines(&self) -> Vec<String> {
        let footer = match &self.progress {
            None => Some("nothing happened".into()),
            Some(progress) => (!self.acknowledged).then(|| format!("acknowledge {progress}")),
        };
        let entries = self.entries.iter().flat_map(Report::lines);
        entries.chain(self.mail.iter().flat_map(Report::lines)).chain(footer).collect()
    }
}
