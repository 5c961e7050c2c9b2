//! The questions that other features ask of the record.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::calls::PROMPT_ID;
use super::items::{self, Item, Observation};
use super::sessions;
use crate::event::Agent;
use crate::project;
use crate::store::packed::unpack;
use crate::text::fingerprint;
use crate::time::Time;

/// Which of a session's items.
#[derive(Clone, Copy)]
pub(crate) enum Which<'a> {
    /// The prompts that the main thread was given, without those that the agent gave itself.
    Prompts,
    /// The main thread's replies.
    Replies,
    /// The commands that ran to their end, whether they passed or failed.
    Commands,
    FailedCommands,
    /// The main thread's successful calls of these tools.
    Calls(&'a [&'a str]),
}

#[derive(Clone, Copy)]
pub(crate) enum Order {
    OldestFirst,
    NewestFirst,
}

/// A session's items from a time on. A session's row stands for all of them.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    session: i64,
    since: Time,
}

impl From<i64> for Span {
    fn from(session: i64) -> Span {
        Span { session, since: Time(i64::MIN) }
    }
}

impl Span {
    pub(crate) fn latest(db: &Connection, session: i64, items: u32) -> Result<Span> {
        let mut find = db.prepare_cached(
            "SELECT time FROM items WHERE session = ? ORDER BY time DESC LIMIT 1 OFFSET ? - 1",
        )?;
        let since = find.query_row(params![session, items], |row| row.get(0)).optional()?;
        Ok(since.map_or(session.into(), |since| Span { session, since }))
    }
}

/// A tool call that a hook delivered, without its text.
pub(crate) struct Delivered {
    pub item: i64,
    pub session: i64,
    pub time: Time,
}

const IS_COMMAND: &str = "tool_type IN ('bash_command', 'package_install')";
const SUCCEEDED: &str = "NOT failed AND outcome IS NULL";

/// Shows items to `visit` until it has seen enough. Only those are unpacked.
pub(crate) fn scan(
    db: &Connection,
    span: impl Into<Span>,
    which: Which,
    order: Order,
    mut visit: impl FnMut(Item) -> ControlFlow<()>,
) -> Result<()> {
    let filter = match which {
        Which::Prompts => "kind = 'prompt' AND agent_id IS NULL AND NOT automatic".to_owned(),
        Which::Replies => "kind = 'reply' AND agent_id IS NULL AND NOT failed".to_owned(),
        Which::Commands => format!("{IS_COMMAND} AND outcome IS NULL"),
        Which::FailedCommands => format!("{IS_COMMAND} AND failed"),
        Which::Calls(tools) => {
            format!("tool IN ('{}') AND agent_id IS NULL AND {SUCCEEDED}", tools.join("', '"))
        }
    };
    let order = if matches!(order, Order::NewestFirst) { "DESC" } else { "ASC" };
    let mut select = db.prepare_cached(&format!(
        "{} WHERE session = ? AND items.time >= ? AND {filter} ORDER BY items.time {order}, items.id {order}",
        items::SELECT
    ))?;
    let Span { session, since } = span.into();
    let mut rows = select.query(params![session, since])?;
    while let Some(row) = rows.next()? {
        if visit(items::item(row)?).is_break() {
            break;
        }
    }
    Ok(())
}

/// Shows `visit` what a session did after a position, oldest first: the main thread's prompts and
/// replies, commands, changes, calls that were stopped, and the calls of `tools`.
pub(crate) fn work(
    db: &Connection,
    session: i64,
    (time, id): (Time, i64),
    tools: &[&str],
    mut visit: impl FnMut(Item) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut select = db.prepare_cached(&format!(
        "{} WHERE session = ? AND (items.time, items.id) > (?, ?)
         AND ((kind IN ('prompt', 'reply') AND agent_id IS NULL) OR {IS_COMMAND} OR tool IN ('{}')
             OR tool_type IN ('file_write', 'file_edit') OR outcome IS NOT NULL
             OR EXISTS (SELECT 1 FROM changed_files WHERE changed_files.item = items.id))
         ORDER BY items.time, items.id",
        items::SELECT,
        tools.join("', '"),
    ))?;
    let mut rows = select.query(params![session, time, id])?;
    while let Some(row) = rows.next()? {
        if visit(items::item(row)?)?.is_break() {
            break;
        }
    }
    Ok(())
}

/// Whether an item names a turn whose prompt the record does not have, as after `forget`.
pub(crate) fn lacks_prompt(db: &Connection, id: i64) -> Result<bool> {
    let mut find = db.prepare_cached(&format!(
        "SELECT 1 FROM items WHERE id = ? AND {PROMPT_ID} IS NOT NULL AND agent_id IS NULL AND (
             SELECT 1 FROM items AS prompt INDEXED BY items_by_session
             WHERE prompt.session = items.session AND prompt.time <= items.time
               AND prompt.kind = 'prompt' AND prompt.prompt_id = {PROMPT_ID}
             ORDER BY prompt.time DESC LIMIT 1) IS NULL"
    ))?;
    Ok(find.exists([id])?)
}

/// The rows of the sessions with a prompt, a reply or a call in a period, the latest first.
/// `project` is a project's root or its name.
pub(crate) fn active_sessions(
    db: &Connection,
    period: &Range<Time>,
    project: Option<&str>,
) -> Result<Vec<i64>> {
    let mut select = db.prepare_cached(&format!(
        "SELECT id FROM sessions WHERE {} AND EXISTS (SELECT 1 FROM items WHERE session = sessions.id
             AND time >= ?1 AND time < ?2 AND kind IN ('prompt', 'reply', 'tool'))
         ORDER BY last_event_at DESC, id DESC",
        sessions::IN_PROJECT
    ))?;
    let rows = select.query_map(params![period.start, period.end, project], |row| row.get(0))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

pub(crate) fn item(db: &Connection, id: i64) -> Result<Option<Item>> {
    let mut select = db.prepare_cached(&format!("{} WHERE items.id = ?", items::SELECT))?;
    select.query_and_then([id], items::item)?.next().transpose()
}

pub(crate) fn call(db: &Connection, id: i64) -> Result<Option<Box<Observation>>> {
    Ok(match item(db, id)? {
        Some(Item::Tool(call)) => Some(call),
        _ => None,
    })
}

/// The files that a session wrote or edited, the latest first.
pub(crate) fn changed_files(db: &Connection, span: impl Into<Span>) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let latest_first = edits(db, span)?.into_iter().rev().map(|(_, path)| path);
    Ok(latest_first.filter(|path| seen.insert(path.clone())).collect())
}

/// Each change that a session or its subagents made to a file, by an edit or by a command, as the
/// call's id and the file. The oldest is first.
pub(crate) fn edits(db: &Connection, span: impl Into<Span>) -> Result<Vec<(i64, String)>> {
    let mut select = db.prepare_cached(&format!(
        "SELECT id, coalesce(path, file_path) FROM items LEFT JOIN changed_files ON item = id
         WHERE session = ? AND time >= ? AND (path IS NOT NULL OR ({SUCCEEDED} AND NOT unfinished
             AND file_path IS NOT NULL AND tool_type IN ('file_write', 'file_edit')))
         ORDER BY time, id, path DESC"
    ))?;
    let Span { session, since } = span.into();
    Ok(select
        .query_map(params![session, since], |row| row.try_into())?
        .collect::<Result<_, _>>()?)
}

/// The row of the project's session that was active last, of those in which anything happened.
pub(crate) fn latest_session(db: &Connection, project: &str) -> Result<Option<i64>> {
    let mut find = db.prepare_cached(
        "SELECT id FROM sessions WHERE project = ? AND (title IS NOT NULL OR tool_calls > 0)
         ORDER BY last_event_at DESC, id DESC LIMIT 1",
    )?;
    Ok(find.query_row([project], |row| row.get(0)).optional()?)
}

/// The row of the session that was active last in a folder's work tree or, if that has had none, in
/// its project. A session in which nothing has happened comes after all others.
pub(crate) fn latest_in(db: &Connection, folder: &Path) -> Result<Option<i64>> {
    latest_in_except(db, folder, None)
}

/// The same, but never the session with the row `except`.
pub(crate) fn latest_in_except(
    db: &Connection,
    folder: &Path,
    except: Option<i64>,
) -> Result<Option<i64>> {
    let here = project::checkout(folder).map(|it| it.work_tree);
    let mut select = db.prepare_cached(
        "SELECT id, work_tree, cwd FROM sessions
         WHERE project = ? AND id IS NOT ? AND (prompts > 0 OR tool_calls > 0 OR ended_at IS NULL)
         ORDER BY prompts > 0 OR tool_calls > 0 DESC, last_event_at DESC, id DESC",
    )?;
    // Outside a repository, the project is where the session started, which may be a parent folder.
    for folder in folder.ancestors().take(if here.is_some() { 1 } else { usize::MAX }) {
        let mut rows =
            select.query(params![sessions::wanted(db, &folder.to_string_lossy())?, except])?;
        let mut of_project = None;
        while let Some(row) = rows.next()? {
            let (id, work_tree, cwd): (i64, Option<String>, String) = row.try_into()?;
            // An imported session has no work tree in the record.
            let on_disk = || Some(project::checkout(Path::new(&cwd))?.work_tree);
            if work_tree.map(Into::into).or_else(on_disk) == here {
                return Ok(Some(id));
            }
            of_project.get_or_insert(id);
        }
        if of_project.is_some() {
            return Ok(of_project);
        }
    }
    Ok(None)
}

/// The row of the project's session that was active last, of those that wrote or edited a file.
pub(crate) fn latest_editing_session(db: &Connection, project: &str) -> Result<Option<i64>> {
    let mut find = db.prepare_cached(&format!(
        "SELECT id FROM sessions WHERE project = ? AND EXISTS (SELECT 1 FROM items
             WHERE session = sessions.id AND (id IN (SELECT item FROM changed_files)
                 OR ({SUCCEEDED} AND tool_type IN ('file_write', 'file_edit'))))
         ORDER BY last_event_at DESC, id DESC LIMIT 1"
    ))?;
    Ok(find.query_row([project], |row| row.get(0)).optional()?)
}

/// How many prompts and calls are recorded.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub all: usize,
    pub project: usize,
}

/// `project` is a project's name or a folder in it. Without one, the two numbers are the same.
pub(crate) fn size(db: &Connection, project: Option<&str>) -> Result<Size> {
    let project = project.map(|it| sessions::wanted(db, it)).transpose()?;
    let mut sum = db.prepare_cached(&format!(
        "SELECT total(prompts + tool_calls), total((prompts + tool_calls) * {}) FROM sessions",
        sessions::IN_PROJECT
    ))?;
    let (all, project): (f64, f64) = sum.query_row(params![0, 0, project], |row| row.try_into())?;
    Ok(Size { all: all as usize, project: project as usize })
}

/// The id just before that of the call recorded at `time`. With no such call, it is the highest id.
pub(crate) fn id_before_call_at(db: &Connection, time: Time) -> Result<i64> {
    let mut find = db.prepare_cached(
        "SELECT coalesce((SELECT max(id) - 1 FROM items WHERE time = ? AND kind = 'tool'),
                         (SELECT max(id) FROM items), 0)",
    )?;
    Ok(find.query_row([time], |row| row.get(0))?)
}

/// The calls that hooks delivered and that `is_wanted` picks by their agent and tool, among the next
/// `span` items after the id `after`. The last id that was looked at comes with them.
pub(crate) fn delivered_calls(
    db: &Connection,
    is_wanted: fn(Agent, &str) -> bool,
    after: i64,
    span: u32,
) -> Result<(Vec<Delivered>, i64)> {
    let mut select = db.prepare_cached(
        "SELECT items.id, session, time, agent, iif(hooked, tool, NULL)
         FROM items CROSS JOIN sessions ON sessions.id = session
         WHERE items.id > ? ORDER BY items.id LIMIT ?",
    )?;
    let mut rows = select.query(params![after, span])?;
    let (mut calls, mut reached) = (Vec::new(), after);
    while let Some(row) = rows.next()? {
        reached = row.get(0)?;
        if let Some(tool) = row.get_ref(4)?.as_str_or_null()?
            && is_wanted(row.get(3)?, tool)
        {
            calls.push(Delivered { item: reached, session: row.get(1)?, time: row.get(2)? });
        }
    }
    Ok((calls, reached))
}

/// The call to which the agent gave this id, if a transcript has shown it.
pub(crate) fn transcribed_call(
    db: &Connection,
    session: i64,
    use_id: &str,
) -> Result<Option<Delivered>> {
    let mut find =
        db.prepare_cached("SELECT id, time FROM items WHERE session = ? AND line_key = ?")?;
    let found = find.query_row([session, fingerprint([use_id])], |row| {
        Ok(Delivered { item: row.get(0)?, session, time: row.get(1)? })
    });
    Ok(found.optional()?)
}

pub(crate) struct Prompt {
    pub item: i64,
    pub text: String,
    pub automatic: bool,
}

/// The prompt that came from the transcript's line with this key.
pub(crate) fn prompt_of_line(db: &Connection, session: i64, key: i64) -> Result<Option<Prompt>> {
    let mut find = db.prepare_cached(
        "SELECT id, text, automatic FROM items WHERE session = ? AND line_key = ? AND kind = 'prompt'",
    )?;
    let found: Option<(i64, Vec<u8>, bool)> =
        find.query_row([session, key], |row| row.try_into()).optional()?;
    found
        .map(|(item, text, automatic)| Ok(Prompt { item, text: unpack(&text)?, automatic }))
        .transpose()
}
