//! What changed in an artifact between two moments.

use blackboard_machine::Caller;
use blackboard_proto::{Code, DiffArtifactRequest, Error, Outcome, Value, limits::WRITE_BYTES};
use similar::TextDiff;
use tokio::task::spawn_blocking;

use super::{Holder, Service, overloaded};
use crate::limits;

impl Service {
    pub(super) async fn diff(&self, caller: &Caller, request: DiffArtifactRequest) -> Outcome {
        let _read = self.admit_read(caller, 1).await?;
        let slot = self
            .merge_slots
            .take(Holder::of(caller), 1)
            .ok_or_else(|| overloaded("comparisons"))?;
        let mut response = self.ask(caller, request.clone()).await?;
        let mut sides = Vec::new();
        for version in [response.old_version, response.new_version] {
            let name = if version == 0 {
                "/dev/null".into()
            } else {
                format!("{}\tversion {version}", request.path)
            };
            sides.push((
                name,
                self.value(caller, &request.case_id, &request.path, version)
                    .await?
                    .1
                    .unwrap_or("".into()),
            ));
        }
        let compare = move || (unified(&sides[0], &sides[1]), slot).0;
        response.diff = spawn_blocking(compare)
            .await
            .map_err(|_| Error::new(Code::Unavailable, "the node is stopping"))?;
        if response.diff.len() > WRITE_BYTES {
            return Err(Error::new(
                Code::TooLarge,
                "the difference is over 3 MiB; read both versions instead",
            ));
        }
        Ok(response.into())
    }
}

/// After its time, a difference is still right, and may be longer than it need be.
fn unified((old_name, old): &(String, Value), (new_name, new): &(String, Value)) -> String {
    match old.text().zip(new.text()) {
        _ if old.content == new.content => String::new(),
        Some((old, new)) => {
            let diff = TextDiff::configure().timeout(limits::COMPARING).diff_lines(old, new);
            diff.unified_diff().header(old_name, new_name).to_string()
        }
        None => format!("--- {old_name}\n+++ {new_name}\nThe bytes differ.\n"),
    }
}
