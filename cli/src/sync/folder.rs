//! The files of one folder. Every name is opened from its parent's descriptor, and no symbolic link
//! is followed, so nothing outside is reached even if the folder changes meanwhile.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use blackboard_proto::limits::ARTIFACT_BYTES;
use rustix::{
    fs::{
        AtFlags, FileType, Mode, OFlags, RenameFlags, Stat, fstat, mkdirat, openat, renameat_with,
        statat, unlinkat,
    },
    io::Errno,
};
use sha2::{Digest, Sha256};

/// The folder within it that holds what `sync` remembers.
pub const OWN: &str = ".blackboard-sync";

const READ: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub struct Folder {
    pub path: PathBuf,
    root: File,
    /// Keeps a second `sync` out, and shows whether this is still the same folder.
    lock: File,
}

pub fn hash(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let path = path.canonicalize()?;
        let root = File::open(&path)?;
        let (own, _) = parent(&root, &format!("{OWN}/lock"), true)?;
        let lock = create(&own, "lock", OFlags::empty())?;
        lock.try_lock().map_err(|_| io::Error::other("another `blackboard sync` is using it"))?;
        create(&own, ".gitignore", OFlags::TRUNC)?.write_all(b"*\n")?;
        Ok(Self { path, root, lock })
    }

    /// Fails once it has been removed, replaced or unmounted.
    pub fn check(&self) -> io::Result<()> {
        let identity = |it: Stat| (it.st_dev, it.st_ino);
        let found = rustix::fs::stat(self.path.join(OWN).join("lock")).map(identity);
        let is_same = found == fstat(&self.lock).map(identity);
        is_same.then_some(()).ok_or_else(|| {
            io::Error::other("it was emptied, moved or unmounted; nothing was deleted on the board")
        })
    }

    /// At most one byte more than an artifact holds.
    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.read_up_to(path, ARTIFACT_BYTES as u64 + 1)
    }

    pub fn read_up_to(&self, path: &str, most_bytes: u64) -> io::Result<Vec<u8>> {
        let ((parent, name), mut content) = (parent(&self.root, path, false)?, Vec::new());
        File::from(openat(parent, name, READ, Mode::empty())?)
            .take(most_bytes)
            .read_to_end(&mut content)?;
        Ok(content)
    }

    /// Whether there is surely no file at the path. A folder may be.
    pub fn lacks(&self, path: &str) -> bool {
        let found = parent(&self.root, path, false)
            .and_then(|(parent, name)| Ok(statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?));
        match found {
            Ok(it) => FileType::from_raw_mode(it.st_mode) == FileType::Directory,
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        }
    }

    /// Puts `content` at `path` in one step. If that displaces anything but content with the hash
    /// `known`, it is kept under another name, whose path is returned.
    pub fn put(
        &self,
        path: &str,
        content: &[u8],
        known: Option<&str>,
    ) -> io::Result<Option<String>> {
        let (parent, name) = parent(&self.root, path, true)?;
        let old = statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW).ok();
        if old.is_some_and(|it| FileType::from_raw_mode(it.st_mode) != FileType::RegularFile) {
            return Err(io::Error::other("a folder or a link has its name"));
        }
        // It is written under the name that the old file would keep, so no crash can lose that.
        let spare = spare_name(name);
        let mut file = create(&parent, &spare, OFlags::EXCL)?;
        let mut place = || {
            file.write_all(content)?;
            old.map_or(Ok(()), |it| {
                rustix::fs::fchmod(&file, Mode::from_raw_mode(it.st_mode & 0o777))
            })?;
            file.sync_data()?;
            let how = if old.is_some() { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE };
            io::Result::Ok(renameat_with(&parent, &spare, &parent, name, how)?)
        };
        if let Err(error) = place() {
            unlinkat(&parent, &spare, AtFlags::empty())?;
            return Err(error);
        }
        old.map_or(Ok(None), |_| self.discard(&parent, sibling(path, &spare), known))
    }

    /// Removes the file, or keeps it as [`put`](Self::put) does.
    pub fn remove(&self, path: &str, known: &str) -> io::Result<Option<String>> {
        let (folder, name) = parent(&self.root, path, false)?;
        let spare = spare_name(name);
        renameat_with(&folder, name, &folder, &spare, RenameFlags::NOREPLACE)?;
        let kept = self.discard(&folder, sibling(path, &spare), Some(known))?;
        // An empty folder would stand in the way of a file of its name.
        for (end, _) in path.rmatch_indices('/') {
            let (folder, name) = parent(&self.root, &path[..end], false)?;
            if unlinkat(folder, name, AtFlags::REMOVEDIR).is_err() {
                break;
            }
        }
        Ok(kept)
    }

    /// Replaces one of the files in [`OWN`].
    pub fn store(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let (own, _) = parent(&self.root, &format!("{OWN}/new"), false)?;
        let mut file = create(&own, "new", OFlags::TRUNC)?;
        file.write_all(content).and_then(|()| file.sync_data())?;
        Ok(rustix::fs::renameat(&own, "new", &own, name)?)
    }

    fn discard(
        &self,
        parent: &OwnedFd,
        path: String,
        known: Option<&str>,
    ) -> io::Result<Option<String>> {
        if known != Some(&hash(&self.read(&path)?)) {
            return Ok(Some(path));
        }
        unlinkat(parent, path.rsplit('/').next().unwrap_or(&path), AtFlags::empty())?;
        Ok(None)
    }
}

/// The folder that holds `path`, and its last name.
fn parent<'a>(root: &File, path: &'a str, make: bool) -> io::Result<(OwnedFd, &'a str)> {
    let (mut folder, mut names) = (OwnedFd::from(root.try_clone()?), path.split('/'));
    let last = names.next_back().unwrap_or(path);
    for name in names {
        match make.then(|| mkdirat(&folder, name, Mode::from_raw_mode(0o777))) {
            None | Some(Ok(()) | Err(Errno::EXIST)) => {}
            Some(Err(error)) => return Err(error.into()),
        }
        folder = openat(&folder, name, READ | OFlags::DIRECTORY, Mode::empty())?;
    }
    Ok((folder, last))
}

fn create(folder: &OwnedFd, name: &str, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(folder, name, flags, Mode::from_raw_mode(0o666))?.into())
}

/// `plan.md` gives `plan.conflict-1a2b3c.md`, within the 255 bytes that a name may have.
fn spare_name(name: &str) -> String {
    let (stem, extension) =
        name.split_at(name.rfind('.').filter(|&it| it > 0).unwrap_or(name.len()));
    let [stem, extension] =
        [(stem, 200), (extension, 32)].map(|(it, most)| &it[..it.floor_char_boundary(most)]);
    format!("{stem}.conflict-{:06x}{extension}", rand::random_range(0..1 << 24))
}

fn sibling(path: &str, name: &str) -> String {
    format!("{}{name}", &path[..path.rfind('/').map_or(0, |it| it + 1)])
}
