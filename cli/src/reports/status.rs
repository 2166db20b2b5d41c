//! The cluster and its members.

use blackboard_proto::{MemberStatus, StatusResponse};
use bytesize::ByteSize;
use serde::Serialize;

use super::{epoch, hex};
use crate::output::Report;

#[derive(Serialize)]
pub struct Status {
    node: String,
    history_id: String,
    leader: Option<String>,
    term: u64,
    feature_level: u32,
    members: Vec<Member>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Member {
    name: String,
    node_id: String,
    role: &'static str,
    reachable: bool,
    #[serde(flatten)]
    health: Option<Health>,
}

#[derive(Serialize)]
struct Health {
    applied_index: u64,
    lag: u64,
    stored_bytes: u64,
    disk_bytes: u64,
    disk_free_bytes: u64,
    version: String,
    feature_level: u32,
    erasing: bool,
    certificate_expires_at_epoch: Option<u64>,
}

impl Status {
    pub fn new(status: StatusResponse) -> Self {
        let StatusResponse { node, history_id, leader, term, members, feature_level, problems } =
            status;
        let members = members.into_iter().map(|it| Member::new(it, leader.as_deref())).collect();
        Self { node, history_id: hex(history_id), leader, term, feature_level, members, problems }
    }
}

impl Member {
    fn new(
        MemberStatus { name, node_id, voter, report, lag }: MemberStatus,
        leader: Option<&str>,
    ) -> Self {
        let role = match (voter, leader == Some(&name)) {
            (true, true) => "leader",
            (true, false) => "follower",
            (false, _) => "learner",
        };
        let health = report.map(|it| Health {
            applied_index: it.applied_index,
            lag,
            stored_bytes: it.stored_bytes,
            disk_bytes: it.disk_bytes,
            disk_free_bytes: it.disk_free_bytes,
            version: it.version,
            feature_level: it.feature_level,
            erasing: it.erasing,
            certificate_expires_at_epoch: epoch(it.certificate_expires_at_ms),
        });
        Self { name, node_id: hex(node_id), role, reachable: health.is_some(), health }
    }
}

impl Health {
    fn line(&self) -> String {
        let Self { lag, version, .. } = self;
        let [stored, free] = [self.stored_bytes, self.disk_free_bytes].map(ByteSize);
        let erasing = if self.erasing { ", erasing" } else { "" };
        format!("lag {lag}, {stored} stored, {free} free, version {version}{erasing}")
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let summary = match &self.leader {
            Some(leader) => format!("{leader} leads in term {}", self.term),
            None => format!("{} is not in touch with a leader", self.node),
        };
        let summary = format!(
            "{summary} (history {}, feature level {})",
            self.history_id, self.feature_level
        );
        let width = self.members.iter().map(|member| member.name.len()).max().unwrap_or(0);
        let members = self.members.iter().map(|Member { name, node_id, role, health, .. }| {
            let health = health.as_ref().map_or("unreachable".into(), Health::line);
            format!("{name:<width$}  {role:<8}  {node_id}  {health}")
        });
        let problems = self.problems.iter().map(|it| format!("! {it}"));
        [summary].into_iter().chain(members).chain(problems).collect()
    }
}
