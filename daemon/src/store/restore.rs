//! Preparing a copy to replace the database. Every step that can fail runs before the swap.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags};

use super::scratch::Scratch;
use super::{connect, copies, in_transaction, is_damage, migrations, salvage};
use crate::shared::paths::open_private;

const TRY_SALVAGE: &str = "`pitcrew restore --salvage` takes what can be read of it";

/// A database in this version's schema, not yet in place.
pub struct Prepared {
    db: Connection,
    scratch: Scratch,
}

impl Prepared {
    /// Fails unless the backup is whole, and this version can use it.
    pub fn from_backup(backup: &Path, database: &Path) -> Result<Prepared> {
        ensure!(fs::metadata(backup)?.is_file(), "it is not a file");
        let scratch = Scratch::beside(database)?;
        // SQLite would delete the write-ahead log of an empty file.
        ensure!(fs::metadata(backup)?.len() > 1, "it is empty");
        match copy_checked(backup, &scratch.file("db")) {
            Err(error) if is_damage(&error) => bail!("{error}; {TRY_SALVAGE}"),
            copied => copied?,
        }
        let db = open(&scratch)?;
        // Without incremental auto-vacuum, a prune would never shrink the file.
        if db.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, i64>(0))? != 2 {
            db.execute_batch("PRAGMA temp_store = FILE; VACUUM")?;
        }
        let fits = migrations::up_to(&db, migrations::LATEST).and_then(|()| check_schema(&db));
        if let Err(error) = fits {
            bail!("{error:#}; {TRY_SALVAGE}");
        }
        Ok(Prepared { db, scratch })
    }

    /// Builds a new database from the readable rows of `damaged`, and names the tables that lost
    /// rows. `mend` may replace lost rows that others refer to, and drop garbled ones, whose tables it
    /// names. Rows that still refer to a lost one are dropped.
    pub fn salvaged(
        damaged: &Path,
        database: &Path,
        mend: fn(&Connection) -> Result<Vec<String>>,
    ) -> Result<(Prepared, Vec<String>)> {
        ensure!(fs::metadata(damaged)?.is_file(), "it is not a file");
        let scratch = Scratch::beside(database)?;
        let source = salvage::open_copy(damaged, &scratch.file("source"))?;
        migrations::check_not_newer(&source)?;
        let has = |table| source.table_exists(None, table).unwrap_or(false);
        ensure!(has("sessions") || has("items"), "no record of pitcrew's can be read in it");
        let db = open(&scratch)?;
        let known = Some(migrations::version(&source)?).filter(|version| *version > 0);
        migrations::up_to(&db, known.unwrap_or(migrations::LATEST))?;
        db.pragma_update(None, "foreign_keys", false)?;
        let mut incomplete = in_transaction(&db, "BEGIN", |db| salvage::copy_rows(&source, db))?;
        migrations::up_to(&db, migrations::LATEST)?;
        in_transaction(&db, "BEGIN", |db| {
            incomplete.extend(mend(db)?);
            salvage::drop_orphans(db)
        })?;
        incomplete.sort();
        incomplete.dedup();
        Ok((Prepared { db, scratch }, incomplete))
    }

    pub fn db(&self) -> &Connection {
        &self.db
    }

    /// Replaces the database, and returns where the old one is kept. No daemon may be running. If
    /// the old database can be opened, `carry_over` gets it as its first argument, and copies what
    /// must be kept.
    pub fn swap_in(
        self,
        database: &Path,
        carry_over: fn(&Connection, &Connection) -> Result<()>,
    ) -> Result<Option<PathBuf>> {
        // SQLite would delete the write-ahead log of an empty file.
        let has_content = fs::metadata(database).is_ok_and(|it| it.len() > 1);
        let opened = has_content.then(|| connect(database, OpenFlags::SQLITE_OPEN_READ_ONLY));
        if let Some(Ok(old)) = opened {
            in_transaction(&self.db, "BEGIN", |new| carry_over(&old, new))?;
        }
        self.db.close().map_err(|(_, error)| error)?;
        Ok(copies::swap_in(&self.scratch.file("db"), database)?)
    }
}

fn open(scratch: &Scratch) -> Result<Connection> {
    open_private(&scratch.file("db"), File::options().write(true))?;
    let db = connect(&scratch.file("db"), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA foreign_keys = ON")?;
    Ok(db)
}

fn copy_checked(backup: &Path, target: &Path) -> Result<()> {
    let db = connect(backup, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    migrations::check_not_newer(&db)?;
    let is_ours = db.table_exists(None, "receipts")? && db.table_exists(None, "sessions")?;
    ensure!(is_ours, "it is not a pitcrew database");
    let has_version = migrations::version(&db)? > 0;
    ensure!(has_version, "it has lost its schema version, as an SQL dump does; {TRY_SALVAGE}");
    let verdict: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    ensure!(verdict == "ok", "it is damaged ({}); {TRY_SALVAGE}", verdict.replace('\n', " "));
    copies::snapshot(&db, target)
}

/// Checks the schema itself, because the version number does not prove what the file holds.
fn check_schema(db: &Connection) -> Result<()> {
    let parts = |db: &Connection| -> Result<Vec<String>> {
        let mut select = db.prepare(
            "SELECT part.name || coalesce('.' || field.name, '') FROM sqlite_schema AS part
             LEFT JOIN pragma_table_info(part.name) AS field",
        )?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    };
    let model = Connection::open_in_memory()?;
    migrations::up_to(&model, migrations::LATEST)?;
    let found = parts(db).context("its schema cannot be read")?;
    if let Some(missing) = parts(&model)?.iter().find(|part| !found.contains(part)) {
        bail!("its schema lacks {missing}");
    }
    let has_orphans = db.prepare("PRAGMA foreign_key_check")?.exists([])?;
    ensure!(!has_orphans, "some of its rows refer to rows that are gone");
    Ok(())
}
