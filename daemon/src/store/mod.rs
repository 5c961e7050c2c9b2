//! SQLite: one writer, and a connection for each reader.

pub(crate) mod contents;
pub mod copies;
mod error;
mod group;
mod mark;
mod migrations;
pub mod packed;
pub mod page;
mod relevance;
mod restore;
mod salvage;
mod scratch;
mod space;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG;
use rusqlite::{Connection, InterruptHandle, OpenFlags};

use self::error::BUSY;
pub use self::error::{Unavailable, is_damage, is_unavailable, lasting_trouble};
pub use self::group::GroupCommit;
pub use self::restore::Prepared;
pub use self::space::used_bytes;
use self::writer::Writer;
use crate::changes;
use crate::notifier::Notifier;

/// How long a write that no hook waits for may wait for its turn.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long to wait for another program's lock. It is short, because the writer is held meanwhile.
const BUSY_TIMEOUT: Duration = Duration::from_millis(50);
/// Hooks closer together than this are one burst.
const LULL: Duration = Duration::from_millis(50);
/// After one hook, more are likely for this long.
const HOOKS_LIKELY_FOR: Duration = Duration::from_secs(10);
/// A checkpoint follows this many hooks, which write about 1,200 pages.
const HOOKS_A_CHECKPOINT: u32 = 128;
const IDLE_READERS: usize = 2;

const SET_ASIDE: &str =
    "the database is damaged and was set aside; `pitcrew doctor` says what to do";

/// Runs each time the database is opened.
pub type OnOpen = fn(&Connection, Losses) -> Result<()>;

/// What became of the databases before this one.
pub struct Losses {
    /// The latest database that was set aside as damaged.
    pub damaged: Option<PathBuf>,
    /// Whether the database was found missing at this opening.
    pub deleted: bool,
}

pub struct Store {
    path: PathBuf,
    on_open: OnOpen,
    /// `None` until the database has been opened; each use tries again.
    writer: Mutex<Option<Writer>>,
    readers: Mutex<Readers>,
    bulk_gate: Mutex<()>,
    last_hook: Mutex<Option<Instant>>,
    hooks: AtomicU32,
    /// Stops the long write that is under way, if it is one that a hook may stop.
    gives_way: Mutex<Option<InterruptHandle>>,
    log_has_grown: Notifier,
    checkpointing: Mutex<()>,
}

#[derive(Default)]
struct Readers {
    /// Whether the writer has brought the schema up to date.
    ready: bool,
    /// This rises whenever the file is replaced, so that no reader of an earlier file is reused.
    generation: u64,
    idle: Vec<Connection>,
}

impl Store {
    pub fn new(path: &Path, on_open: OnOpen) -> Store {
        Store {
            path: path.to_owned(),
            on_open,
            writer: Mutex::default(),
            readers: Mutex::default(),
            bulk_gate: Mutex::default(),
            last_hook: Mutex::default(),
            hooks: AtomicU32::new(1),
            gives_way: Mutex::default(),
            log_has_grown: Notifier::default(),
            checkpointing: Mutex::default(),
        }
    }

    /// Opens and migrates the database, unless that is done, and sets a damaged one aside.
    pub fn open(&self) -> Result<()> {
        self.open_within(PATIENCE)
    }

    pub fn open_within(&self, wait: Duration) -> Result<()> {
        self.with_writer(wait, |_| Ok(()))
    }

    /// Runs `work` in a transaction, which is committed if it succeeds.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with_writer(PATIENCE, |db| in_transaction(db, "BEGIN IMMEDIATE", work))
    }

    /// Writes one batch of bulk work. While hooks are arriving, all bulk work together holds the
    /// writer for a quarter of the time, so that most hooks find it free.
    pub fn write_bulk<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let gate = self.bulk_gate.lock();
        let began = Instant::now();
        let done = self.write(work);
        if self.hooks_are_likely() {
            std::thread::sleep((3 * began.elapsed()).min(Duration::from_secs(1)));
        }
        MutexGuard::unlock_fair(gate);
        done
    }

    /// Waits until a burst of hooks has passed, for at most a second. It is for work that is not
    /// urgent.
    pub fn await_lull(&self) {
        let began = Instant::now();
        while self.had_a_hook_within(LULL) && began.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(LULL);
        }
    }

    pub fn hooks_are_likely(&self) -> bool {
        self.had_a_hook_within(HOOKS_LIKELY_FOR)
    }

    fn had_a_hook_within(&self, span: Duration) -> bool {
        self.last_hook.lock().is_some_and(|last| last.elapsed() < span)
    }

    fn count_hook(&self) {
        *self.last_hook.lock() = Some(Instant::now());
        self.give_way();
        if self.hooks.fetch_add(1, Ordering::Relaxed).is_multiple_of(HOOKS_A_CHECKPOINT) {
            self.log_has_grown.notify();
        }
    }

    fn give_way(&self) {
        self.gives_way.lock().iter().for_each(InterruptHandle::interrupt);
    }

    /// As [`Store::write`], but gives up if the writer is not free within `wait`.
    pub fn write_within<T>(
        &self,
        wait: Duration,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        self.with_writer(wait, |db| in_transaction(db, "BEGIN IMMEDIATE", work))
    }

    /// Runs `work` on one snapshot. It never waits for the writer, or holds it up.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        if !self.readers.lock().ready {
            self.open()?;
        }
        let (idle, generation) = {
            let mut readers = self.readers.lock();
            (readers.idle.pop(), readers.generation)
        };
        let new_reader = || {
            let db = connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            relevance::register(&db).map(|()| db)
        };
        let db = idle.map_or_else(new_reader, Ok);
        let found = db.and_then(|db| {
            let found = in_transaction(&db, "BEGIN", work);
            let mut readers = self.readers.lock();
            if readers.generation == generation && readers.idle.len() < IDLE_READERS {
                readers.idle.push(db);
            }
            found
        });
        if let Some(error) = found.as_ref().err().filter(|error| is_damage(error)) {
            let mut writer = self.writer.lock();
            if self.readers.lock().generation == generation {
                self.set_aside(&mut writer, error)?;
            }
            return found.context(SET_ASIDE);
        }
        found
    }

    /// Waits for the current write, and folds the write-ahead log into the database.
    pub fn close(&self) {
        MutexGuard::leak(self.checkpointing.lock());
        self.give_way();
        let mut writer = self.writer.lock();
        self.drop_readers();
        if let Some(writer) = writer.take() {
            writer.close();
        }
        // The lock is never released, so that nothing opens the database again while the process
        // ends.
        MutexGuard::leak(writer);
    }

    fn with_writer<T>(
        &self,
        wait: Duration,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let writer = self.writer.try_lock_for(wait);
        let mut writer = writer.ok_or_else(|| Unavailable(BUSY.into()))?;
        let ready = self.make_ready(&mut writer).or_else(|error| match is_damage(&error) {
            true => self.set_aside(&mut writer, &error).and_then(|()| self.make_ready(&mut writer)),
            false => Err(error),
        });
        ready.with_context(|| format!("cannot open {}", self.path.display()))?;
        let db = &writer.as_ref().expect("it is ready").db;
        let (rows_before, done) = (db.total_changes(), work(db));
        if db.total_changes() != rows_before {
            changes::announce();
        }
        if let Some(error) = done.as_ref().err().filter(|error| is_damage(error)) {
            self.set_aside(&mut writer, error)?;
            return done.context(SET_ASIDE);
        }
        // A fair unlock lets a waiting hook in between two batches of bulk work.
        MutexGuard::unlock_fair(writer);
        done
    }

    fn make_ready(&self, writer: &mut Option<Writer>) -> Result<()> {
        if let Some(open) = writer {
            if open.still_has_its_file()? {
                return Ok(());
            }
            tracing::warn!("the database file was deleted or replaced; opening it again");
            self.drop_readers();
            *writer = None;
            // SQLite would take a leftover write-ahead log for the new database's.
            copies::remove_side_files(&self.path)?;
        }
        if let Err(error) = scratch::sweep(&self.path) {
            tracing::warn!("cannot delete an unfinished copy of the database: {error}");
        }
        let deleted = mark::was_deleted(&self.path);
        if deleted {
            mark::clear(&self.path)?;
        }
        let opened = Writer::open(&self.path)?;
        (self.on_open)(&opened.db, Losses { damaged: copies::damaged(&self.path).pop(), deleted })?;
        // A failure is ignored, so that a sound database still opens on a full disk.
        let _ = mark::set(&self.path);
        *writer = Some(opened);
        self.readers.lock().ready = true;
        Ok(())
    }

    /// Moves a damaged database away. The next use starts a new one.
    fn set_aside(&self, writer: &mut Option<Writer>, why: &anyhow::Error) -> Result<()> {
        self.drop_readers();
        *writer = None;
        let kept = copies::set_aside_damaged(&self.path).map_err(|error| {
            Unavailable(format!("the database is damaged, and cannot be set aside: {error}"))
        })?;
        tracing::error!("the database is damaged ({why:#}); it is now {}", kept.display());
        Ok(())
    }

    fn drop_readers(&self) {
        let mut readers = self.readers.lock();
        *readers = Readers { generation: readers.generation + 1, ..Readers::default() };
    }
}

/// Reads all of the file's pages, and says what is wrong with them, if anything. It must not run in
/// the daemon's own process.
pub fn find_damage(database: &Path) -> Result<Option<String>> {
    if mark::was_emptied(database) {
        return Ok(Some("the file is empty".into()));
    }
    let verdict = connect(database, OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(|db| {
        Ok(db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?)
    });
    match verdict {
        Ok(verdict) => Ok(verdict.lines().last().filter(|it| *it != "ok").map(String::from)),
        Err(error) if is_damage(&error) => Ok(Some(error.to_string())),
        Err(error) => Err(error),
    }
}

/// Undoes all that a write transaction has done so far, and begins it again.
pub fn start_over(db: &Connection) -> Result<()> {
    // Some errors end the transaction by themselves.
    if !db.is_autocommit() {
        db.execute_batch("ROLLBACK")?;
    }
    Ok(db.execute_batch("BEGIN IMMEDIATE")?)
}

/// Opens a database to look at it, whether a daemon has it open or not. Nothing is migrated.
pub(crate) fn peek(path: &Path) -> Result<Connection> {
    connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn connect(path: &Path, access: OpenFlags) -> Result<Connection> {
    let db = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(128);
    // Without this, SQLite would plan some statements anew for each value that is bound to them.
    db.set_db_config(SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(db)
}

/// Runs a transaction with cached statements. rusqlite's own would parse them again for each event.
fn in_transaction<T>(
    db: &Connection,
    begin: &str,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    struct RollBack<'a>(&'a Connection);
    impl Drop for RollBack<'_> {
        fn drop(&mut self) {
            if !self.0.is_autocommit() {
                let _ = self.0.execute_batch("ROLLBACK");
            }
        }
    }
    db.prepare_cached(begin)?.execute([])?;
    let _unless_committed = RollBack(db);
    let done = work(db)?;
    db.prepare_cached("COMMIT")?.execute([])?;
    Ok(done)
}
