//! A file system for each node, on a loop device, whose power can be cut and whose space can run out.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::Command,
};

use anyhow::{Result, ensure};
use blackboard_harness::Node;
use rustix::fs::{FallocateFlags, fallocate, major, minor};
use tempfile::TempDir;

use crate::host::{output, privileged};

const DISK_BYTES: u64 = 1 << 30;

pub struct Disks {
    folder: TempDir,
    count: usize,
}

impl Disks {
    /// Moves each node's data folder onto a new disk.
    pub fn mount(nodes: &mut [Node]) -> Result<Self> {
        let disks = Self { folder: TempDir::with_prefix("blackboard-disks-")?, count: nodes.len() };
        for (index, node) in nodes.iter_mut().enumerate() {
            File::create(disks.image(index))?.set_len(DISK_BYTES)?;
            output(Command::new("mkfs.ext4").args(["-q", "-m", "0"]).arg(disks.image(index)))?;
            fs::create_dir(disks.root(index))?;
            disks.attach(index)?;
            node.folder = disks.root(index).join("data");
            node.command.env("BLACKBOARD_NODE_DATA", &node.folder);
        }
        Ok(disks)
    }

    /// Drops whatever the stopped `nodes` have not synced. Returns whether a marker that was written
    /// just before, and not synced, was lost on each.
    pub fn cut_power(&self, nodes: &[usize]) -> Result<bool> {
        let marker = rand::random::<u64>().to_string();
        for &node in nodes {
            let root = self.checked_root(node)?;
            File::options()
                .create(true)
                .append(true)
                .open(root.join("marker"))?
                .write_all(marker.as_bytes())?;
            privileged(Command::new("xfs_io").args(["-x", "-c", "shutdown"]).arg(root))?;
        }
        let mut lost = true;
        for &node in nodes {
            self.detach(node)?;
            self.attach(node)?;
            let kept = fs::read(self.root(node).join("marker")).unwrap_or_default();
            lost &= !kept.ends_with(marker.as_bytes());
        }
        Ok(lost)
    }

    pub fn fill(&self, node: usize) -> Result<()> {
        let filler = File::create(self.checked_root(node)?.join("filler"))?;
        // It fails for lack of space, having taken all that there was.
        let _ = fallocate(&filler, FallocateFlags::empty(), 0, DISK_BYTES);
        Ok(())
    }

    pub fn free(&self, node: usize) -> Result<()> {
        fs::remove_file(self.root(node).join("filler"))?;
        // Else a power cut could bring it back.
        Ok(File::open(self.root(node))?.sync_all()?)
    }

    /// Had the mount failed, a fault aimed at this path would strike the machine's own disk.
    fn checked_root(&self, node: usize) -> Result<PathBuf> {
        let (root, image) = (self.root(node), self.image(node).canonicalize()?);
        let device = fs::metadata(&root)?.dev();
        let backing =
            format!("/sys/dev/block/{}:{}/loop/backing_file", major(device), minor(device));
        let backing = fs::read_to_string(backing).unwrap_or_default();
        ensure!(image.as_os_str() == backing.trim_end(), "{root:?} is not on its loop device");
        Ok(root)
    }

    fn attach(&self, node: usize) -> Result<()> {
        privileged(
            Command::new("mount").args(["-o", "loop"]).arg(self.image(node)).arg(self.root(node)),
        )?;
        self.checked_root(node).map(drop)
    }

    /// The loop device goes with the mount.
    fn detach(&self, node: usize) -> Result<()> {
        privileged(Command::new("umount").arg(self.root(node))).map(drop)
    }

    fn image(&self, node: usize) -> PathBuf {
        self.folder.path().join(format!("{node}.image"))
    }

    fn root(&self, node: usize) -> PathBuf {
        self.folder.path().join(node.to_string())
    }
}

impl Drop for Disks {
    fn drop(&mut self) {
        for node in 0..self.count {
            let _ = self.detach(node);
        }
    }
}
