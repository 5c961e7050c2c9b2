//! Making the record agree with itself again, after rows were lost to damage.

use anyhow::Result;
use rusqlite::Connection;

use super::{calls, sessions};
use crate::store::packed::unpack;

/// Deletes the rows whose text cannot be unpacked, which SQLite cannot tell, and names their tables.
pub(crate) fn drop_garbled(db: &Connection) -> Result<Vec<String>> {
    let mut all = db.prepare(
        "SELECT id, text, file_path, input, output FROM items LEFT JOIN record_outputs ON item = id",
    )?;
    let (mut rows, mut items, mut outputs) = (all.query([])?, Vec::<i64>::new(), Vec::new());
    while let Some(row) = rows.next()? {
        let text = row.get_ref("text")?.as_blob_or_null()?;
        let call_is_garbled = calls::input_and_output(row).is_err();
        if text.is_some_and(|it| unpack(it).is_err())
            || (call_is_garbled && calls::input(row).is_err())
        {
            items.push(row.get("id")?);
        } else if call_is_garbled {
            outputs.push(row.get("id")?);
        }
    }
    let mut tables = Vec::new();
    for (table, key, ids) in [("items", "id", items), ("outputs", "item", outputs)] {
        let mut delete = db.prepare(&format!("DELETE FROM {table} WHERE {key} = ?"))?;
        ids.iter().try_for_each(|id| delete.execute([id]).map(drop))?;
        tables.extend((!ids.is_empty()).then(|| table.to_owned()));
    }
    Ok(tables)
}

pub(crate) fn mend(db: &Connection) -> Result<()> {
    // Items whose session was lost get a stand-in, so that one bad page does not cost them all.
    let mut adopt = db.prepare(
        "INSERT INTO sessions
             (id, host_id, project, cwd, state, started_at, last_event_at, ended_at, headless)
         SELECT session, 'salvaged-' || session, coalesce(min(cwd), '/'), coalesce(min(cwd), '/'),
                'ended', min(time), max(time), max(time), 0
         FROM record_items WHERE session NOT IN (SELECT id FROM sessions) GROUP BY session RETURNING id",
    )?;
    let adopted: Vec<i64> = adopt.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    adopted.into_iter().try_for_each(|row| sessions::retitle(db, row))?;
    db.execute_batch(
        "UPDATE sessions SET (prompts, tool_calls) =
             (SELECT count(*) FILTER (WHERE kind = 'prompt' AND NOT automatic), count(*) FILTER (WHERE kind = 'tool')
              FROM items WHERE session = sessions.id)",
    )?;
    Ok(())
}

/// How many sessions and items there are.
pub(crate) fn totals(db: &Connection) -> Result<(usize, usize)> {
    let sql = "SELECT (SELECT count(*) FROM sessions), (SELECT count(*) FROM items)";
    let (sessions, items): (i64, i64) = db.query_row(sql, [], |row| row.try_into())?;
    Ok((sessions as usize, items as usize))
}
