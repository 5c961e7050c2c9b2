//! Sessions as callers see them.

use std::path::Path;

use anyhow::Result;
use rusqlite::types::Null;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::labels;
use super::state::State;
use crate::event::{Agent, Process};
use crate::shared::private::is_wholly_private;
use crate::store::packed::unpack;
use crate::store::page::{Page, Window};
use crate::time::Time;
use crate::{project, text};

const TITLE_CHARS: usize = 80;

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub(crate) struct Session {
    /// The id that the agent gave the session.
    pub id: String,
    /// Which agent runs it, such as `claude-code`.
    #[serde(default)]
    #[schema(value_type = String)]
    pub agent: Agent,
    /// The root of the git repository; outside one, the folder in which the session started.
    pub project: String,
    /// The last part of `project`. Two projects can share it.
    pub project_name: String,
    /// A short name that no other live session has, and that stays while the session runs.
    #[serde(default)]
    pub label: String,
    /// The top folder of the git work tree that the session was last in.
    pub work_tree: Option<String>,
    /// That work tree's branch at the session's latest event. It is null if HEAD was detached.
    pub branch: Option<String>,
    /// The machine that runs the session. It is null for this one.
    pub machine: Option<String>,
    pub cwd: String,
    /// The start of the first prompt that the agent did not give itself.
    pub title: Option<String>,
    pub state: State,
    pub started_at: Time,
    pub last_event_at: Time,
    pub ended_at: Option<Time>,
    /// The agent's reason, `host_gone` if it gave none, or `imported`.
    pub end_reason: Option<String>,
    pub headless: bool,
    /// Tasks' reports, wake-ups and subagents' tasks are not counted.
    pub prompts: i64,
    /// Subagents' calls included.
    pub tool_calls: i64,
    /// What its responses cost at the API's prices. Only the routes under `/api/sessions` give it,
    /// and only if any of them has a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The models with responses that `cost_usd` leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpriced_models: Vec<String>,
}

/// A session that has not ended, and where to look for its agent.
pub(crate) struct Running {
    pub row: i64,
    pub state: State,
    pub headless: bool,
    pub project: String,
    pub process: Process,
}

pub(super) const SELECT: &str =
    "SELECT started_at, id, host_id, agent, project, cwd, title, state, last_event_at,
    ended_at, end_reason, headless, prompts, tool_calls, transcript_path,
    work_tree, branch, name, label, task_words FROM sessions";

/// Parameter 3 is a project's root, its name, or null for any.
pub(super) const IN_PROJECT: &str =
    "(?3 IS NULL OR project = ?3 OR substr(project, -length(?3) - 1) = '/' || ?3)";

/// The project that a filter names. If its folder is gone, only the record knows the project: the
/// disk would name the repository around it, which may be another.
pub(crate) fn wanted(db: &Connection, filter: &str) -> Result<String> {
    let folder = project::resolved(Path::new(filter));
    if !project::is_gone(&folder) {
        return Ok(project::wanted(filter));
    }
    let mut known = db.prepare_cached("SELECT 1 FROM sessions WHERE project = ?")?;
    for root in folder.ancestors().take_while(|it| project::is_gone(it)) {
        if known.exists([root.to_string_lossy()])? {
            return Ok(root.to_string_lossy().into_owned());
        }
    }
    Ok(folder.to_string_lossy().into_owned())
}

/// The roots of the projects that a root or a name can mean.
pub(crate) fn projects(db: &Connection, wanted: &str) -> Result<Vec<String>> {
    let mut select =
        db.prepare(&format!("SELECT DISTINCT project FROM sessions WHERE {IN_PROJECT}"))?;
    Ok(select
        .query_map(params![Null, Null, wanted], |row| row.get(0))?
        .collect::<Result<_, _>>()?)
}

/// Which sessions to list.
#[derive(Default)]
pub(crate) struct Listed {
    /// A project's root or its name.
    pub project: Option<String>,
    pub agent: Option<Agent>,
    /// A part of the title, or the start of the id.
    pub words: Option<String>,
    /// Whether to leave out the sessions that ended with no prompt and no call.
    pub hide_empty: bool,
    pub live: bool,
    /// Only those that were active at or after this time, and before that one.
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Listed {
    fn is_of_root(&self) -> bool {
        self.project.as_ref().is_some_and(|it| it.starts_with('/'))
    }

    /// The query for the rows before the window, which goes by the column `time`.
    fn query(&self, time: &str, index: &str) -> String {
        // These are spelt out, since SQLite picks an index before it sees the values.
        let project = if self.is_of_root() { "project = ?3" } else { IN_PROJECT };
        let live = if self.live { "ended_at IS NULL" } else { "true" };
        // The last condition leaves out a session that lay idle all through the period.
        format!(
            "SELECT {time}, id, * FROM sessions INDEXED BY sessions_{index}
             WHERE ({time}, id) < (?1, ?2) AND {project} AND {live}
             AND (NOT ?4 OR prompts > 0 OR tool_calls > 0 OR ended_at IS NULL)
             AND (?5 IS NULL OR agent = ?5)
             AND (?6 IS NULL OR instr(lower(title), lower(?6)) OR instr(host_id, ?6) = 1)
             AND last_event_at >= ?7 AND started_at < ?8
             AND (started_at >= ?7 OR last_event_at < ?8
                  OR EXISTS (SELECT 1 FROM items WHERE session = sessions.id AND time >= ?7 AND time < ?8))"
        )
    }

    fn page(&self, db: &Connection, query: &str, window: Window) -> Result<Page<Session>> {
        let Listed { project, agent, words, hide_empty, .. } = self;
        let since = self.since.unwrap_or(Time(i64::MIN));
        let until = self.until.unwrap_or(Time(i64::MAX));
        let mut select = db.prepare_cached(&format!("{query} ORDER BY 1 DESC, 2 DESC"))?;
        let values =
            params![window.time, window.id, project, hide_empty, agent, words, since, until];
        window.collect(select.query(values)?, read)
    }
}

/// The session that started last is first.
pub(crate) fn list(db: &Connection, listed: &Listed, window: Window) -> Result<Page<Session>> {
    let index = if listed.is_of_root() { "by_project" } else { "by_start" };
    let index = if listed.live { "live" } else { index };
    listed.page(db, &listed.query("started_at", index), window)
}

/// The session that was active last is first. The live ones are sorted, and merged with the ended
/// ones, which come in the order of an index.
pub(crate) fn by_activity(
    db: &Connection,
    listed: &Listed,
    window: Window,
) -> Result<Page<Session>> {
    let part = |index| listed.query("last_event_at", index);
    let mut query = part("live") + " AND ended_at IS NULL";
    if !listed.live {
        let ended = part(if listed.is_of_root() { "by_project_activity" } else { "by_activity" });
        query += &format!(" UNION ALL {ended} AND ended_at IS NOT NULL");
    }
    listed.page(db, &query, window)
}

/// Every project's root. It hops along the index, so the number of sessions does not matter.
pub(crate) fn all_projects(db: &Connection) -> Result<Vec<String>> {
    let mut select = db.prepare_cached(
        "WITH RECURSIVE roots (root) AS (
             SELECT min(project) FROM sessions
             UNION ALL SELECT (SELECT min(project) FROM sessions WHERE project > root) FROM roots WHERE root IS NOT NULL
         ) SELECT root FROM roots WHERE root != ''",
    )?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// The rows of the session with this id or else of those whose ids start so, two at most.
pub(crate) fn find(db: &Connection, prefix: &str) -> Result<Vec<i64>> {
    let mut select = db.prepare_cached(
        "SELECT id, host_id = ?1 FROM sessions WHERE host_id >= ?1 AND host_id < ?1 || char(0x10ffff)
         ORDER BY host_id LIMIT 2",
    )?;
    let found = select.query_map([prefix], |row| row.try_into())?;
    Ok(match &found.collect::<Result<Vec<(i64, bool)>, _>>()?[..] {
        [(exact, true), ..] => vec![*exact],
        found => found.iter().map(|(id, _)| *id).collect(),
    })
}

/// The row of the session with exactly this id.
pub(crate) fn row(db: &Connection, id: &str) -> Result<Option<i64>> {
    Ok(row_and_start(db, id)?.map(|(row, _)| row))
}

pub(super) fn row_and_start(db: &Connection, id: &str) -> Result<Option<(i64, Time)>> {
    let mut find = db.prepare_cached("SELECT id, started_at FROM sessions WHERE host_id = ?")?;
    Ok(find.query_row([id], |row| row.try_into()).optional()?)
}

/// The session and the path of its transcript, if there are both.
pub(crate) fn with_transcript(db: &Connection, row: i64) -> Result<Option<(Session, String)>> {
    let mut find =
        db.prepare_cached(&format!("{SELECT} WHERE id = ? AND transcript_path IS NOT NULL"))?;
    find.query_and_then([row], |row| Ok((read(row)?, row.get("transcript_path")?)))?
        .next()
        .transpose()
}

/// Newest first.
pub(crate) fn live(db: &Connection) -> Result<Vec<Session>> {
    let mut select =
        db.prepare_cached(&format!("{SELECT} WHERE ended_at IS NULL ORDER BY id DESC LIMIT 1000"))?;
    select.query_and_then([], read)?.collect()
}

/// Whether a session other than this one is open in a terminal.
pub(crate) fn has_company(db: &Connection, id: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM sessions WHERE ended_at IS NULL AND NOT headless AND host_id != ?";
    Ok(db.prepare_cached(sql)?.exists([id])?)
}

pub(crate) fn running(db: &Connection) -> Result<Vec<Running>> {
    let mut select = db.prepare_cached(
        "SELECT id, state, headless, project, agent, host_id, host_pid, transcript_path
         FROM sessions WHERE ended_at IS NULL",
    )?;
    let running = select.query_map([], |row| {
        let (row, state, headless, project, agent, session_id, pid, transcript) = row.try_into()?;
        let transcript = Option::<String>::map(transcript, Into::into);
        let process = Process { agent, session_id, pid, transcript };
        Ok(Running { row, state, headless, project, process })
    })?;
    Ok(running.collect::<Result<_, _>>()?)
}

pub(crate) fn exists(db: &Connection, row: i64) -> Result<bool> {
    Ok(db.prepare_cached("SELECT 1 FROM sessions WHERE id = ?")?.exists([row])?)
}

/// Makes the session start at `time`, if that is earlier.
pub(super) fn move_start(db: &Connection, row: i64, time: Time) -> Result<()> {
    db.prepare_cached("UPDATE sessions SET started_at = ?2 WHERE id = ?1 AND started_at > ?2")?
        .execute(params![row, time])?;
    Ok(())
}

pub(crate) fn set_transcript(db: &Connection, row: i64, path: &str) -> Result<()> {
    let sql =
        "UPDATE sessions SET transcript_path = ?2 WHERE id = ?1 AND transcript_path IS NOT ?2";
    db.prepare_cached(sql)?.execute(params![row, path])?;
    Ok(())
}

pub(crate) fn get(db: &Connection, row: i64) -> Result<Session> {
    let mut select = db.prepare_cached(&format!("{SELECT} WHERE id = ?"))?;
    select.query_and_then([row], read)?.next().ok_or(rusqlite::Error::QueryReturnedNoRows)?
}

pub(super) fn read(row: &Row) -> Result<Session> {
    let project: String = row.get("project")?;
    Ok(Session {
        id: row.get("host_id")?,
        agent: row.get("agent")?,
        project_name: project::name(&project).to_owned(),
        project,
        label: labels::read(row)?,
        work_tree: row.get("work_tree")?,
        branch: row.get("branch")?,
        machine: None,
        cwd: row.get("cwd")?,
        title: row.get("title")?,
        state: row.get("state")?,
        started_at: row.get("started_at")?,
        last_event_at: row.get("last_event_at")?,
        ended_at: row.get("ended_at")?,
        end_reason: row.get("end_reason")?,
        headless: row.get("headless")?,
        prompts: row.get("prompts")?,
        tool_calls: row.get("tool_calls")?,
        cost_usd: None,
        unpriced_models: Vec::new(),
    })
}

/// Counts a new prompt. The first that has a title gives it to the session, even if it arrives late.
pub(super) fn count_prompt(
    db: &Connection,
    row: i64,
    time: Time,
    title: Option<&str>,
) -> Result<()> {
    let sql = "UPDATE sessions SET prompts = prompts + 1, title = coalesce(title, ?) WHERE id = ?";
    db.prepare_cached(sql)?.execute(params![title, row])?;
    let sql = "SELECT 1 FROM items WHERE session = ? AND time > ? AND kind = 'prompt'";
    if db.prepare_cached(sql)?.exists(params![row, time])? { retitle(db, row) } else { Ok(()) }
}

/// Works out the count of prompts and the title again, after a prompt has changed.
pub(super) fn recount_prompts(db: &Connection, row: i64) -> Result<()> {
    db.prepare_cached(
        "UPDATE sessions SET prompts = (SELECT count(*) FROM items
             WHERE session = ?1 AND kind = 'prompt' AND NOT automatic) WHERE id = ?1",
    )?
    .execute([row])?;
    retitle(db, row)
}

/// Works the title out again, since it may quote a prompt that has been removed.
pub(super) fn retitle(db: &Connection, row: i64) -> Result<()> {
    let sql = "SELECT text FROM items WHERE session = ? AND kind = 'prompt' AND NOT automatic
               ORDER BY time, id";
    let (agent, mut prompts) = (get(db, row)?.agent, db.prepare_cached(sql)?);
    let titles = prompts.query_and_then([row], |row| {
        anyhow::Ok(title(agent, &unpack(row.get_ref(0)?.as_blob()?)?))
    })?;
    let first = titles.filter_map(Result::transpose).next().transpose()?;
    db.prepare_cached("UPDATE sessions SET title = ? WHERE id = ?")?
        .execute(params![first, row])?;
    Ok(())
}

pub(super) fn title(agent: Agent, prompt: &str) -> Option<String> {
    let names_the_work = !is_wholly_private(prompt) && agent.task_report(prompt).is_none();
    Some(text::one_line(prompt, TITLE_CHARS)).filter(|title| names_the_work && !title.is_empty())
}

pub(super) fn count_call(db: &Connection, row: i64) -> Result<()> {
    let sql = "UPDATE sessions SET tool_calls = tool_calls + 1 WHERE id = ?";
    db.prepare_cached(sql)?.execute([row])?;
    Ok(())
}
