//! How a process divides its memory.

use std::{fs, path::Path};

use crate::MemoryBudget;

/// Assumed where no cgroup sets a limit.
const DEFAULT_LIMIT: usize = 1 << 30;
/// How cgroups v1 says that there is none.
const UNLIMITED_FROM: u64 = 1 << 60;

/// Two parts of one budget. A request holds its part while it waits for the other, so they cannot be one pool.
#[derive(Clone, Debug)]
pub struct ProcessMemory {
    /// For request bodies at the edge.
    pub requests: MemoryBudget,
    /// For parsed arguments, and for replies until their clients have read them.
    pub calls: MemoryBudget,
}

impl ProcessMemory {
    pub fn new(total: usize) -> Self {
        let part = |bytes: usize, max_share: usize| MemoryBudget::new(bytes, max_share.min(bytes / 3));
        Self { requests: part(total / 4, 48 << 20), calls: part(total / 4 * 3, 96 << 20) }
    }
}

/// Half of the process's limit. The rest is for its catalogue, caches, connections and small calls.
impl Default for ProcessMemory {
    fn default() -> Self {
        Self::new(cgroup_limit(Path::new("/")).unwrap_or(DEFAULT_LIMIT) / 2)
    }
}

/// The lowest memory limit of this process's cgroup and its ancestors, in the file system at `root`.
pub fn cgroup_limit(root: &Path) -> Option<usize> {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let files = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|it| it == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        Some(Path::new(group).ancestors().map(move |group| root.join(mount).join(group).join(file)))
    });
    let limits = files.flatten().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok());
    limits.filter(|limit| *limit < UNLIMITED_FROM).min()?.try_into().ok()
}
