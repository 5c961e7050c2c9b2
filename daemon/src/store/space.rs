//! Giving disk space back, and making sure that deleted text is gone from the files.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use super::error::is_interruption;
use super::{PATIENCE, Store, Unavailable, connect};
use crate::files::free_space;

/// The database's size, less the pages that it has freed.
pub fn used_bytes(db: &Connection) -> Result<u64> {
    let pragma = |sql| db.prepare_cached(sql)?.query_row([], |row| row.get::<_, i64>(0));
    let pages = pragma("PRAGMA page_count")? - pragma("PRAGMA freelist_count")?;
    Ok((pages * pragma("PRAGMA page_size")?) as u64)
}

fn vacuum(db: &Connection) -> Result<()> {
    // The copy is as large as the database, so it must not be made in memory.
    let rewritten = db.execute_batch("PRAGMA temp_store = FILE; VACUUM");
    db.pragma_update(None, "temp_store", "MEMORY")?;
    Ok(rewritten?)
}

/// Where SQLite keeps the copy that `VACUUM` makes.
fn temporary_folder() -> PathBuf {
    let named = ["SQLITE_TMPDIR", "TMPDIR"].into_iter().filter_map(std::env::var_os);
    let mut folders = named.chain(["/var/tmp".into()]).map(PathBuf::from);
    folders.find(|it| it.is_dir()).unwrap_or("/tmp".into())
}

impl Store {
    /// Cuts the freed pages off the file, a few at a time, and empties the write-ahead log.
    pub fn shrink(&self) -> Result<()> {
        let some_pages = |db: &Connection| {
            // The pragma frees one page for each row that is read from it.
            Ok(db
                .prepare("PRAGMA incremental_vacuum(256)")?
                .query_map([], |_| Ok(()))?
                .try_fold(0, |freed, row| row.map(|()| freed + 1))?)
        };
        while self.write_bulk(some_pages)? > 0 {}
        self.empty_log()
    }

    /// Writes the whole file anew, and events are spooled meanwhile. `secure_delete` is not enough,
    /// because SQLite leaves copies of moved rows in the gaps of its pages.
    pub fn rewrite(&self) -> Result<()> {
        self.with_writer(PATIENCE, vacuum)?;
        self.empty_log()
    }

    /// As [`Store::rewrite`], but it never fills a disk, and gives way to hooks until SQLite begins to
    /// write its copy back. Returns false if it must be tried again later.
    pub fn rewrite_between_hooks(&self) -> Result<bool> {
        let free = free_space(&self.path)?.min(free_space(&temporary_folder())?).as_u64();
        let is_done = self.with_writer(PATIENCE, |db| {
            // SQLite makes a temporary copy, and then writes that to the log.
            let has_room = free > 3 * used_bytes(db)?;
            *self.gives_way.lock() = Some(db.get_interrupt_handle());
            let rewritten = (has_room && !self.hooks_are_likely()).then(|| vacuum(db));
            *self.gives_way.lock() = None;
            match rewritten {
                Some(Err(error)) if !is_interruption(&error) => Err(error),
                rewritten => Ok(matches!(rewritten, Some(Ok(())))),
            }
        })?;
        if is_done {
            self.empty_log()?;
        }
        Ok(is_done)
    }

    /// Folds the write-ahead log into the database, which is when both reach the disk. It has a
    /// connection of its own, so that no hook waits for that.
    pub fn checkpoint(&self) -> Result<()> {
        self.open()?;
        let _alone = self.checkpointing.lock();
        let db = connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?)
    }

    /// Runs checkpoints during bursts of hooks, so that SQLite's own checkpoint, which delays a
    /// commit, has little left to do.
    pub fn checkpoint_forever(&self) {
        loop {
            self.log_has_grown.wait(None);
            if let Err(error) = self.checkpoint() {
                tracing::debug!("no checkpoint: {error:#}");
            }
        }
    }

    /// Frees SQLite's copies of pages. The kernel still has them.
    pub fn drop_caches(&self) -> Result<()> {
        self.readers.lock().idle.iter().try_for_each(Connection::release_memory)?;
        self.with_writer(PATIENCE, |db| Ok(db.release_memory()?))
    }

    fn empty_log(&self) -> Result<()> {
        let began = Instant::now();
        let is_blocked = |db: &Connection| {
            Ok(db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))?)
        };
        while self.with_writer(PATIENCE, is_blocked)? {
            if began.elapsed() > PATIENCE {
                return Err(Unavailable("another program is reading the database".into()).into());
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_rewrite_that_is_under_way_gives_way_and_loses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(&folder.path().join("db"), |_, _| Ok(()));
        let fill = "CREATE TABLE ballast AS WITH RECURSIVE n (i) AS
                    (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 2000) SELECT randomblob(2000) FROM n";
        store.write(|db| Ok(db.execute_batch(fill)?)).unwrap();
        let is_over = AtomicBool::new(false);
        let gave_way = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    store.give_way();
                }
            });
            // On a busy machine, a rewrite can end before that thread has run.
            let gave_way = (0..100).any(|_| matches!(store.rewrite_between_hooks(), Ok(false)));
            is_over.store(true, Ordering::Relaxed);
            gave_way
        });
        assert!(gave_way && store.rewrite_between_hooks().unwrap());
        let count =
            |db: &Connection| Ok(db.query_row("SELECT count(*) FROM ballast", [], |it| it.get(0))?);
        assert_eq!(store.write::<i64>(count).unwrap(), 2000);
    }
}
