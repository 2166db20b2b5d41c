//! The data folder, and the identity that belongs to it.
//!
//! ```text
//! identity.json   the format, the node's name and ID, and its cluster's history
//! lock            held by the process that uses the folder
//! store/          the log and the state
//! damaged/        a store that was set aside, until the node has rejoined
//! ```

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use blackboard_machine::Fault;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::raft::NodeId;

/// The version of everything in the folder. A node refuses any other.
pub const FORMAT: u32 = 1;
pub const IDENTITY_FILE: &str = "identity.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    format: u32,
    pub name: String,
    /// Random, and never reused: a node that has lost its promises must not pass for its old self.
    pub node_id: NodeId,
    /// Whether the node is a whole cluster.
    pub alone: bool,
    /// Set before the store holds anything, and kept when the store is lost.
    pub history_id: Option<u64>,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Nothing is stored yet.
    Empty,
    /// This node is founding the cluster, with these members by name.
    Founding(BTreeMap<String, NodeId>),
    /// It is in the cluster, but has not seen itself become a voter.
    Joining,
    Voter,
    /// The store cannot be trusted, for this reason.
    Lost(String),
}

pub struct Folder {
    path: PathBuf,
    identity: Mutex<Identity>,
    _lock: File,
}

impl Folder {
    pub fn open(path: &Path, name: &str, alone: bool) -> anyhow::Result<Self> {
        let lock = lock(path)?;
        let identity = match fs::read(path.join(IDENTITY_FILE)) {
            Ok(bytes) => parse_identity(&bytes, name, alone),
            Err(error) if error.kind() == ErrorKind::NotFound => create_identity(path, name, alone),
            Err(error) => Err(error.into()),
        };
        let identity = identity.with_context(|| format!("the data folder {path:?}"))?;
        Ok(Self { path: path.to_owned(), identity: Mutex::new(identity), _lock: lock })
    }

    pub fn identity(&self) -> Identity {
        self.identity.lock().clone()
    }

    pub fn history_id(&self) -> Option<u64> {
        self.identity.lock().history_id
    }

    /// Changes the identity on disk, and only then in memory.
    pub fn update(&self, change: impl FnOnce(&mut Identity)) -> Result<(), Fault> {
        let mut current = self.identity.lock();
        let mut identity = current.clone();
        change(&mut identity);
        save_identity(&self.path, &identity).map_err(|error| self.failed(error))?;
        *current = identity;
        Ok(())
    }

    pub fn store(&self) -> PathBuf {
        self.path.join("store")
    }

    /// Moves the store out of the way, and makes this an empty node that remembers its history.
    pub fn set_store_aside(&self) -> Result<(), Fault> {
        if self.store().exists() {
            self.discard_damaged()?;
            fs::rename(self.store(), self.path.join("damaged")).map_err(|it| self.failed(it))?;
        }
        self.update(|identity| (identity.node_id, identity.phase) = (rand::random(), Phase::Empty))
    }

    /// Makes this an empty node, for one whose cluster has removed it. Erasure would no longer reach
    /// its files.
    pub fn discard_store(&self) -> Result<(), Fault> {
        self.update(|identity| {
            (identity.node_id, identity.phase) = (rand::random(), Phase::Empty);
        })?;
        remove_folder(&self.store()).map_err(|error| self.failed(error))?;
        self.discard_damaged()
    }

    pub fn discard_damaged(&self) -> Result<(), Fault> {
        remove_folder(&self.path.join("damaged")).map_err(|error| self.failed(error))
    }

    fn failed(&self, error: io::Error) -> Fault {
        Fault::Storage(format!("{:?}: {error}", self.path))
    }
}

fn parse_identity(bytes: &[u8], name: &str, alone: bool) -> anyhow::Result<Identity> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let unreadable = || {
        let remedy = "a node with peers rejoins if you empty the folder";
        format!("cannot read its {IDENTITY_FILE} ({remedy})")
    };
    let Versioned { format } = serde_json::from_slice(bytes).with_context(unreadable)?;
    ensure!(format == FORMAT, "it has format {format}, and this version reads format {FORMAT}");
    let identity: Identity = serde_json::from_slice(bytes).with_context(unreadable)?;
    ensure!(identity.name == name, "it belongs to the node {:?}, not {name:?}", identity.name);
    match (identity.alone, alone) {
        (true, false) => bail!("it belongs to another cluster: a lone node, without --peers"),
        (false, true) => bail!("it belongs to another cluster: start it with that one's --peers"),
        _ => Ok(identity),
    }
}

fn create_identity(path: &Path, name: &str, alone: bool) -> anyhow::Result<Identity> {
    ensure!(!path.join("store").exists(), "it has a store but no {IDENTITY_FILE}; empty it");
    ensure!(
        !path.join("node1").join(IDENTITY_FILE).exists(),
        "it belongs to another cluster: run `blackboard-node local` on it"
    );
    let identity = Identity {
        format: FORMAT,
        name: name.to_owned(),
        node_id: rand::random(),
        alone,
        history_id: None,
        phase: Phase::Empty,
    };
    save_identity(path, &identity)?;
    Ok(identity)
}

fn save_identity(folder: &Path, identity: &Identity) -> io::Result<()> {
    replace_file(&folder.join(IDENTITY_FILE), &serde_json::to_vec_pretty(identity)?)
}

/// Creates the folder, for its owner alone, and claims it until the returned file is closed.
pub fn lock(folder: &Path) -> anyhow::Result<File> {
    let unusable = || format!("cannot use the data folder {folder:?}");
    DirBuilder::new().recursive(true).mode(0o700).create(folder).with_context(unusable)?;
    let file = File::create(folder.join("lock")).with_context(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            bail!("the data folder {folder:?} is in use by another process")
        }
        Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
    }
}

/// Durably replaces a file, all or nothing. Only its owner can read it.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    sync(folder)
}

pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Removes a folder if it is there.
pub fn remove_folder(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// The numbers, in order, of what a folder holds under `prefix` and a number.
pub fn numbered(folder: &Path, prefix: &str) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        numbers.extend(name.to_str().and_then(|it| it.strip_prefix(prefix)?.parse::<u64>().ok()));
    }
    numbers.sort_unstable();
    Ok(numbers)
}
