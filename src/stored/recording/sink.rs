//! Handing a recording's bytes to its file, with no wait for the disk.

use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

/// The most bytes that may be waiting when more come. That is hours of a usual match.
const MOST_WAITING: usize = 1 << 26;

pub(super) type Out = Box<dyn Write + Send>;

pub(super) enum Sink {
    /// For what never stalls, and where there are no threads. The lock is never contended. It lets a server be shared
    /// between threads, whatever it writes to.
    Direct(Mutex<Out>),
    Threaded(WriterThread),
}

impl Sink {
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Direct(out) => write_out(out.get_mut().unwrap_or_else(PoisonError::into_inner), bytes),
            Self::Threaded(thread) => thread.write(bytes),
        }
    }

    /// Fails if an earlier write has.
    #[inline]
    pub(super) fn check(&mut self) -> io::Result<()> {
        match self {
            Self::Threaded(thread) if thread.handle.as_ref().is_some_and(JoinHandle::is_finished) => thread.finish(),
            _ => Ok(()),
        }
    }

    /// Waits until all is written.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        if let Self::Threaded(thread) = self { thread.finish() } else { Ok(()) }
    }

    /// Leaves what is waiting to be written in its own time.
    pub(super) fn abandon(&mut self) {
        if let Self::Threaded(thread) = self {
            thread.handle = None;
        }
    }
}

pub(super) fn write_out(out: &mut Out, bytes: &[u8]) -> io::Result<()> {
    out.write_all(bytes)?;
    out.flush()
}

#[derive(Default)]
struct Waiting {
    bytes: Vec<u8>,
    is_last: bool,
}

#[derive(Default)]
struct Handover {
    waiting: Mutex<Waiting>,
    has_changed: Condvar,
}

impl Handover {
    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes what comes until the last bytes have. The lock is never held during a write.
    fn drain_into(&self, mut out: Out) -> io::Result<()> {
        let mut bytes = Vec::new();
        loop {
            let is_idle = |waiting: &mut Waiting| waiting.bytes.is_empty() && !waiting.is_last;
            let mut waiting = self.has_changed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner);
            if waiting.bytes.is_empty() {
                return Ok(());
            }
            std::mem::swap(&mut waiting.bytes, &mut bytes);
            drop(waiting);
            write_out(&mut out, &bytes)?;
            bytes.clear();
        }
    }
}

pub(super) struct WriterThread {
    handover: Arc<Handover>,
    /// There is none once its result has been taken, or given up.
    handle: Option<JoinHandle<io::Result<()>>>,
}

impl WriterThread {
    pub(super) fn spawn(out: Out) -> io::Result<Self> {
        let handover = Arc::<Handover>::default();
        let theirs = Arc::clone(&handover);
        let handle =
            thread::Builder::new().name("precast recorder".to_owned()).spawn(move || theirs.drain_into(out))?;
        Ok(Self { handover, handle: Some(handle) })
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut waiting = self.handover.lock();
        if waiting.bytes.len() > MOST_WAITING {
            return Err(io::Error::other(format!("the disk has fallen over {MOST_WAITING} bytes behind")));
        }
        waiting.bytes.extend_from_slice(bytes);
        drop(waiting);
        self.handover.has_changed.notify_one();
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.handover.lock().is_last = true;
        self.handover.has_changed.notify_one();
        let Some(handle) = self.handle.take() else { return Ok(()) };
        handle.join().unwrap_or_else(|_| Err(io::Error::other("its `Write` panicked")))
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            tracing::error!(%error, "the end of a recording was lost");
        }
    }
}
