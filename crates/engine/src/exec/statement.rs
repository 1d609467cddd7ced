//! What all the threads of one running statement share.

use std::any::{Any, TypeId};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::Options;
use super::dfo::{self, ScheduledDfo};
use super::memory::Memory;
use super::schedule::Schedule;
use super::write::StagedChanges;
use crate::error::{Error, Result};
use crate::plan::node::Node;
use crate::storage::Catalog;

type Shared = Arc<dyn Any + Send + Sync>;

pub struct RunningStatement {
    pub root: Node,
    pub dfos: Vec<ScheduledDfo>,
    pub schedule: Schedule,
    pub changes: StagedChanges,
    pub memory: Memory,
    pub options: Options,
    pub began: Instant,
    failure: OnceLock<Error>,
    shared: Mutex<HashMap<(TypeId, usize), Shared>>,
}

impl RunningStatement {
    pub fn new(root: Node, catalog: &Catalog, options: &Options) -> Result<Self> {
        let dfos = dfo::list(&root);
        Ok(Self {
            schedule: Schedule::new(&dfos),
            changes: StagedChanges::new(&root, catalog, options.check_foreign_keys)?,
            memory: Memory::new(options.memory_limit, catalog.bytes()),
            options: options.clone(),
            began: Instant::now(),
            failure: OnceLock::new(),
            shared: Mutex::default(),
            root,
            dfos,
        })
    }

    /// Fails once any thread has failed, on Ctrl-C, and past a limit. Every loop over batches asks.
    pub fn check(&self) -> Result<()> {
        if let Some(error) = self.failure.get() {
            return Err(error.clone());
        }
        if self.options.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        super::resident::check(self.options.memory_limit)?;
        match self.options.timeout {
            Some(timeout) if self.began.elapsed() > timeout => Err(Error::TimedOut(timeout)),
            _ => Ok(()),
        }
    }

    /// The first failure is the one reported.
    pub fn fail(&self, error: Error) {
        if self.failure.set(error).is_ok() {
            self.schedule.abandon();
        }
    }

    /// The one `T` that all workers get for `key`, made by whichever asks first.
    pub fn shared<T: Any + Send + Sync>(&self, key: usize, make: impl FnOnce() -> T) -> Arc<T> {
        let shared = Arc::clone(self.shared.lock().entry((TypeId::of::<T>(), key)).or_insert_with(|| Arc::new(make())));
        shared.downcast().expect("keyed by its type")
    }

    /// The one `T` that all workers get for an operator.
    pub fn shared_by<T: Any + Send + Sync>(&self, node: &Node, make: impl FnOnce() -> T) -> Arc<T> {
        self.shared(std::ptr::from_ref(node).addr(), make)
    }
}
