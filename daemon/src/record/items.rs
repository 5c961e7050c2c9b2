//! Prompts, replies and tool calls: reading them back, and removing them.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{calls, mentions, reconcile, tombstones};
use crate::event::{Agent, FileChange, Outcome, RawCall, ToolType};
use crate::store::packed::unpack;
use crate::store::page::{Page, Window};
use crate::time::Time;

#[derive(Debug, Deserialize, Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Item {
    Prompt(Message),
    Reply(Message),
    /// What the agent's program said, or what the user ran without asking the model.
    System(Message),
    Summary(Message),
    /// A notification, or a word on progress.
    Note(Message),
    /// An objection of the guard: the decision and the rule, the reason, then the command.
    Guard(Message),
    /// What pitcrew itself told the model.
    Injected(Message),
    Tool(Box<Observation>),
}

impl Item {
    /// The time and id by which a session's items are ordered.
    pub(crate) fn position(&self) -> (Time, i64) {
        match self {
            Item::Tool(call) => (call.time, call.id),
            _ => self.message().map(|it| (it.time, it.id)).unwrap_or_default(),
        }
    }

    /// The id of the subagent whose item it is.
    pub(crate) fn subagent(&self) -> Option<&str> {
        match self {
            Item::Tool(call) => call.agent_id.as_deref(),
            _ => self.message()?.agent_id.as_deref(),
        }
    }

    pub(crate) fn message(&self) -> Option<&Message> {
        match self {
            Item::Prompt(message)
            | Item::Reply(message)
            | Item::System(message)
            | Item::Guard(message)
            | Item::Injected(message)
            | Item::Summary(message)
            | Item::Note(message) => Some(message),
            Item::Tool(_) => None,
        }
    }
}

#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub(crate) struct Message {
    #[serde(deserialize_with = "crate::id::number")]
    pub id: i64,
    pub session_id: String,
    pub time: Time,
    pub text: String,
    /// The file paths that the text mentions.
    pub files: Vec<String>,
    /// True for a prompt that a person typed.
    pub by_person: bool,
    /// True for a prompt that the agent gave itself: a task's report, a wake-up or a subagent's task.
    #[serde(default)]
    pub automatic: bool,
    pub agent_id: Option<String>,
    /// True for the error that ended a turn.
    pub failed: bool,
    pub truncated: bool,
}

/// A tool call.
#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub(crate) struct Observation {
    #[serde(deserialize_with = "crate::id::number")]
    pub id: i64,
    pub session_id: String,
    /// Which agent made the call, such as `claude-code`. `input` and `output` have its shapes.
    #[serde(default)]
    #[schema(value_type = String)]
    pub agent: Agent,
    pub time: Time,
    pub tool: String,
    pub tool_type: ToolType,
    pub file_path: Option<String>,
    pub cwd: Option<String>,
    /// Set if a subagent made the call.
    pub agent_id: Option<String>,
    /// False for a call that has an `outcome`.
    pub failed: bool,
    /// Set if the call was denied, refused or interrupted. It has then neither failed nor succeeded.
    #[serde(default)]
    pub outcome: Option<Outcome>,
    /// The tool's input, in the tool's own shape.
    pub input: Value,
    /// The tool's result in its own shape; for a failed call, the error as a string.
    pub output: Value,
    /// Whether the middle of the input or the output was cut.
    pub truncated: bool,
    /// Whether the output was removed to keep within the retention limits. It is then null.
    pub pruned: bool,
    pub duration_ms: Option<i64>,
}

impl Observation {
    pub(crate) fn raw(&self) -> RawCall<'_> {
        RawCall { agent: self.agent, tool: &self.tool, input: &self.input, output: &self.output }
    }

    /// What the call did to its file, as the hunks of a unified diff. It is `None` unless it is an edit
    /// of one file; `changes::listed` has the rest.
    pub(crate) fn diff(&self) -> Option<String> {
        let action = self.raw().action();
        let is_edit = matches!(action.changes(), [only] if only.path == action.file);
        let has_changed = is_edit && !self.failed && self.outcome.is_none();
        has_changed.then(|| action.changes().iter().map(FileChange::diff).collect())
    }
}

pub(super) const SELECT: &str = "SELECT items.time, items.id, host_id, agent, kind, agent_id, by_person, failed,
    automatic, outcome, truncated, tool, tool_type, tool_use_id, file_path, duration_ms, session, text, input, output,
    coalesce(items.cwd, (SELECT cwd FROM call_places WHERE call_places.id = place)) AS cwd
    FROM items CROSS JOIN sessions ON sessions.id = items.session
    LEFT JOIN record_outputs AS outputs ON outputs.item = items.id";

/// The tool calls of the session with this row, or of all sessions.
pub(crate) fn observations(
    db: &Connection,
    session: Option<i64>,
    agent: Option<Agent>,
    window: Window,
) -> Result<Page<Observation>> {
    let agent = agent.map_or("true".to_owned(), |it| format!("agent = '{}'", it.name()));
    let filter = if session.is_some() { "session = ?3" } else { "?3 IS NULL" };
    list(db, &format!("kind = 'tool' AND {filter} AND {agent}"), session, window, observation)
}

pub(crate) fn timeline(db: &Connection, session: i64, window: Window) -> Result<Page<Item>> {
    list(db, "session = ?3", Some(session), window, item)
}

/// Up to `limit` items that follow a position, oldest first.
pub(crate) fn following(
    db: &Connection,
    session: i64,
    (time, id): (Time, i64),
    limit: u32,
) -> Result<Vec<Item>> {
    let mut select = db.prepare_cached(&format!(
        "{SELECT} WHERE session = ? AND (items.time, items.id) > (?, ?) ORDER BY items.time, items.id LIMIT ?"
    ))?;
    select.query_and_then(params![session, time, id, limit], item)?.collect()
}

/// An item's session's row, and its time.
pub(crate) fn locate(db: &Connection, id: i64) -> Result<Option<(i64, Time)>> {
    let mut find = db.prepare_cached("SELECT session, time FROM items WHERE id = ?")?;
    Ok(find.query_row([id], |row| row.try_into()).optional()?)
}

/// The inputs of the calls of this tool that this subagent, or the main thread, finished in a period.
pub(super) fn inputs_between(
    db: &Connection,
    session: i64,
    tool: &str,
    subagent: Option<&str>,
    after: Time,
    until: Time,
) -> Result<Vec<Value>> {
    let mut select = db.prepare_cached(
        "SELECT file_path, input FROM items
         WHERE session = ? AND time > ? AND time <= ? AND tool = ? AND agent_id IS ?",
    )?;
    select.query_and_then(params![session, after, until, tool, subagent], calls::input)?.collect()
}

fn list<T>(
    db: &Connection,
    filter: &str,
    session: Option<i64>,
    window: Window,
    read: fn(&Row) -> Result<T>,
) -> Result<Page<T>> {
    let mut select = db.prepare_cached(&format!(
        "{SELECT} WHERE (items.time, items.id) < (?1, ?2) AND {filter}
         ORDER BY items.time DESC, items.id DESC"
    ))?;
    window.collect(select.query(params![window.time, window.id, session])?, read)
}

pub(super) fn item(row: &Row) -> Result<Item> {
    Ok(match row.get_ref("kind")?.as_str()? {
        "prompt" => Item::Prompt(message(row)?),
        "reply" => Item::Reply(message(row)?),
        "note" => Item::Note(message(row)?),
        "system" => Item::System(message(row)?),
        "guard" => Item::Guard(message(row)?),
        "injected" => Item::Injected(message(row)?),
        "summary" => Item::Summary(message(row)?),
        _ => Item::Tool(Box::new(observation(row)?)),
    })
}

fn message(row: &Row) -> Result<Message> {
    let text = unpack(row.get_ref("text")?.as_blob()?)?;
    Ok(Message {
        id: row.get("id")?,
        session_id: row.get("host_id")?,
        time: row.get("time")?,
        files: mentions::paths(&text),
        text,
        by_person: row.get("by_person")?,
        automatic: row.get("automatic")?,
        agent_id: row.get("agent_id")?,
        failed: row.get("failed")?,
        truncated: row.get("truncated")?,
    })
}

fn observation(row: &Row) -> Result<Observation> {
    let (input, output) = calls::input_and_output(row)?;
    Ok(Observation {
        id: row.get("id")?,
        session_id: row.get("host_id")?,
        agent: row.get("agent")?,
        time: row.get("time")?,
        tool: row.get("tool")?,
        tool_type: row.get("tool_type")?,
        file_path: row.get("file_path")?,
        cwd: row.get("cwd")?,
        agent_id: row.get("agent_id")?,
        failed: row.get("failed")?,
        outcome: row.get("outcome")?,
        input,
        output,
        truncated: row.get("truncated")?,
        pruned: row.get_ref("output")?.as_blob_or_null()?.is_none(),
        duration_ms: row.get("duration_ms")?,
    })
}

/// Removes an item for good. If it was a prompt, returns its session's row.
pub(super) fn delete(db: &Connection, id: i64) -> Result<Option<i64>> {
    let mut delete = db.prepare_cached(
        "DELETE FROM items WHERE id = ?
         RETURNING session, (SELECT host_id FROM sessions WHERE id = session), kind, tool_use_id, text, content_key,
                   automatic",
    )?;
    type Deleted = (i64, String, String, Option<String>, Option<Vec<u8>>, Option<i64>, bool);
    let deleted: Option<Deleted> = delete.query_row([id], |row| row.try_into()).optional()?;
    let Some((session, session_id, kind, use_id, text, content_key, automatic)) = deleted else {
        return Ok(None);
    };
    if let Some(name) = use_id
        .or(text.as_deref().map(unpack).transpose()?)
        .or(content_key.map(reconcile::name_of_key))
    {
        tombstones::withhold(db, &session_id, &name)?;
    }
    db.prepare_cached(
        "UPDATE sessions SET prompts = prompts - (?1 = 'prompt' AND NOT ?3), tool_calls = tool_calls - (?1 = 'tool')
         WHERE id = ?2",
    )?
    .execute(params![kind, session, automatic])?;
    Ok((kind == "prompt").then_some(session))
}
