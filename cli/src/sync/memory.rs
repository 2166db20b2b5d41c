//! What the folder and the case last agreed on. It tells an edit on one side from one on the other.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, ErrorKind},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::folder::{Folder, OWN};

const AGREED: &str = "agreed.json";
const WITHHELD: &str = "withheld.json";

#[derive(Default)]
pub struct Memory {
    pub agreed: Agreed,
    /// What was ignored when the board changed the rules for that. Else an agent could fetch any
    /// ignored file, such as `.env`, by editing `.gitignore`.
    pub withheld: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Agreed {
    /// The case's ID and its history, from the first pass on.
    pub case: Option<(String, u64)>,
    pub files: BTreeMap<String, Known>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Known {
    pub version: u64,
    pub hash: String,
    /// Whether the artifact is JSON, which an edit should leave it.
    pub json: bool,
}

impl Memory {
    pub fn load(folder: &Folder) -> io::Result<Self> {
        Ok(Self { agreed: load(folder, AGREED)?, withheld: load(folder, WITHHELD)? })
    }

    pub fn store_agreed(&self, folder: &Folder) -> io::Result<()> {
        folder.store(AGREED, &serde_json::to_vec(&self.agreed)?)
    }

    pub fn store_withheld(&self, folder: &Folder) -> io::Result<()> {
        folder.store(WITHHELD, &serde_json::to_vec_pretty(&self.withheld)?)
    }
}

fn load<T: DeserializeOwned + Default>(folder: &Folder, name: &str) -> io::Result<T> {
    let damaged = |cause| io::Error::other(format!("{OWN}/{name} is damaged ({cause}); delete it"));
    match folder.read_up_to(&format!("{OWN}/{name}"), u64::MAX) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        read => serde_json::from_slice(&read?).map_err(damaged),
    }
}
