//! One node's life: start, serve, stop.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use anyhow::{Context, anyhow};
use blackboard_client::Profile;
use blackboard_machine::{CredentialId, Fault};
use tokio::{net::TcpListener, task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    cluster::{Cluster, Options},
    folder::{Folder, Phase},
    grpc,
    halt::{Cause, Halt},
    limits, monitor, peers,
    profile::LocalProfile,
    service::{Service, Wakeups},
    settings::NodeSettings,
    signals,
    storage::Store,
};

/// Runs the node until it is asked to stop, or must.
pub async fn run(settings: NodeSettings) -> anyhow::Result<()> {
    let stop = signals::stop_request(settings.supervised)?;
    let tls = settings.client_tls()?;
    let peer_settings = settings.peer_settings()?;
    let given_token = settings.admin_token()?;
    let endpoint = settings.embeddings.endpoint()?;
    let data = settings.data.clone().or_else(Profile::node_folder).context("give --data")?;

    // Ports come before the folder, so that a node that cannot listen leaves nothing behind.
    let client_port = bind((settings.listen, settings.port).into()).await?;
    let metrics_port = bind(settings.metrics_address()).await?;
    let peer_port = match &peer_settings {
        Some(peers) => Some(bind(peers.listen).await?),
        None => None,
    };
    let folder = Arc::new(Folder::open(&data, &settings.name, peer_settings.is_none())?);
    let (admin_token, profile) = match given_token {
        Some(token) => (token, None),
        None => {
            let profile = LocalProfile::load(&data, &[local_url(client_port.local_addr()?)])?;
            (profile.admin_token.clone(), Some(profile))
        }
    };

    let metrics = monitor::install()?;
    let (halt, wakeups) = (Halt::default(), Arc::new(Wakeups::default()));
    let store = open_store(&folder, &halt, &wakeups).with_context(|| format!("in {data:?}"))?;
    let options = Options {
        feature_level: settings.feature_level,
        disk_reserve_bytes: settings.disk_reserve.map(|it| it.as_u64()),
        snapshot_every_bytes: settings.tuning.snapshot_every.as_u64(),
        client_tls: tls.clone(),
    };
    let cluster =
        Cluster::start(folder.clone(), store, peer_settings, options, endpoint, halt.clone())
            .await?;
    let service = Service::start(cluster.clone(), wakeups, CredentialId::of(&admin_token));
    let node_id = format!("{:016x}", cluster.me.id);
    tracing::info!(node = settings.name, node_id, port = settings.port, ?data, "started");

    let mut tasks = JoinSet::new();
    tasks.spawn(monitor::serve(metrics_port, metrics, service.clone()));
    tasks.spawn(cluster.clone().keep_up());
    for tls in cluster.certificates() {
        tasks.spawn(tls.clone().keep_current());
    }
    if let Some(port) = peer_port {
        tasks.spawn(peers::serve(port, cluster.clone()));
    }
    if let Some(profile) = profile {
        tasks.spawn(profile.publish());
    }
    let draining = CancellationToken::new();
    let clients = tokio::spawn(grpc::serve(client_port, tls, service.clone(), draining.clone()));

    let removed = loop {
        tokio::select! {
            biased;
            cause = halt.wait() => match cause {
                Cause::Removed => break true,
                cause => return Err(halted(&folder, cause)),
            },
            Some(ended) = tasks.join_next() => ended??,
            () = stop.cancelled() => break false,
        }
    };
    tracing::info!(node = settings.name, "stopping");
    cluster.hand_over().await;
    service.retire();
    draining.cancel();
    let _ = timeout(limits::DRAIN, clients).await;
    tasks.shutdown().await;
    cluster.stop().await?;
    if removed {
        folder.discard_store()?;
        tracing::info!(node = settings.name, "deleted its data, since the cluster has removed it");
    }
    Ok(())
}

pub(crate) async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

/// A member whose store is damaged starts over as an empty node, and its peers restore it. A lone
/// node has nobody to ask, so it leaves everything as it is.
fn open_store(folder: &Folder, halt: &Halt, wakeups: &Arc<Wakeups>) -> Result<Store, Fault> {
    let identity = folder.identity();
    let create = || Store::create(&folder.store(), halt, wakeups.clone());
    let opened = match identity.phase {
        Phase::Empty => return create(),
        Phase::Lost(reason) => Err(Fault::Damaged(reason)),
        _ => Store::open(&folder.store(), halt, wakeups.clone()),
    };
    match opened {
        Err(Fault::Damaged(reason)) if !identity.alone => {
            tracing::error!(
                node = identity.name,
                reason,
                "the store is lost; rejoining as a new node"
            );
            folder.update(|identity| identity.phase = Phase::Lost(reason))?;
            folder.set_store_aside()?;
            create()
        }
        Err(Fault::Damaged(reason)) => Err(Fault::Damaged(format!(
            "{reason}; a lone node has no other copy, so restore the folder or start on an empty one"
        ))),
        opened => opened,
    }
}

/// Notes damage in the folder, because the next start might not come across it again.
fn halted(folder: &Folder, cause: Cause) -> anyhow::Error {
    if let Cause::Fault(Fault::Damaged(reason)) = &cause
        && !folder.identity().alone
        && folder.update(|identity| identity.phase = Phase::Lost(reason.clone())).is_ok()
    {
        return anyhow!("{cause}; start the node again, and it rejoins as a new member");
    }
    cause.into()
}
