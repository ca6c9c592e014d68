//! Threads, cancellation and progress. No other module starts a thread.
//!
//! Threads are scoped to one call, because a global pool hangs in a forked child. The calling
//! thread works like the others, and it alone reports to the observer: Python delivers signals
//! only to its main thread.

mod crew;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::{Error, Result, memory};

/// How often the observer hears from a job: well inside the half second promised for Ctrl-C.
const REPORT_INTERVAL: Duration = Duration::from_millis(50);

/// Steps of about a nanosecond that pay for starting one more thread (some 40 microseconds).
const STEPS_PER_THREAD: usize = 100_000;

/// Told the units of work done so far; returns false to cancel the job.
pub type Observer<'a> = &'a (dyn Fn(u64) -> bool + Sync);

/// The threads of one call.
pub struct Workers<'a> {
    threads: usize,
    observer: Option<Observer<'a>>,
    caller: ThreadId,
    last_report: Mutex<Instant>,
    cancelled: AtomicBool,
    done: AtomicU64,
}

impl<'a> Workers<'a> {
    pub fn new(threads: usize) -> Self {
        Self {
            threads: threads.max(1),
            observer: None,
            caller: thread::current().id(),
            last_report: Mutex::new(Instant::now()),
            cancelled: AtomicBool::new(false),
            done: AtomicU64::new(0),
        }
    }

    pub fn observed(threads: usize, observer: Observer<'a>) -> Self {
        Self { observer: Some(observer), ..Self::new(threads) }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Counts finished units (trees, resamples) for the progress bar.
    pub fn advance(&self, units: usize) {
        self.done.fetch_add(units as u64, Relaxed);
    }

    /// Fails once the job is cancelled. It costs some 50 ns and runs before each task; a task
    /// that can last a tenth of a second must call it too.
    pub fn checkpoint(&self) -> Result<()> {
        if let Some(observer) = self.observer
            && thread::current().id() == self.caller
        {
            let mut last = self.last_report.lock().unwrap_or_else(PoisonError::into_inner);
            if last.elapsed() >= REPORT_INTERVAL && !self.cancelled.load(Relaxed) {
                if !observer(self.done.load(Relaxed)) {
                    self.cancelled.store(true, Relaxed);
                }
                *last = Instant::now();
            }
        }
        if self.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// [`Self::checkpoint`] for a loop of short steps, given the number of the step.
    #[inline(always)]
    pub fn checkpoint_every(&self, step: usize) -> Result<()> {
        if step % (1 << 16) == 1 << 15 { self.checkpoint() } else { Ok(()) }
    }

    /// [`memory::scratch`] for a buffer that may be huge: fresh pages can take a second a gigabyte.
    #[inline]
    pub fn scratch<'b, T: Clone + Default>(
        &self,
        buffer: &'b mut Vec<T>,
        len: usize,
    ) -> Result<&'b mut [T]> {
        while buffer.len() < len {
            memory::reserve(buffer, len - buffer.len())?;
            buffer.resize(len.min(buffer.len() + (1 << 20)), T::default());
            self.checkpoint()?;
        }
        Ok(&mut buffer[..len])
    }

    /// [`Self::checkpoint`] between passes over this many rows, if those take long.
    #[inline(always)]
    pub fn checkpoint_after(&self, rows: usize) -> Result<()> {
        if rows > 1 << 16 { self.checkpoint() } else { Ok(()) }
    }

    /// Sorts on this thread, in pieces small enough for a cancellation to be heard soon.
    pub fn sort<T: Ord>(&self, items: &mut [T]) -> Result<()> {
        if items.len() <= 1 << 21 {
            items.sort_unstable();
            return Ok(());
        }
        let (low, _, high) = items.select_nth_unstable(items.len() / 2);
        [low, high]
            .into_iter()
            .try_for_each(|half| self.checkpoint().and_then(|()| self.sort(half)))
    }

    /// Runs `work` on every task and returns the results in the order of the tasks.
    ///
    /// `steps` is a rough cost of the whole job in nanoseconds: small jobs run inline. Each
    /// thread has one scratch state from `new_state`, which must not affect any result.
    pub fn map<I: Send, S, T: Send>(
        &self,
        tasks: impl Iterator<Item = I> + Send,
        steps: usize,
        new_state: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let most_tasks = tasks.size_hint().1.unwrap_or(usize::MAX);
        let threads = self.threads.min(most_tasks).min(steps / STEPS_PER_THREAD);
        let queue = Mutex::new(tasks.enumerate());
        let finished = Mutex::new(Vec::new());
        let drain = || {
            let mut state = new_state();
            loop {
                self.checkpoint()?;
                let next = queue.lock().unwrap_or_else(PoisonError::into_inner).next();
                let Some((index, task)) = next else { return Ok(()) };
                let result = work(&mut state, task)?;
                let mut finished = finished.lock().unwrap_or_else(PoisonError::into_inner);
                memory::reserve(&mut finished, 1)?;
                finished.push((index, result));
            }
        };
        if threads > 1 { self.on_threads(threads, &drain) } else { drain() }?;
        let mut finished = finished.into_inner().unwrap_or_else(PoisonError::into_inner);
        finished.sort_unstable_by_key(|&(index, _)| index);
        Ok(finished.into_iter().map(|(_, result)| result).collect())
    }

    /// [`Self::map`] for tasks that write their results in place, such as `chunks_mut`.
    pub fn for_each<I: Send, S>(
        &self,
        tasks: impl Iterator<Item = I> + Send,
        steps: usize,
        new_state: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I) -> Result<()> + Sync,
    ) -> Result<()> {
        self.map(tasks, steps, new_state, work).map(drop)
    }

    fn on_threads(&self, threads: usize, drain: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        let first_error = Mutex::new(None);
        let run = || {
            if let Err(error) = drain() {
                first_error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
                self.cancelled.store(true, Relaxed);
            }
        };
        let (alive, all_gone) = mpsc::channel::<()>();
        // If the system refuses a thread, the others take its share.
        let jobs = std::iter::repeat_n(alive, threads - 1).map(|alive| {
            move || {
                run();
                drop(alive);
            }
        });
        crew::run(jobs, || {
            run();
            while all_gone.recv_timeout(REPORT_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                let _ = self.checkpoint();
            }
        });
        first_error.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_the_order_of_the_tasks() {
        let squares = Workers::new(5).map(0..1000_usize, usize::MAX, || (), |_, i| Ok(i * i));
        assert_eq!(squares, Ok((0..1000).map(|i| i * i).collect()));
    }

    #[test]
    #[should_panic(expected = "on another thread")]
    fn a_panic_reaches_the_caller() {
        crew::run(std::iter::once(|| panic!("on another thread")), || ());
    }

    #[test]
    fn the_first_error_is_the_one_reported() {
        let failure = Error::Invalid("task 7".into());
        let work = |_: &mut (), i| if i == 7 { Err(failure.clone()) } else { Ok(()) };
        assert_eq!(Workers::new(3).for_each(0..100, usize::MAX, || (), work), Err(failure));
    }

    #[test]
    fn the_observer_can_cancel_endless_tasks() {
        let workers = Workers::observed(2, &|_| false);
        let endless = |_: &mut (), _| loop {
            workers.checkpoint()?;
        };
        assert_eq!(workers.for_each(0..2, usize::MAX, || (), endless), Err(Error::Interrupted));
    }
}
