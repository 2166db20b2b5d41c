//! Loading a backup into a new cluster, through its log, so that every member gets it alike.
//!
//! From the first step to the last the state is not whole, and nothing else may use it. Each step
//! names its backup and can be repeated, so a restore that was cut off is simply run again.

use blackboard_proto::{Code, Error, Role};
use bytes::Bytes;
use prost::{Message, Oneof};

use crate::{
    ApplicationId, Fault, TenantId, View, Wake,
    keys::{self, Key},
    records::{Cluster, Counters, Credential},
    transaction::Transaction,
    view::{Records, decode},
};

/// What a new cluster has numbered.
const DEFAULTS: (TenantId, ApplicationId) = (TenantId(1), ApplicationId(2));

/// One step of a restore.
#[derive(Clone, Message)]
pub struct Restore {
    /// The checksum of the backup.
    #[prost(bytes, tag = "1")]
    pub backup: Vec<u8>,
    /// Always set, unless a later version wrote the command.
    #[prost(oneof = "Step", tags = "2, 3, 4")]
    pub step: Option<Step>,
}

/// See [`Restore`].
#[derive(Clone, Oneof)]
pub enum Step {
    /// Empties the cluster of all but its operators.
    #[prost(message, tag = "2")]
    Begin(()),
    /// Stores some of the backup's records.
    #[prost(message, tag = "3")]
    Load(Pairs),
    /// Opens the cluster again.
    #[prost(message, tag = "4")]
    Finish(()),
}

/// Keys and values of a state, in order.
#[derive(Clone, Message)]
pub struct Pairs {
    /// The keys and values.
    #[prost(message, repeated, tag = "1")]
    pub pairs: Vec<Pair>,
}

/// A key and its value.
#[derive(Clone, Message)]
pub struct Pair {
    /// The key.
    #[prost(bytes = "bytes", tag = "1")]
    pub key: Bytes,
    /// The value.
    #[prost(bytes = "bytes", tag = "2")]
    pub value: Bytes,
}

/// The checksum of the backup that is being restored, if one is.
pub fn under_way(view: &impl View) -> Result<Option<Vec<u8>>, Fault> {
    Ok(Some(view.cluster()?.restoring).filter(|backup| !backup.is_empty()))
}

/// Why this backup cannot be restored here, if it cannot.
pub fn obstacle(view: &impl View, backup: &[u8]) -> Result<Option<Error>, Fault> {
    let cluster = view.cluster()?;
    let is_unused = || Ok(view.required::<Counters>(&keys::counters(DEFAULTS.1))?.position == 0);
    let message = match &cluster.restoring[..] {
        [] if cluster.last_number == DEFAULTS.1.0 && is_unused()? => return Ok(None),
        [] => "this cluster is in use; restore into a new one, whose folders were empty",
        begun if begun == backup => return Ok(None),
        _ => "this cluster holds part of another backup; restore that one, or start a new cluster",
    };
    Ok(Some(Error::new(Code::Conflict, message)))
}

pub(crate) fn check_none(cluster: &Cluster) -> Result<(), Error> {
    let message = "a backup is being restored; wait, or if that was cut off, run it again";
    if cluster.restoring.is_empty() { Ok(()) } else { Err(Error::new(Code::Unavailable, message)) }
}

/// A step that comes out of turn does nothing.
pub(crate) fn run(state: &mut Transaction<impl View>, restore: Restore) -> Result<(), Fault> {
    let step = restore.step.ok_or_else(|| Fault::Undecodable("a step of a restore".into()))?;
    match (step, under_way(state)?) {
        (Step::Begin(()), None) if obstacle(state, &restore.backup)?.is_none() => {
            begin(state, restore.backup)
        }
        (Step::Load(Pairs { pairs }), Some(begun)) if begun == restore.backup => {
            pairs.into_iter().try_for_each(|pair| load(state, pair))
        }
        (Step::Finish(()), Some(begun)) if begun == restore.backup => {
            // Whoever was looked up meanwhile must be looked up again.
            state.update_cluster(|cluster| {
                (cluster.restoring, cluster.acts) = (Vec::new(), cluster.acts + 1);
            })
        }
        _ => Ok(()),
    }
}

fn begin(state: &mut Transaction<impl View>, backup: Vec<u8>) -> Result<(), Fault> {
    let kept = [keys::node(), keys::cluster(), keys::secret(), keys::account(TenantId::CLUSTER)];
    for (key, value) in state.scan(keys::everything()).collect::<Result<Vec<_>, _>>()? {
        let is_operators = keys::tokens_of(TenantId::CLUSTER.0).contains(&key)
            || keys::credentials().contains(&key)
                && decode::<Credential>(&value)?.role() == Role::Operator;
        if !is_operators && !kept.contains(&key) {
            state.delete(key);
        }
    }
    state.wakes.extend([Wake::Tenant(DEFAULTS.0), Wake::Application(DEFAULTS.1)]);
    state.update_cluster(|cluster| cluster.restoring = backup)
}

/// The new cluster keeps its history, which voids old cursors. A token that both have is as the
/// backup has it, so that starting a node with a revoked one does not revive it.
fn load(state: &mut Transaction<impl View>, Pair { key, value }: Pair) -> Result<(), Fault> {
    let key = Key::from(&*key);
    if key == keys::cluster() {
        let Cluster { time_ms, last_number, swept_ms, running_purges, .. } = decode(&value)?;
        state.update_cluster(|cluster| {
            cluster.time_ms = cluster.time_ms.max(time_ms);
            (cluster.last_number, cluster.swept_ms) = (last_number, swept_ms);
            cluster.running_purges = running_purges;
        })?;
    } else if key != keys::node() {
        state.writes.set(key, Some(&value));
    }
    Ok(())
}
