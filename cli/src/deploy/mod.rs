//! `blackboard deploy`: from an application's files to a manifest, and what that would change.

mod difference;
mod files;
mod layout;
mod yaml;

use std::{collections::BTreeMap, path::Path};

use blackboard_client::{Client, Code, Manifest, Result, TryStreamExt};
use serde::Serialize;

use crate::output::Report;

#[derive(Serialize)]
pub struct Deployed {
    application: String,
    status: Outcome,
    /// The deployment that is in force now, if one is.
    deployment: Option<u64>,
    changes: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Deployed,
    Unchanged,
    WouldChange,
    /// There is no cluster to compare the files with.
    Valid,
}

/// A check needs no cluster, so that it can run where there is no token.
pub async fn run(
    folder: &Path,
    check: bool,
    tenant: &str,
    admin: Result<Client>,
) -> Result<Deployed> {
    let (name, manifest) = files::read(folder)?;
    for (from, to) in unaccepted_edges(&manifest) {
        eprintln!("no message can go from {from:?} to {to:?}, whose accept_from lacks the sender");
    }
    let report = |status, deployment, changes| Deployed {
        application: name.clone(),
        status,
        deployment,
        changes,
    };
    let tenant = match admin {
        Err(error) if check && error.code() != Code::Invalid => {
            eprintln!("not compared with a cluster: {}", error.message);
            return Ok(report(Outcome::Valid, None, Vec::new()));
        }
        admin => admin?.tenant(tenant),
    };
    let application = tenant.application(&name);
    let current = match application.describe().await {
        Err(error) if error.code() == Code::NotFound => {
            // It may be the tenant that is missing.
            tenant.applications().try_next().await?;
            None
        }
        current => Some(current?),
    };
    let (old, deployment) = (
        current.as_ref().and_then(|it| it.manifest.as_deref()),
        current.as_ref().map(|it| it.deployment),
    );
    let mut changes = difference::between(old.unwrap_or(&Default::default()), &manifest);
    if deployment == Some(0) {
        changes
            .insert(0, "- open access, and the tokens of any agent that is not named here".into());
    }
    if check {
        let deployment = deployment.filter(|&number| number > 0);
        let same = deployment.is_some() && old == Some(&manifest);
        return Ok(report(
            if same { Outcome::Unchanged } else { Outcome::WouldChange },
            deployment,
            changes,
        ));
    }
    let done = application.deploy(manifest).await?;
    Ok(report(
        if done.changed { Outcome::Deployed } else { Outcome::Unchanged },
        Some(done.deployment),
        changes,
    ))
}

/// These are no mistake for certain: an agent's owner may refuse what the application allows.
fn unaccepted_edges(manifest: &Manifest) -> impl Iterator<Item = (&String, &String)> {
    let members: BTreeMap<_, _> = manifest.members.iter().map(|it| (&it.name, it)).collect();
    let edges = manifest.members.iter().flat_map(|it| it.sends_to.iter().map(|to| (&it.name, to)));
    edges.filter(move |(from, to)| !members[to].accepts(from))
}

impl Report for Deployed {
    fn lines(&self) -> Vec<String> {
        let (name, number) = (&self.application, self.deployment.unwrap_or(0));
        let verdict = match self.status {
            Outcome::Deployed => format!("{name} is now at deployment {number}"),
            Outcome::Unchanged => format!("{name} is unchanged, at deployment {number}"),
            Outcome::WouldChange => {
                format!("{name} is valid, and would be deployment {}", number + 1)
            }
            Outcome::Valid => format!("{name} is valid"),
        };
        self.changes.iter().cloned().chain([verdict]).collect()
    }
}
