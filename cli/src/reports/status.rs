//! The cluster and its members.

use blackboard_proto::StatusResponse;
use serde::Serialize;

use super::hex;
use crate::output::Report;

#[derive(Serialize)]
pub struct Status {
    node: String,
    history_id: String,
    leader: Option<String>,
    term: u64,
    members: Vec<Member>,
}

#[derive(Serialize)]
struct Member {
    name: String,
    node_id: String,
    role: &'static str,
    reachable: bool,
    applied_index: Option<u64>,
    version: Option<String>,
    erasing: Option<bool>,
}

impl Status {
    pub fn new(status: StatusResponse) -> Self {
        let StatusResponse { node, history_id, leader, term, members } = status;
        let members = members.into_iter().map(|member| Member {
            role: match (member.voter, leader.as_ref() == Some(&member.name)) {
                (true, true) => "leader",
                (true, false) => "follower",
                (false, _) => "learner",
            },
            name: member.name,
            node_id: hex(member.node_id),
            reachable: member.reachable,
            applied_index: member.reachable.then_some(member.applied_index),
            version: member.reachable.then_some(member.version),
            erasing: member.reachable.then_some(member.erasing),
        });
        Self { node, history_id: hex(history_id), members: members.collect(), leader, term }
    }
}

impl Report for Status {
    fn lines(&self) -> Vec<String> {
        let summary = match &self.leader {
            Some(leader) => format!("{leader} leads in term {}", self.term),
            None => format!("{} is not in touch with a leader", self.node),
        };
        let width = self.members.iter().map(|member| member.name.len()).max().unwrap_or(0);
        let members = self.members.iter().map(
            |Member { name, node_id, role, applied_index, version, erasing, .. }| {
                let health = match applied_index.zip(version.as_ref()) {
                    Some((index, version)) => format!("applied {index}, version {version}"),
                    None => "unreachable".into(),
                };
                let erasing = if *erasing == Some(true) { ", erasing" } else { "" };
                format!("{name:<width$}  {role:<8}  {node_id}  {health}{erasing}")
            },
        );
        [format!("{summary} (history {})", self.history_id)].into_iter().chain(members).collect()
    }
}
