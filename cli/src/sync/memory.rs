//! What the folder and the case last agreed on. It tells an edit on one side from one on the other.
//!
//! The file has a line for the case, and then one for each agreement as it is reached. So a pass that
//! is cut off leaves no fetched file that would pass for the person's own.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, ErrorKind, Write},
};

use serde::{Deserialize, Serialize};

use super::folder::{Folder, OWN};

const FILE: &str = "agreed.jsonl";
/// The file is written afresh once it has this many lines for each path, and some to spare.
const MOST_LINES: (usize, usize) = (2, 1000);

/// A case's ID, and its history.
pub type Mirrored = (String, u64);

pub struct Memory {
    pub case: Mirrored,
    pub files: BTreeMap<String, Known>,
    journal: File,
    lines: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Known {
    pub version: u64,
    pub hash: String,
    /// Whether the artifact is JSON, which an edit should leave it.
    pub json: bool,
}

impl Memory {
    /// A folder that has none starts to mirror `case`.
    pub fn load(folder: &Folder, case: Mirrored) -> io::Result<Self> {
        let stored = match folder.read_up_to(&format!("{OWN}/{FILE}"), u64::MAX) {
            Err(error) if error.kind() == ErrorKind::NotFound => line(&case),
            stored => stored?,
        };
        let (mut lines, mut files) = (stored.split(|&it| it == b'\n'), BTreeMap::new());
        let damaged =
            |_| io::Error::other(format!("{OWN}/{FILE} is damaged; delete it to start afresh"));
        let case = serde_json::from_slice(lines.next().unwrap_or_default()).map_err(damaged)?;
        // A line that a crash tore costs at worst a needless copy.
        for (path, known) in lines.flat_map(serde_json::from_slice) {
            agree(&mut files, path, known);
        }
        Self::store(folder, case, files)
    }

    /// Notes an agreement on the disk. It is in force from [`learn`](Self::learn) on.
    pub fn note(&self, path: &str, known: &Option<Known>) -> io::Result<()> {
        (&self.journal).write_all(&line(&(path, known)))
    }

    pub fn learn(&mut self, path: &str, known: Option<Known>) {
        agree(&mut self.files, path.into(), known);
        self.lines += 1;
    }

    pub fn tidy(&mut self, folder: &Folder) -> io::Result<()> {
        if self.lines > MOST_LINES.0 * self.files.len() + MOST_LINES.1 {
            *self = Self::store(folder, self.case.clone(), self.files.clone())?;
        }
        Ok(())
    }

    fn store(folder: &Folder, case: Mirrored, files: BTreeMap<String, Known>) -> io::Result<Self> {
        let content: Vec<u8> =
            line(&case).into_iter().chain(files.iter().flat_map(|it| line(&it))).collect();
        Ok(Self { journal: folder.store(FILE, &content)?, lines: files.len(), case, files })
    }
}

fn agree(files: &mut BTreeMap<String, Known>, path: String, known: Option<Known>) {
    match known {
        Some(known) => files.insert(path, known),
        None => files.remove(&path),
    };
}

fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("it is plain data");
    line.push(b'\n');
    line
}
