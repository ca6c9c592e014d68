//! Scoped threads that start at once.
//!
//! In a virtual machine, Linux often queues a new thread behind its parent although another core is
//! idle, and moves it only at the next tick. Those milliseconds are most of a small job. Moving it
//! sooner takes its handle, which `thread::scope` does not give.
#![allow(unsafe_code)]

use std::thread::{Builder, JoinHandle};

struct Crew(Vec<JoinHandle<()>>);

/// Also when unwinding, so that no thread outlives what it borrows.
impl Drop for Crew {
    fn drop(&mut self) {
        let panics: Vec<_> = self.0.drain(..).filter_map(|thread| thread.join().err()).collect();
        if let Some(panic) = panics.into_iter().next().filter(|_| !std::thread::panicking()) {
            std::panic::resume_unwind(panic);
        }
    }
}

/// Runs each of `jobs` on a new thread and `own` on this one, and returns when all have ended.
/// A job for which the system refuses a thread is dropped.
pub(super) fn run(jobs: impl Iterator<Item = impl FnOnce() + Send>, own: impl FnOnce()) {
    let mut crew = Crew(Vec::new());
    for job in jobs {
        crew.0.reserve(1);
        // SAFETY: `crew` joins the thread before this function ends, however it ends.
        if let Ok(thread) = unsafe { Builder::new().spawn_unchecked(job) } {
            #[cfg(target_os = "linux")]
            move_off_this_core(&thread);
            crew.0.push(thread);
        }
    }
    own();
}

/// Bars the thread from this core and lifts the bar again, which moves it if it is waiting here.
#[cfg(target_os = "linux")]
fn move_off_this_core(thread: &JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;

    let (thread, size) = (thread.as_pthread_t() as libc::pthread_t, size_of::<libc::cpu_set_t>());
    // SAFETY: a set of cores is plain bits, the core is within it, and the thread is not yet joined.
    unsafe {
        let (mut allowed, core) = (std::mem::zeroed(), libc::sched_getcpu() as usize);
        if core < 8 * size && libc::sched_getaffinity(0, size, &mut allowed) == 0 {
            let mut others = allowed;
            libc::CPU_CLR(core, &mut others);
            libc::pthread_setaffinity_np(thread, size, &others);
            libc::pthread_setaffinity_np(thread, size, &allowed);
        }
    }
}
