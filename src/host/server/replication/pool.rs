//! Sharing a list of jobs out among threads, or doing it on this one.

use std::sync::{Mutex, PoisonError};

/// `S` is the storage that a thread works with. No result may depend on which one a job gets.
pub(super) struct WorkerPool<S> {
    idle: Mutex<Vec<S>>,
    #[cfg_attr(not(feature = "rayon"), expect(dead_code))]
    is_parallel: bool,
}

impl<S: Default + Send> WorkerPool<S> {
    pub(super) fn new(is_parallel: bool) -> Self {
        Self { idle: Mutex::default(), is_parallel }
    }

    /// Has `work` do each of `jobs` once, some at a time.
    pub(super) fn share<T: Send>(&self, jobs: &mut [T], work: impl Fn(&mut S, &mut [T]) + Sync) {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |jobs: &mut [T]| {
            let mut storage = idle().pop().unwrap_or_default();
            work(&mut storage, jobs);
            idle().push(storage);
        };
        #[cfg(feature = "rayon")]
        if self.is_parallel {
            use rayon::prelude::*;

            // With several shares each, a thread that has finished early has another to take.
            const SHARES_PER_THREAD: usize = 16;
            let share = jobs.len().div_ceil(SHARES_PER_THREAD * rayon::current_num_threads()).max(1);
            return jobs.par_chunks_mut(share).for_each(run);
        }
        run(jobs);
    }
}
