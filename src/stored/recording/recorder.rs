//! Where a recording goes.

use std::any::Any;
use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::sink::{Out, Sink, WriterThread, write_out};

/// What [`Server::record`](crate::Server::record) or [`Mesh::record`](crate::Mesh::record) is to write to.
#[must_use]
pub struct Recorder {
    /// The lock is never contended. It lets a server be shared between threads, whatever it writes to.
    out: Mutex<Out>,
    may_stall: bool,
    pub(super) full_state_every: Duration,
}

impl Recorder {
    /// `out` is written to and flushed about once a second, and needs no buffer. A thread of the recorder's own does
    /// that, so a slow disk never holds up a tick. A [`MemoryFile`], and any `out` in a browser, is written within `update`.
    pub fn new(out: impl Write + Send + 'static) -> Self {
        let may_stall = !cfg!(target_family = "wasm") && !(&out as &dyn Any).is::<MemoryFile>();
        Self { out: Mutex::new(Box::new(out)), may_stall, full_state_every: Duration::from_secs(60) }
    }

    /// A seek runs the match on from the last full state. The default is every minute. More often makes seeks quicker, less
    /// lost to damage, and the file larger.
    pub fn full_state_every(self, interval: Duration) -> Self {
        Self { full_state_every: interval, ..self }
    }

    /// Writes `first` at once, so that a file which takes nothing is an error from `record`.
    pub(super) fn start(self, first: &[u8]) -> io::Result<Sink> {
        let mut out = self.out.into_inner().unwrap_or_else(PoisonError::into_inner);
        write_out(&mut out, first)?;
        Ok(if self.may_stall { Sink::Threaded(WriterThread::spawn(out)?) } else { Sink::Direct(Mutex::new(out)) })
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("full_state_every", &self.full_state_every).finish_non_exhaustive()
    }
}

/// A file in memory, for a browser or a test. Give a [`Recorder`] one clone, and read from another.
#[derive(Clone, Debug, Default)]
pub struct MemoryFile(Arc<Mutex<Vec<u8>>>);

impl MemoryFile {
    /// A copy of what has been written so far, ready for [`Playback::open`](crate::recording::Playback::open).
    pub fn contents(&self) -> io::Cursor<Vec<u8>> {
        io::Cursor::new(self.0.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

impl Write for MemoryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
