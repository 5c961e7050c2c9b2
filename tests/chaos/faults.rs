//! The faults: how each one strikes, and how it ends.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::stage::Stage;
use crate::harness::eventually;

/// Of two that overlap, the earlier one here strikes first: a frozen daemon may hold the database's
/// lock for good, and a killed one is not there to be struck.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Fault {
    LockDatabase,
    FillDisk,
    DeleteSocket,
    Upgrade,
    Freeze,
    Kill,
}

/// Ends a fault.
pub type Cure<'a> = Box<dyn FnOnce() + 'a>;

/// A disk with more room than this is not one that was made to be filled.
const MAX_BALLAST: usize = 8 << 30;

impl Fault {
    pub fn possible() -> impl Iterator<Item = Fault> + Clone {
        use Fault::*;
        // Only Linux can make a private mount, or limit a process that is running.
        let all = [LockDatabase, FillDisk, DeleteSocket, Upgrade, Freeze, Kill].into_iter();
        all.filter(|fault| *fault != FillDisk || cfg!(target_os = "linux"))
    }

    pub fn strike(self, stage: &Stage) -> Cure<'_> {
        let home = &stage.home;
        let daemon = stage.daemon();
        match self {
            Fault::LockDatabase => {
                let db = Connection::open(home.paths.database()).unwrap();
                db.busy_timeout(Duration::from_millis(5)).unwrap();
                eventually("the lock is ours", || db.execute_batch("BEGIN IMMEDIATE").ok());
                Box::new(move || drop(db))
            }
            Fault::FillDisk => match &stage.settings.disk {
                Some(disk) => {
                    let ballast = disk.join("ballast");
                    stage.note_disk_change();
                    fill(&ballast);
                    Box::new(move || {
                        fs::remove_file(ballast).unwrap();
                        stage.note_disk_change();
                    })
                }
                None => {
                    limit_file_size(daemon.pid, Some(0));
                    Box::new(move || {
                        if home.daemon_pid() == Some(daemon.pid) {
                            limit_file_size(daemon.pid, None);
                        }
                    })
                }
            },
            Fault::DeleteSocket => {
                let socket = home.paths.socket().unwrap();
                eventually("there is a socket to delete", || {
                    stage.daemon().nudge();
                    fs::remove_file(&socket).ok()
                });
                Box::new(|| {})
            }
            Fault::Upgrade => {
                stage.install_next_version();
                Box::new(|| {})
            }
            Fault::Freeze => {
                daemon.signal(libc::SIGSTOP);
                Box::new(move || {
                    // A newer daemon may have ended it meanwhile.
                    if home.daemon_pid() == Some(daemon.pid) {
                        daemon.signal(libc::SIGCONT);
                    }
                })
            }
            Fault::Kill => {
                daemon.signal(libc::SIGKILL);
                Box::new(|| {})
            }
        }
    }
}

fn fill(ballast: &Path) {
    let mut file = File::create(ballast).unwrap();
    let chunk = vec![0; 1 << 20];
    let error = (0..MAX_BALLAST / chunk.len()).find_map(|_| file.write_all(&chunk).err());
    if error.as_ref().is_none_or(|it| it.kind() != ErrorKind::StorageFull) {
        fs::remove_file(ballast).unwrap();
        panic!("cannot fill the disk with {}: {error:?}", ballast.display());
    }
}

/// Needs no privileges, and fails the daemon's writes much as a full disk does. Hooks can still spool.
#[cfg(target_os = "linux")]
fn limit_file_size(pid: i32, bytes: Option<libc::rlim_t>) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each pointer is null or to one `rlimit`.
    let outcome = unsafe {
        libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit);
        limit.rlim_cur = bytes.unwrap_or(limit.rlim_cur);
        libc::prlimit(pid, libc::RLIMIT_FSIZE, &raw const limit, std::ptr::null_mut())
    };
    let error = std::io::Error::last_os_error();
    assert!(outcome == 0 || error.raw_os_error() == Some(libc::ESRCH), "prlimit: {error}");
}

#[cfg(not(target_os = "linux"))]
fn limit_file_size(_pid: i32, _bytes: Option<libc::rlim_t>) {
    unreachable!("not among the possible faults");
}
