//! Storing once what both a hook and a transcript deliver, whichever comes first.
//!
//! The one that comes second claims the other's row. A row can be claimed once by each side, so a
//! prompt that was really typed twice is still stored twice.

use std::sync::LazyLock;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::calls::PROMPT_ID;
use crate::event::{MessageKind, ToolCall};
use crate::text::fingerprint;
use crate::time::Time;

/// Equal text is one message if it is of the same turn, or the turn is unknown, or it is close in time.
static SAME_MESSAGE: LazyLock<String> = LazyLock::new(|| {
    format!(
        "session = ?1 AND content_key = ?2 AND (coalesce({PROMPT_ID} = ?3, 1) OR abs(time - ?4) < 600000)"
    )
});

const UNCLAIMED: &str = "SELECT id FROM items INDEXED BY items_by_line WHERE line_key IS NULL";

/// What a hook's item and a transcript's can be matched by.
pub(super) struct Identity<'a> {
    pub session: i64,
    pub content_key: i64,
    pub use_id: Option<&'a str>,
    pub prompt_id: Option<&'a str>,
    pub time: Time,
}

pub(super) fn message_key(kind: MessageKind, text: &str) -> i64 {
    // The hook and the transcript join a reply's blocks with different white space.
    let words = text.split_whitespace().collect::<String>();
    fingerprint([kind.to_string().as_str(), &words])
}

pub(super) fn call_key(call: &ToolCall) -> i64 {
    fingerprint([call.name.as_str(), &call.input.to_string()])
}

/// Whether a transcript has delivered what a hook now brings.
pub(super) fn claim_for_hook(db: &Connection, item: &Identity) -> Result<bool> {
    if let Some(id) = item.use_id
        && let Some((row, unfinished, false)) = seen(db, item.session, fingerprint([id]))?
    {
        return if unfinished {
            remove(db, row).map(|()| false)
        } else {
            mark(db, row, "hooked = 1", None)
        };
    }
    let sql = format!(
        "SELECT id FROM items INDEXED BY items_not_hooked
         WHERE hooked = 0 AND tool_use_id IS NULL AND NOT unfinished AND {}
         ORDER BY abs(time - ?4) LIMIT 1",
        *SAME_MESSAGE
    );
    let found =
        first(db, &sql, params![item.session, item.content_key, item.prompt_id, item.time])?;
    found.map_or(Ok(false), |row| mark(db, row, "hooked = 1", None))
}

/// Whether a hook or an earlier reading has delivered what a transcript now brings.
pub(super) fn claim_for_transcript(
    db: &Connection,
    item: &Identity,
    line_key: i64,
    finished: bool,
) -> Result<bool> {
    match seen(db, item.session, line_key)? {
        Some((row, true, _)) if finished => return remove(db, row).map(|()| false),
        Some(_) => return Ok(true),
        None => {}
    }
    let mut found = unclaimed(db, item)?;
    // The agent adds to some inputs before the hook sees them, so a call is also matched by its id.
    if let (None, Some(id)) = (found, item.use_id) {
        found = first(
            db,
            &format!("{UNCLAIMED} AND session = ? AND tool_use_id = ?"),
            params![item.session, id],
        )?;
        // A copy of the line in a fork will have the transcript's form.
        if let Some(row) = found {
            mark(db, row, "content_key = ?2", Some(item.content_key))?;
        }
    }
    found.map_or(Ok(false), |row| mark(db, row, "line_key = ?2", Some(line_key)))
}

/// The first row with this content that a hook stored, and that no line has claimed.
pub(super) fn unclaimed(db: &Connection, item: &Identity) -> Result<Option<i64>> {
    // A line of another turn, from before the session's first hook, is a fork's copy of its parent's.
    let sql = format!(
        "{UNCLAIMED} AND {} AND coalesce(tool_use_id = ?5, 1) AND (coalesce({PROMPT_ID} = ?3, 1) OR EXISTS (
             SELECT 1 FROM items AS earlier WHERE earlier.session = ?1 AND earlier.hooked AND earlier.time < ?4 + 5000))
         ORDER BY id LIMIT 1",
        *SAME_MESSAGE
    );
    first(db, &sql, params![item.session, item.content_key, item.prompt_id, item.time, item.use_id])
}

/// The row that a transcript's line became, whether it is unfinished, and whether a hook has it.
fn seen(db: &Connection, session: i64, line_key: i64) -> Result<Option<(i64, bool, bool)>> {
    let sql = "SELECT id, unfinished, hooked FROM items WHERE session = ? AND line_key = ?";
    Ok(db.prepare_cached(sql)?.query_row([session, line_key], |row| row.try_into()).optional()?)
}

fn first(db: &Connection, sql: &str, params: impl Params) -> Result<Option<i64>> {
    Ok(db.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
}

fn mark(db: &Connection, row: i64, change: &str, value: Option<i64>) -> Result<bool> {
    let mut update = db.prepare_cached(&format!("UPDATE items SET {change} WHERE id = ?1"))?;
    update.execute(rusqlite::params_from_iter([row].into_iter().chain(value)))?;
    Ok(true)
}

/// Removes an unfinished call. The finished one is stored under a new id, so that it is indexed.
fn remove(db: &Connection, row: i64) -> Result<()> {
    db.execute(
        "UPDATE sessions SET tool_calls = tool_calls - 1
         WHERE id = (SELECT session FROM items WHERE id = ?)",
        [row],
    )?;
    db.execute("DELETE FROM items WHERE id = ?", [row])?;
    Ok(())
}

/// The name under which a call that has no id is kept out.
pub(super) fn name_of_key(content_key: i64) -> String {
    format!("\0call {content_key}")
}
