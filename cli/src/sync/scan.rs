//! Finding the files of a folder that take part, and their hashes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use blackboard_proto::{check_path, limits::ARTIFACT_BYTES};

use super::{
    folder::{self, Folder},
    rules,
};

/// A file that changed this recently may change again without its time showing it.
const CLOCK_STEP_S: i64 = 2;

/// Its inode, its size and the time of its last change.
type Stamp = (u64, u64, i64, i64);

#[derive(Default)]
pub struct Scan {
    /// Each file's hash, and what shows that it still holds.
    files: BTreeMap<String, (String, Option<Stamp>)>,
    /// With their inodes, since a folder that is made again needs a new watch.
    pub folders: BTreeSet<(PathBuf, u64)>,
    /// The paths that cannot take part, and why.
    pub skipped: Vec<(String, String)>,
}

impl Scan {
    /// Reads only the files that may have changed since `earlier`.
    pub fn of(folder: &Folder, earlier: &Self) -> Self {
        let mut scan = Self::default();
        for entry in rules::walk(&folder.path).build() {
            match entry.and_then(|it| Ok((it.metadata()?, it.into_path()))) {
                Ok((about, path)) if about.is_dir() => {
                    scan.folders.insert((path, about.ino()));
                }
                Ok((about, path)) => {
                    let name = relative(&folder.path, &path);
                    match look(folder, &name, path.to_str().is_some(), &about, earlier) {
                        Ok(found) => drop(scan.files.insert(name, found)),
                        Err(cause) => scan.skipped.push((name, cause)),
                    }
                }
                Err(cause) => scan.skipped.push((".".into(), cause.to_string())),
            }
        }
        scan
    }

    pub fn hash(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|it| &*it.0)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }
}

fn look(
    folder: &Folder,
    path: &str,
    is_unicode: bool,
    about: &Metadata,
    earlier: &Scan,
) -> Result<(String, Option<Stamp>), String> {
    if !about.is_file() {
        return Err("it is a link, or no regular file".into());
    } else if about.len() > ARTIFACT_BYTES as u64 {
        return Err("it is over 1 MiB".into());
    } else if !is_unicode || check_path(path).is_err() {
        return Err("its path is not UTF-8, is too long, or has a control character".into());
    }
    let stamp = Some((about.ino(), about.len(), about.ctime(), about.ctime_nsec()));
    if let Some(known) = earlier.files.get(path).filter(|it| it.1 == stamp) {
        return Ok(known.clone());
    }
    let now_s = UNIX_EPOCH.elapsed().map_or(0, |it| it.as_secs() as i64);
    let hash = folder::hash(&folder.read(path).map_err(|cause| cause.to_string())?);
    Ok((hash, stamp.filter(|_| about.ctime() + CLOCK_STEP_S < now_s)))
}

fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned()
}
