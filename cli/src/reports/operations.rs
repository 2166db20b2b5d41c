//! Changes of members, comparisons and backups.

use blackboard_client::{Backup, proto::CompareReplicasResponse};
use bytesize::ByteSize;
use serde::Serialize;

use super::time;
use crate::output::Report;

#[derive(Serialize)]
pub struct Changed {
    pub name: String,
    #[serde(skip)]
    pub standing: &'static str,
    pub changed: bool,
}

impl Report for Changed {
    fn lines(&self) -> Vec<String> {
        vec![format!("{} {}", self.name, self.standing)]
    }
}

#[derive(Serialize)]
pub struct Compared {
    identical: bool,
    index: u64,
    replicas: Vec<Replica>,
}

#[derive(Serialize)]
struct Replica {
    name: String,
    records: u64,
    sha256: String,
    failure: Option<String>,
}

impl Compared {
    pub fn new(
        CompareReplicasResponse { index, replicas, identical }: CompareReplicasResponse,
    ) -> Self {
        let replicas = replicas.into_iter().map(|it| Replica {
            name: it.name,
            records: it.records,
            sha256: hex::encode(it.sha256),
            failure: Some(it.failure).filter(|failure| !failure.is_empty()),
        });
        Self { identical, index, replicas: replicas.collect() }
    }
}

impl Report for Compared {
    fn lines(&self) -> Vec<String> {
        let line = |Replica { name, records, sha256, failure }: &Replica| match failure {
            Some(failure) => format!("{name}  {failure}"),
            None => format!("{name}  {sha256}  {records} records"),
        };
        let verdict =
            self.identical.then(|| format!("identical at entry {} of the log", self.index));
        self.replicas.iter().map(line).chain(verdict).collect()
    }
}

#[derive(Serialize)]
pub struct Saved {
    status: &'static str,
    bytes: u64,
    records: Option<u64>,
    as_of_epoch: Option<u64>,
    warning: Option<String>,
}

impl Saved {
    pub fn new(
        status: &'static str,
        Backup { bytes, records, as_of_ms }: Backup,
        warning: Option<&str>,
    ) -> Self {
        Self {
            status,
            bytes,
            records: Some(records),
            as_of_epoch: Some(as_of_ms / 1000),
            warning: warning.map(Into::into),
        }
    }

    pub fn whole(bytes: u64) -> Self {
        Self { status: "whole", bytes, records: None, as_of_epoch: None, warning: None }
    }
}

impl Report for Saved {
    fn lines(&self) -> Vec<String> {
        let content = self.records.zip(self.as_of_epoch);
        let content =
            content.map(|(records, epoch)| format!(", {records} records, up to {}", time(epoch)));
        let summary =
            format!("{}: {}{}", self.status, ByteSize(self.bytes), content.unwrap_or_default());
        [summary]
            .into_iter()
            .chain(self.warning.iter().map(|it| format!("warning: {it}")))
            .collect()
    }
}
