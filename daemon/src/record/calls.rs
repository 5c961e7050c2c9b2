//! How a tool call is stored, so that what stands twice takes room once.
//!
//! - The input is packed against the call's path, and the output against the input. So an edit's output
//!   only refers to the text that it repeats.
//! - A file that is read again, unchanged, shares the output of the earlier read.
//! - The calls that a turn makes in one folder share a *place*, which holds the turn's id and the folder.
//!
//! A call's text never rests on that of a different call, so deleting a call deletes its text.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::Value;

use crate::event::{ToolCall, ToolType};
use crate::store::packed::{pack_against, unpack_against};
use crate::text::fingerprint_of_bytes;
use crate::time::Time;

/// Text that most calls have. Every stored call may refer to it, so not one byte may ever change.
const VOCABULARY: &str = include_str!("calls.vocabulary");

/// The SQL for an item's turn.
pub(super) const PROMPT_ID: &str = "coalesce(items.prompt_id, (SELECT prompt_id FROM call_places WHERE call_places.id = items.place))";

/// One step of repacking ends after this many items, or this much text.
const REPACK_ITEMS: u32 = 64;
const REPACK_BYTES: usize = 128 << 10;

pub(super) struct PackedCall {
    pub input: Vec<u8>,
    output: Vec<u8>,
    /// The hash of `output`, if other calls may share it.
    digest: Option<i64>,
}

impl PackedCall {
    pub(super) fn of(call: &ToolCall) -> Result<PackedCall> {
        let (input, output) =
            (serde_json::to_string(&call.input)?, serde_json::to_string(&call.output)?);
        PackedCall::new(call.tool_type, call.file_path.as_deref(), &input, &output)
    }

    fn new(kind: ToolType, path: Option<&str>, input: &str, output: &str) -> Result<PackedCall> {
        let output = pack_against(&known(input), output)?;
        Ok(PackedCall {
            input: pack_against(&known(path.unwrap_or_default()), input)?,
            digest: (kind == ToolType::FileRead).then(|| fingerprint_of_bytes([&output[..]])),
            output,
        })
    }

    pub(super) fn insert_output(&self, db: &Connection, item: i64, time: Time) -> Result<()> {
        let (output, digest) = self.output_to_store(db, item)?;
        db.prepare_cached("INSERT INTO outputs (item, time, output, digest) VALUES (?, ?, ?, ?)")?
            .execute(params![item, time, output, digest])?;
        Ok(())
    }

    /// An output that was pruned stays away.
    pub(super) fn replace_output(&self, db: &Connection, item: i64) -> Result<()> {
        let (output, digest) = self.output_to_store(db, item)?;
        db.prepare_cached("UPDATE outputs SET output = ?, digest = ? WHERE item = ?")?
            .execute(params![output, digest, item])?;
        Ok(())
    }

    /// The output is empty if another call holds the same bytes.
    fn output_to_store(&self, db: &Connection, item: i64) -> Result<(&[u8], Option<i64>)> {
        let Some(digest) = self.digest else { return Ok((&self.output, None)) };
        let mut held = db.prepare_cached(
            "SELECT output = ? FROM outputs WHERE digest = ? AND length(output) > 0 AND item != ?",
        )?;
        let is_same = held.query_row(params![self.output, digest, item], |row| row.get(0));
        Ok(match is_same.optional()? {
            None => (&self.output, Some(digest)),
            Some(true) => (&[], Some(digest)),
            Some(false) => (&self.output, None),
        })
    }
}

fn known(text: &str) -> String {
    [VOCABULARY, text].concat()
}

/// The input of a row that has the columns `file_path` and `input`, as JSON text.
fn input_text(row: &Row) -> Result<String> {
    let path = row.get_ref("file_path")?.as_str_or_null()?.unwrap_or_default();
    let packed = row.get_ref("input")?.as_blob_or_null()?;
    packed.map_or(Ok("null".into()), |it| unpack_against(&known(path), it))
}

/// The same with the output, which is `null` if it was pruned.
fn texts(row: &Row) -> Result<(String, String)> {
    let (input, packed) = (input_text(row)?, row.get_ref("output")?.as_blob_or_null()?);
    let output = packed.map_or(Ok("null".into()), |it| unpack_against(&known(&input), it))?;
    Ok((input, output))
}

pub(super) fn input(row: &Row) -> Result<Value> {
    Ok(serde_json::from_str(&input_text(row)?)?)
}

/// Unpacks a row that has `file_path` and `input` from the items, and `output` from `record_outputs`.
pub fn input_and_output(row: &Row) -> Result<(Value, Value)> {
    let (input, output) = texts(row)?;
    Ok((serde_json::from_str(&input)?, serde_json::from_str(&output)?))
}

/// Finds or adds a place. Only the latest few are looked at, so that a long session is no slower.
pub(super) fn place(
    db: &Connection,
    session: i64,
    prompt_id: Option<&str>,
    cwd: Option<&str>,
) -> Result<i64> {
    let mut find = db.prepare_cached(
        "SELECT id FROM (SELECT * FROM call_places WHERE session = ? ORDER BY id DESC LIMIT 8)
         WHERE prompt_id IS ? AND cwd IS ?",
    )?;
    let values = params![session, prompt_id, cwd];
    if let Some(id) = find.query_row(values, |row| row.get(0)).optional()? {
        return Ok(id);
    }
    let sql = "INSERT INTO call_places (session, prompt_id, cwd) VALUES (?, ?, ?)";
    Ok(db.prepare_cached(sql)?.insert(values)?)
}

/// Deletes the places whose calls are all gone, however they went. It reads every item.
pub(crate) fn drop_unused_places(db: &Connection) -> Result<()> {
    Ok(db.execute_batch(
        "DELETE FROM call_places WHERE id NOT IN (SELECT place FROM items WHERE place IS NOT NULL)",
    )?)
}

/// Stores in today's form the next few calls that an older version stored, after the item with this
/// id. Returns the id to go on from, unless no item is left.
pub(crate) fn repack(db: &Connection, after: i64) -> Result<Option<i64>> {
    let mut next = db.prepare_cached(
        "SELECT id, kind = 'tool' AND place IS NULL FROM items WHERE id > ? ORDER BY id LIMIT ?",
    )?;
    let next = next.query_map(params![after, REPACK_ITEMS], |row| row.try_into())?;
    let (mut last, mut bytes) = (None, 0);
    for (id, is_old) in next.collect::<Result<Vec<(i64, bool)>, _>>()? {
        last = Some(id);
        bytes += if is_old { repack_call(db, id)? } else { 0 };
        if bytes > REPACK_BYTES {
            break;
        }
    }
    Ok(last)
}

/// Returns the size of the call's text. A call that cannot be read is left as it is.
fn repack_call(db: &Connection, id: i64) -> Result<usize> {
    let mut select = db.prepare_cached(
        "SELECT session, prompt_id, cwd, tool_type, file_path, input, output
         FROM items LEFT JOIN record_outputs ON item = id WHERE id = ?",
    )?;
    let mut rows = select.query([id])?;
    let Some(row) = rows.next()? else { return Ok(0) };
    let (Ok((input, output)), Ok(kind)) = (texts(row), row.get("tool_type")) else { return Ok(0) };
    let text = |column: &str| anyhow::Ok(row.get_ref(column)?.as_str_or_null()?);
    let packed = PackedCall::new(kind, text("file_path")?, &input, &output)?;
    let place = place(db, row.get("session")?, text("prompt_id")?, text("cwd")?)?;
    drop(rows);
    db.prepare_cached(
        "UPDATE items SET place = ?, prompt_id = NULL, cwd = NULL, input = ? WHERE id = ?",
    )?
    .execute(params![place, packed.input, id])?;
    packed.replace_output(db, id)?;
    Ok(input.len() + output.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vocabulary_is_the_one_that_stored_calls_refer_to() {
        assert_eq!(crate::text::fingerprint([VOCABULARY]), -4_090_600_125_120_284_262);
    }
}
