//! Which prompt led to a call. The last one before it need not be the one: a subagent's task and a
//! task's report are prompts too, and work in the background outlasts its turn.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::calls::PROMPT_ID;
use crate::event::Agent;
use crate::store::packed::unpack;
use crate::time::Time;

/// Where an item stands in its session.
struct Place {
    id: i64,
    time: Time,
    turn: Option<String>,
    subagent: Option<String>,
}

/// The items of session 1 before the time 2 and the id 3.
const BEFORE: &str =
    "FROM items INDEXED BY items_by_session WHERE session = ?1 AND (time, id) < (?2, ?3)";
const LATEST: &str = "ORDER BY time DESC, id DESC LIMIT 1";

/// The id and text of the prompt that led to a call. Prompts known to be of another turn do not count.
pub(crate) fn prompt_behind(db: &Connection, call: i64) -> Result<Option<(i64, String)>> {
    let mut find = db.prepare_cached(
        "SELECT session, agent FROM items CROSS JOIN sessions ON sessions.id = session WHERE items.id = ?",
    )?;
    let found: Option<(i64, Agent)> = find.query_row([call], |row| row.try_into()).optional()?;
    let Some((session, agent)) = found else { return Ok(None) };
    let mut next = place(db, "FROM items WHERE id = ?", [call])?;
    // Each round leads to an earlier item.
    while let Some(at) = next {
        let at = start_of_subagent(db, session, &at)?.unwrap_or(at);
        let sql = format!(
            "{BEFORE} AND kind = 'prompt' AND agent_id IS NULL AND coalesce(prompt_id = ?4, 1) {LATEST}"
        );
        let Some(prompt) = place(db, &sql, params![session, at.time, at.id, at.turn])? else {
            break;
        };
        let mut select = db.prepare_cached("SELECT text FROM items WHERE id = ?")?;
        let text = unpack(&select.query_row([prompt.id], |row| row.get::<_, Vec<u8>>(0))?)?;
        let Some(calls) = agent.task_report(&text) else { return Ok(Some((prompt.id, text))) };
        next = behind_report(db, session, prompt, calls.first().copied())?;
    }
    Ok(None)
}

/// Where the subagent that made this item got its task or, if that is not recorded, first acted.
fn start_of_subagent(db: &Connection, session: i64, at: &Place) -> Result<Option<Place>> {
    let Some(subagent) = &at.subagent else { return Ok(None) };
    let values = params![session, at.time, at.id, subagent];
    let own = format!("{BEFORE} AND agent_id = ?4");
    match place(db, &format!("{own} AND kind = 'prompt' {LATEST}"), values)? {
        None => place(db, &format!("{own} ORDER BY time, id LIMIT 1"), values),
        task => Ok(task),
    }
}

/// Where to look on from a task's report: in its own turn if it came in the middle of one, or else
/// from the call that started the task.
fn behind_report(
    db: &Connection,
    session: i64,
    report: Place,
    call: Option<&str>,
) -> Result<Option<Place>> {
    let earlier = |condition: &str, value: Option<&str>| {
        let sql = format!("{BEFORE} AND {condition} {LATEST}");
        place(db, &sql, params![session, report.time, report.id, value])
    };
    let of_its_turn = "kind = 'prompt' AND agent_id IS NULL AND prompt_id = ?4";
    if report.turn.is_some() && earlier(of_its_turn, report.turn.as_deref())?.is_some() {
        return Ok(Some(report));
    }
    match call {
        Some(_) => earlier("tool_use_id = ?4", call),
        None => Ok(Some(Place { turn: None, ..report })),
    }
}

/// `from` is a query from its FROM on.
fn place(db: &Connection, from: &str, values: impl rusqlite::Params) -> Result<Option<Place>> {
    let sql = format!("SELECT id, time, {PROMPT_ID}, agent_id {from}");
    let found = db.prepare_cached(&sql)?.query_row(values, |row| row.try_into()).optional()?;
    Ok(found.map(|(id, time, turn, subagent)| Place { id, time, turn, subagent }))
}
