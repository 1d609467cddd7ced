//! A store's partitions. A snapshot is copied, and its size known, without visiting each of thousands.

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::Arc;

use super::store::StoredPartition;

const GROUP: usize = 64;

#[derive(Debug, Clone)]
pub(super) struct Partitions {
    groups: Vec<Arc<[Arc<StoredPartition>]>>,
    count: usize,
    /// Those changed since `take_changed`.
    changed: BTreeSet<usize>,
    pub rows: u64,
    pub bytes: u64,
}

impl Partitions {
    pub fn new(count: usize) -> Self {
        let empty = vec![Arc::default(); count];
        Self {
            groups: empty.chunks(GROUP).map(Arc::from).collect(),
            count,
            changed: BTreeSet::new(),
            rows: 0,
            bytes: 0,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<StoredPartition>> {
        self.groups.iter().flat_map(|group| group.iter())
    }

    pub fn change(&mut self, number: usize, change: impl FnOnce(&mut StoredPartition)) {
        let partition = Arc::make_mut(&mut Arc::make_mut(&mut self.groups[number / GROUP])[number % GROUP]);
        let (rows, bytes) = (partition.rows, partition.bytes);
        change(partition);
        (self.rows, self.bytes) = (self.rows + partition.rows - rows, self.bytes + partition.bytes - bytes);
        self.changed.insert(number);
    }

    pub fn take_changed(&mut self) -> BTreeSet<usize> {
        std::mem::take(&mut self.changed)
    }
}

impl Index<usize> for Partitions {
    type Output = Arc<StoredPartition>;

    fn index(&self, number: usize) -> &Self::Output {
        &self.groups[number / GROUP][number % GROUP]
    }
}
