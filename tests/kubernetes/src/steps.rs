//! What happens to the cluster, with the commands that `docs/kubernetes.md` gives for it.

use anyhow::{Context, Result, ensure};

use crate::namespace::{Namespace, eventually};

const NODES: &str = "-l app.kubernetes.io/component=node";
const EXTRA_NODES: [&str; 2] = ["blackboard-3", "blackboard-4"];
const BACKUPS: &str = "deployment/blackboard-backups";

pub fn install(namespace: &Namespace) -> Result<()> {
    // These need three hosts, so the cluster only checks them.
    for overlay in ["production", "backups"] {
        namespace.apply(overlay, &[], "--dry-run=server")?;
    }
    apply_three(namespace)?;
    eventually(|| {
        let allowed =
            namespace.kubectl("get pdb blackboard -o jsonpath={.status.disruptionsAllowed}")?;
        ensure!(allowed == "1", "the budget allows {allowed} disruptions");
        Ok(())
    })
}

pub fn restart(namespace: &Namespace) -> Result<()> {
    let pods = || namespace.kubectl(&format!("get pods {NODES} -o jsonpath={{..metadata.uid}}"));
    let before = pods()?;
    namespace.kubectl("rollout restart statefulset/blackboard")?;
    namespace.settle(3)?;
    ensure!(pods()?.split(' ').all(|it| !before.contains(it)), "a pod was not replaced");
    Ok(())
}

pub fn delete_leader(namespace: &Namespace) -> Result<()> {
    let leader = namespace.settle(3)?.leader.context("there is no leader")?;
    namespace.kubectl(&format!("delete pod {leader}"))?;
    namespace.settle(3).map(drop)
}

pub fn delete_all(namespace: &Namespace) -> Result<()> {
    namespace.kubectl(&format!("delete pods {NODES}"))?;
    namespace.settle(3).map(drop)
}

/// The first pod is the one that founded the cluster, and must not do so again.
pub fn delete_volume(namespace: &Namespace) -> Result<()> {
    let first = || namespace.settle(3)?.members.into_iter().next().context("there is no member");
    let before = first()?;
    namespace.kubectl("delete pvc/data-blackboard-0 pod/blackboard-0")?;
    let after = first()?;
    ensure!(after.name == before.name && after.node_id != before.node_id, "{after:?} is not new");
    Ok(())
}

pub fn grow(namespace: &Namespace) -> Result<()> {
    namespace.apply("development", &["backups", "five-nodes"], "")?;
    for node in EXTRA_NODES {
        let address = format!("{node}.blackboard-peers.{}.svc:7484", namespace.name);
        namespace.operate(&format!("member add {node} {address} --deadline 1m"))?;
        namespace.operate(&format!("member promote {node} --deadline 1m"))?;
    }
    namespace.settle(5).map(drop)
}

pub fn shrink(namespace: &Namespace) -> Result<()> {
    namespace.operate(&format!("member lead {}", EXTRA_NODES[0]))?;
    for node in EXTRA_NODES {
        namespace.operate(&format!("member remove {node}"))?;
    }
    apply_three(namespace)?;
    namespace.kubectl("delete pvc data-blackboard-3 data-blackboard-4").map(drop)
}

/// With seven earlier backups on the volume, of which the oldest must go.
pub fn back_up(namespace: &Namespace) -> Result<()> {
    let earlier = Vec::from_iter((1..=7).map(|day| format!("nightly-2000010{day}.backup")));
    with_backups(namespace, || {
        namespace.kubectl(&format!("exec {BACKUPS} -- touch {}", earlier.join(" ")))
    })?;
    namespace.kubectl("create job backup --from=cronjob/blackboard-backup")?;
    namespace.kubectl("wait job/backup --for=condition=Complete --timeout=5m")?;
    let kept = with_backups(namespace, || namespace.kubectl(&format!("exec {BACKUPS} -- ls")))?;
    let kept = Vec::from_iter(kept.lines());
    ensure!(kept.len() == 7 && kept[..6] == earlier[1..], "the volume holds {kept:?}");
    Ok(())
}

pub fn restore_into_new_cluster(namespace: &Namespace) -> Result<()> {
    namespace.kubectl("delete statefulset blackboard --cascade=foreground")?;
    namespace.kubectl(&format!("delete pvc {NODES}"))?;
    apply_three(namespace)?;
    with_backups(namespace, || {
        let files = namespace.kubectl(&format!("exec {BACKUPS} -- ls"))?;
        let newest = files.lines().last().context("there is no backup")?;
        namespace.kubectl(&format!("exec {BACKUPS} -- blackboard restore {newest}")).map(drop)
    })
}

fn apply_three(namespace: &Namespace) -> Result<()> {
    namespace.apply("development", &["backups"], "")?;
    namespace.settle(3).map(drop)
}

fn with_backups<T>(namespace: &Namespace, work: impl FnOnce() -> Result<T>) -> Result<T> {
    namespace.kubectl(&format!("scale {BACKUPS} --replicas=1"))?;
    namespace.kubectl(&format!("rollout status {BACKUPS} --timeout=5m"))?;
    let outcome = work()?;
    namespace.kubectl(&format!("scale {BACKUPS} --replicas=0"))?;
    namespace
        .kubectl("wait pods -l app.kubernetes.io/component=backups --for=delete --timeout=5m")?;
    Ok(outcome)
}
