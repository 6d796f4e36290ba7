//! A thread that owns a history.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::future::Future;
use std::ops::Range;
use std::pin::Pin;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread::JoinHandle;

use super::{History, Hit, Motion, Outline, Pose, RewindError, Rig, Trace};
use crate::base::tick::{Moment, Tick};

type HistoryJob<K> = Box<dyn FnOnce(&mut History<K>) + Send>;

/// The poses of one tick, on their way to a [`Worker`]. A tracked body that is left out is absent.
#[derive(Clone, Debug)]
pub struct Snapshot<K> {
    tick: Tick,
    bodies: BTreeMap<K, (Range<usize>, Motion)>,
    poses: Vec<Pose>,
}

impl<K: Ord> Snapshot<K> {
    /// A snapshot of `tick` with no bodies.
    pub fn new(tick: Tick) -> Self {
        Self { tick, bodies: BTreeMap::new(), poses: Vec::new() }
    }

    /// Adds a body, with a pose for each of its bones.
    pub fn add(&mut self, body: K, poses: &[Pose], motion: Motion) {
        self.bodies.insert(body, (self.poses.len()..self.poses.len() + poses.len(), motion));
        self.poses.extend_from_slice(poses);
    }
}

/// What a trace hit, and the shapes that it was tested against.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer<K> {
    /// The hits, nearest first.
    pub hits: Vec<Hit<K>>,
    /// Every hitbox, rewound.
    pub hitboxes: Vec<(K, Outline)>,
    /// The trace itself.
    pub sweep: Outline,
}

struct QueueSlot<T> {
    result: Option<Result<T, RewindError>>,
    waker: Option<Waker>,
}

struct WorkerState<T>(Mutex<QueueSlot<T>>, Condvar);

impl<T> WorkerState<T> {
    fn lock(&self) -> MutexGuard<'_, QueueSlot<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The worker's end of a request. However it goes, dropping it resolves the request.
struct Reply<T>(Arc<WorkerState<T>>, Result<T, RewindError>);

impl<T> Reply<T> {
    fn send(mut self, result: Result<T, RewindError>) {
        self.1 = result;
    }
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        let mut slot = self.0.lock();
        slot.result = Some(std::mem::replace(&mut self.1, Err(RewindError::Stopped)));
        let waker = slot.waker.take();
        drop(slot);
        self.0.1.notify_all();
        waker.into_iter().for_each(Waker::wake);
    }
}

/// A result that is on its way from a [`Worker`]. Poll it, wait for it or await it. It may be dropped.
pub struct Request<T>(Arc<WorkerState<T>>);

impl<T> Request<T> {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        self.0.lock().result.is_some()
    }

    /// Blocks until the result is there.
    ///
    /// # Errors
    /// The history's own error, or [`RewindError::Stopped`].
    pub fn wait(self) -> Result<T, RewindError> {
        let slot = self.0.1.wait_while(self.0.lock(), |slot| slot.result.is_none());
        slot.unwrap_or_else(PoisonError::into_inner).result.take().unwrap_or(Err(RewindError::Stopped))
    }
}

impl<T> Future for Request<T> {
    type Output = Result<T, RewindError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut slot = self.0.lock();
        slot.waker = Some(context.waker().clone());
        slot.result.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Debug for Request<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("is_ready", &self.is_ready()).finish()
    }
}

/// A [`History`] on a thread of its own. Calls never block, and run in the order that they were made.
///
/// Each returns [`RewindError::Busy`] if the queue is full. The thread sleeps when it is idle. Dropping the
/// worker finishes the queue and joins the thread.
pub struct Worker<K>(Option<Executor<K>>);

/// What runs a worker's jobs.
enum Executor<K> {
    Thread(SyncSender<HistoryJob<K>>, JoinHandle<()>),
    /// The job is run by whoever made the call. It is boxed as a function, so that `K` needs no bound here.
    Caller(Mutex<Box<dyn FnMut(HistoryJob<K>) + Send>>),
}

impl<K: Copy + Ord + Debug + Send + Sync + 'static> Worker<K> {
    /// Moves `history` to a new thread, with room for `queue` calls to wait.
    ///
    /// # Errors
    /// If the system cannot start a thread.
    pub fn spawn(mut history: History<K>, queue: usize) -> std::io::Result<Self> {
        let (sender, jobs) = sync_channel::<HistoryJob<K>>(queue.max(1));
        let work = move || jobs.into_iter().for_each(|job| job(&mut history));
        let thread = std::thread::Builder::new().name("precast-rewind".to_owned()).spawn(work)?;
        Ok(Self(Some(Executor::Thread(sender, thread))))
    }

    /// A worker with no thread, for a browser. Each call does its work before it returns, so its request is ready.
    pub fn inline(mut history: History<K>) -> Self {
        Self(Some(Executor::Caller(Mutex::new(Box::new(move |job| job(&mut history))))))
    }

    /// Runs your own code on the history, to read it or to change it.
    ///
    /// # Errors
    /// If the queue is full or the worker has stopped.
    pub fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut History<K>) -> Result<T, RewindError> + Send + 'static,
    ) -> Result<Request<T>, RewindError> {
        let shared = Arc::new(WorkerState(Mutex::new(QueueSlot { result: None, waker: None }), Condvar::new()));
        let reply = Reply(Arc::clone(&shared), Err(RewindError::Stopped));
        let job: HistoryJob<K> = Box::new(move |history| reply.send(job(history)));
        let sender = match self.0.as_ref().ok_or(RewindError::Stopped)? {
            Executor::Thread(sender, _) => sender,
            Executor::Caller(run) => {
                run.lock().map_err(|_| RewindError::Stopped)?(job);
                return Ok(Request(shared));
            }
        };
        match sender.try_send(job) {
            Ok(()) => Ok(Request(shared)),
            Err(TrySendError::Full(_)) => Err(RewindError::Busy),
            Err(TrySendError::Disconnected(_)) => Err(RewindError::Stopped),
        }
    }

    /// See [`History::track`].
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn track(&self, body: K, rig: Rig) -> Result<(), RewindError> {
        let job = move |history: &mut History<K>| {
            history.track(body, rig);
            Ok(())
        };
        self.run(job).map(drop)
    }

    /// See [`History::forget`].
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn forget(&self, body: K) -> Result<(), RewindError> {
        let job = move |history: &mut History<K>| {
            history.forget(body);
            Ok(())
        };
        self.run(job).map(drop)
    }

    /// See [`History::capture`]. A body with the wrong number of poses counts as having a bad one.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn capture(&self, snapshot: Snapshot<K>) -> Result<Request<()>, RewindError> {
        self.run(move |history| {
            history.capture(snapshot.tick, |body, bones| {
                let Some((range, motion)) = snapshot.bodies.get(&body) else { return Motion::Absent };
                match &snapshot.poses[range.clone()] {
                    poses if poses.len() == bones.len() => bones.copy_from_slice(poses),
                    _ => bones.fill(Pose::at([f32::NAN; 3])),
                }
                *motion
            })
        })
    }

    /// See [`History::trace`].
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn trace(&self, moment: Moment, trace: Trace<K>) -> Result<Request<Vec<Hit<K>>>, RewindError> {
        self.run(move |history| hits(history, moment, &trace))
    }

    /// Like [`trace`](Self::trace), with shapes to draw.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn trace_with_shapes(&self, moment: Moment, trace: Trace<K>) -> Result<Request<Answer<K>>, RewindError> {
        self.run(move |history| {
            Ok(Answer {
                hits: hits(history, moment, &trace)?,
                hitboxes: history.outlines(moment),
                sweep: trace.segment.into(),
            })
        })
    }
}

fn hits<K: Copy + Ord + Debug>(
    history: &History<K>,
    moment: Moment,
    trace: &Trace<K>,
) -> Result<Vec<Hit<K>>, RewindError> {
    let mut hits = Vec::new();
    history.trace(moment, trace, &mut hits).map(|()| hits)
}

impl<K> Drop for Worker<K> {
    fn drop(&mut self) {
        if let Some(Executor::Thread(sender, thread)) = self.0.take() {
            drop(sender);
            let _a_panic_has_resolved_its_requests = thread.join();
        }
    }
}

impl<K> Debug for Worker<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}
