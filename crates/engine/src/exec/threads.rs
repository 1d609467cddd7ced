//! Worker threads, kept between statements and lent to one DFO at a time.

use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};

/// Expressions are evaluated by recursion, up to the nesting that the parser admits.
const STACK_BYTES: usize = 16 << 20;

type Job = Box<dyn FnOnce() + Send>;

enum Message {
    Run(Job),
    Stop,
}

#[derive(Default)]
struct Mailbox {
    message: Mutex<Option<Message>>,
    filled: Condvar,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Mailbox {
    fn post(&self, message: Message) {
        *self.message.lock() = Some(message);
        self.filled.notify_one();
    }

    fn wait(&self) -> Option<Message> {
        let mut slot = self.message.lock();
        self.filled.wait_while(&mut slot, |slot| slot.is_none());
        slot.take()
    }
}

static IDLE: Mutex<Vec<Arc<Mailbox>>> = Mutex::new(Vec::new());

/// Threads that nothing else uses until this is dropped.
pub struct Lease(Vec<Arc<Mailbox>>);

impl Lease {
    /// `may_go_on` is asked before each new thread, since hundreds of them take much memory.
    pub fn new(threads: usize, may_go_on: impl Fn() -> Result<()>) -> Result<Self> {
        let mut lease = {
            let mut idle = IDLE.lock();
            let kept = idle.len().saturating_sub(threads);
            Self(idle.split_off(kept))
        };
        while lease.0.len() < threads {
            may_go_on()?;
            lease.0.push(spawn().map_err(|cause| Error::NoThreads { workers: threads, cause: cause.to_string() })?);
        }
        Ok(lease)
    }

    pub fn threads(&self) -> usize {
        self.0.len()
    }

    /// Gives each thread one job.
    pub fn run(&self, jobs: impl Iterator<Item = Job>) {
        for (mailbox, job) in self.0.iter().zip(jobs) {
            mailbox.post(Message::Run(job));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        IDLE.lock().append(&mut self.0);
    }
}

/// Has each idle thread give back the allocator's pages that it holds. A thread that is not woken keeps them, even those
/// that others have emptied since, which comes to megabytes each.
pub fn release_idle_memory() {
    let lease = Lease(std::mem::take(&mut IDLE.lock()));
    let (done, all_done) = crossbeam_channel::bounded::<()>(0);
    lease.run(std::iter::repeat_n(done, lease.threads()).map(|done| {
        Box::new(move || {
            mimalloc::collect(false);
            drop(done);
        }) as Job
    }));
    all_done.iter().for_each(drop);
}

/// Ends the idle threads and returns their memory, so that a DOP which was too wide leaves room for lower ones.
pub fn stop_idle_threads() {
    let idle = std::mem::take(&mut *IDLE.lock());
    for mailbox in &idle {
        mailbox.post(Message::Stop);
    }
    for thread in idle.iter().filter_map(|mailbox| mailbox.thread.lock().take()) {
        // A job's panic is caught inside the job.
        let _ = thread.join();
    }
    mimalloc::collect(true);
}

fn spawn() -> std::io::Result<Arc<Mailbox>> {
    let mailbox = Arc::<Mailbox>::default();
    let own = Arc::clone(&mailbox);
    let serve = move || {
        while let Some(Message::Run(job)) = own.wait() {
            job();
        }
    };
    *mailbox.thread.lock() =
        Some(std::thread::Builder::new().name("px-worker".into()).stack_size(STACK_BYTES).spawn(serve)?);
    Ok(mailbox)
}
