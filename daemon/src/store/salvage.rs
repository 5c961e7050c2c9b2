//! Reading the rows of a damaged database around its bad pages.
//!
//! sqlite3's `.recover` cannot be used: in some systems' builds it fails even on a sound file, and
//! an older SQLite cannot make a newer one's virtual tables.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, Statement, params_from_iter};

use super::copies;
use super::writer::MAGIC;
use crate::files::unless_missing;

/// SQLite's default, which we never change.
const PAGE_BYTES: u16 = 4096;

/// Opens a copy, with a header that SQLite accepts. The damaged file itself is only read.
pub(super) fn open_copy(damaged: &Path, copy: &Path) -> Result<Connection> {
    let log = |database| copies::side_file(database, "-wal");
    // `fs::copy` is not used, because it would also copy a read-only mode.
    let duplicate = |from: &Path, to: &Path| {
        std::io::copy(&mut File::open(from)?, &mut File::create(to)?).map(drop)
    };
    duplicate(damaged, copy)?;
    unless_missing(duplicate(&log(damaged), &log(copy)))?;
    let pages = fs::metadata(copy)?.len().div_ceil(PAGE_BYTES.into()).max(1);
    let file = File::options().write(true).open(copy)?;
    file.set_len(pages * u64::from(PAGE_BYTES))?;
    let open = || -> Result<Connection> {
        let db = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // With this, SQLite reads on in a file that is cut short or has lost part of its schema.
        db.execute_batch("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON")?;
        db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))?;
        Ok(db)
    };
    open().or_else(|_| {
        file.write_all_at(&plain_header(), 0)?;
        open()
    })
}

/// Builds a valid header. The fields that are not set here may be zero. See
/// <https://www.sqlite.org/fileformat.html#the_database_header>.
fn plain_header() -> [u8; 100] {
    let mut header = [0; 100];
    header[..16].copy_from_slice(MAGIC);
    header[16..18].copy_from_slice(&PAGE_BYTES.to_be_bytes());
    // WAL mode, no reserved bytes, and the three fixed payload fractions.
    header[18..24].copy_from_slice(&[2, 2, 0, 64, 32, 32]);
    // Schema format 4, and UTF-8.
    (header[47], header[59]) = (4, 1);
    header
}

/// Fills the plain tables of `target`, and names those that could not be read to the end. Virtual
/// tables are indexes, so they and their `NAME_*` tables are left empty, to be rebuilt.
pub(super) fn copy_rows(source: &Connection, target: &Connection) -> Result<Vec<String>> {
    // The counters are copied first, so that the id of a lost row is not given out again.
    target.execute("DELETE FROM sqlite_sequence", [])?;
    let mut tables = target.prepare(
        "SELECT name, NOT wr FROM pragma_table_list AS plain
         WHERE schema = 'main' AND type = 'table' AND name != 'sqlite_schema' AND NOT EXISTS
             (SELECT 1 FROM pragma_table_list AS words
              WHERE words.type = 'virtual' AND plain.name GLOB words.name || '_*')
         ORDER BY name != 'sqlite_sequence', name",
    )?;
    let tables: Vec<(String, bool)> =
        tables.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let mut incomplete = Vec::new();
    for (table, has_rowid) in tables {
        if !copy_table(source, target, &table, has_rowid)? {
            incomplete.push(table);
        }
    }
    Ok(incomplete)
}

/// Copies a table's readable rows, and returns whether that was all of them.
fn copy_table(
    source: &Connection,
    target: &Connection,
    table: &str,
    has_rowid: bool,
) -> Result<bool> {
    let theirs = columns(source, table).unwrap_or_default();
    let mut shared = columns(target, table)?;
    shared.retain(|column| theirs.contains(column));
    let (names, slots) = (shared.join(", "), vec!["?"; shared.len()].join(", "));
    let select = match has_rowid {
        true => {
            format!("SELECT {names}, rowid FROM {table} WHERE rowid BETWEEN ? AND ? ORDER BY rowid")
        }
        false => format!("SELECT {names}, 0 FROM {table} WHERE ? <= ?"),
    };
    let Ok(mut select) = source.prepare(&select) else { return Ok(false) };
    let mut insert =
        target.prepare(&format!("INSERT OR REPLACE INTO {table} ({names}) VALUES ({slots})"))?;
    let mut is_whole = true;
    // Negative rowids (hashes) are a range of their own. The steps over damage grow, and from down
    // there they could jump past the ordinary ids, which begin at 1.
    let ranges: &[_] = if has_rowid { &[(i64::MIN, -1), (0, i64::MAX)] } else { &[(0, 0)] };
    for &(mut from, to) in ranges {
        let mut skipped = 0_i64;
        while from <= to {
            let mut rows = select.query([from, to])?;
            let reached_the_end = loop {
                let row = match rows.next() {
                    Ok(Some(row)) => row,
                    end => break end.is_ok(),
                };
                is_whole &= copy_row(row, &mut insert)?;
                let rowid: i64 = row.get(shared.len())?;
                if rowid >= from {
                    (from, skipped) = (rowid, 0);
                }
            };
            is_whole &= reached_the_end;
            // A seek to a later row goes down another branch of the tree, and may miss the bad page.
            let step = 1 + skipped / 32;
            match from.checked_add(step) {
                Some(next) if !reached_the_end => {
                    (from, skipped) = (next, skipped.saturating_add(step))
                }
                _ => break,
            }
        }
    }
    Ok(is_whole)
}

/// Copies a row, or returns false if it is garbled.
fn copy_row(row: &Row, insert: &mut Statement) -> Result<bool> {
    let values: Vec<_> = (0..insert.parameter_count()).map(|at| row.get_ref_unwrap(at)).collect();
    let is_garbled =
        |value: &ValueRef| matches!(value, ValueRef::Text(text) if str::from_utf8(text).is_err());
    if values.iter().any(is_garbled) {
        return Ok(false);
    }
    match insert.execute(params_from_iter(values.into_iter().map(ToSqlOutput::Borrowed))) {
        Err(error)
            if matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch)
            ) =>
        {
            Ok(false)
        }
        inserted => Ok(inserted.map(|_| true)?),
    }
}

fn columns(db: &Connection, table: &str) -> Result<Vec<String>> {
    let mut select = db.prepare(r#"SELECT '"' || name || '"' FROM pragma_table_info(?)"#)?;
    Ok(select.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Deletes the rows that refer to a row that is gone.
pub(super) fn drop_orphans(db: &Connection) -> Result<()> {
    let mut links = db.prepare(
        r#"SELECT format('DELETE FROM "%w" WHERE "%w" IS NOT NULL AND "%w" NOT IN (SELECT "%w" FROM "%w")',
                         child.name, "from", "from", coalesce("to", 'rowid'), "table")
           FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) WHERE child.type = 'table'"#,
    )?;
    let deletes: Vec<String> = links.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    // Deleting an orphan can orphan other rows, so this repeats until none is left.
    while deletes.iter().map(|sql| db.execute(sql, [])).sum::<Result<usize, _>>()? > 0 {}
    Ok(())
}
