//! A summary of a session, read from the record with no model.

use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;

use crate::event::{ActionKind, Agent, TodoChange, Todos};
use crate::record::items::{Item, Observation};
use crate::record::lookup::{self, Order, Span, Which};
use crate::record::sessions::{self, Session};
use crate::shared::private::is_wholly_private;

/// How many of a session's latest items are searched for files, failures and to-dos. Hooks wait meanwhile.
const MAX_ITEMS: u32 = 5000;
/// How many later commands are searched for a run that succeeded. A hook waits meanwhile.
const MAX_RERUNS: usize = 200;

pub(super) struct Digest {
    pub session: Session,
    /// The first prompt that the agent did not give itself.
    pub task: Option<String>,
    /// The last such prompt, unless it is the task.
    pub latest_request: Option<String>,
    /// The changed files, the latest first. Those in the project are relative to it.
    pub files: Vec<String>,
    pub failure: Option<Failure>,
    pub open_todos: Vec<String>,
}

/// The last command that failed.
pub(super) struct Failure {
    pub command: String,
    pub output: String,
    pub passed_since: bool,
}

impl Digest {
    pub(super) fn of(db: &Connection, row: i64) -> Result<Digest> {
        let session = sessions::get(db, row)?;
        let task = request(db, row, session.agent, Order::OldestFirst)?;
        let latest = request(db, row, session.agent, Order::NewestFirst)?;
        let span = Span::latest(db, row, MAX_ITEMS)?;
        let relative = |file: String| match Path::new(&file).strip_prefix(&session.project) {
            Ok(inside) => inside.to_string_lossy().into_owned(),
            Err(_) => file,
        };
        Ok(Digest {
            latest_request: latest.filter(|latest| Some(latest) != task.as_ref()),
            task,
            files: lookup::changed_files(db, span)?.into_iter().map(relative).collect(),
            failure: failure(db, span)?,
            open_todos: open_todos(db, span, session.agent)?,
            session,
        })
    }
}

fn request(db: &Connection, row: i64, agent: Agent, order: Order) -> Result<Option<String>> {
    let asks = |text: &&str| {
        !(text.trim().is_empty() || is_wholly_private(text) || agent.task_report(text).is_some())
    };
    let mut found = None;
    lookup::scan(db, row, Which::Prompts, order, |item| {
        found = item.message().map(|it| it.text.as_str()).filter(asks).map(String::from);
        if found.is_some() { Break(()) } else { Continue(()) }
    })?;
    Ok(found)
}

fn failure(db: &Connection, span: Span) -> Result<Option<Failure>> {
    let mut last: Option<Box<Observation>> = None;
    lookup::scan(db, span, Which::FailedCommands, Order::NewestFirst, |item| {
        if let Item::Tool(call) = item {
            last = Some(call);
        }
        Break(())
    })?;
    let Some(failed) = last else { return Ok(None) };
    let command = failed.raw().subject();
    let (mut passed_since, mut seen) = (false, 0);
    lookup::scan(db, span, Which::Commands, Order::NewestFirst, |item| match item {
        Item::Tool(call) if call.id != failed.id && seen < MAX_RERUNS && !passed_since => {
            seen += 1;
            passed_since = call.raw().subject() == command;
            Continue(())
        }
        _ => Break(()),
    })?;
    Ok(Some(Failure { command, output: failed.raw().readable_output(), passed_since }))
}

fn open_todos(db: &Connection, span: Span, agent: Agent) -> Result<Vec<String>> {
    let mut changes = Vec::new();
    lookup::scan(db, span, Which::Calls(agent.facts().todo_tools), Order::NewestFirst, |item| {
        let Item::Tool(call) = item else { return Continue(()) };
        let ActionKind::Todos(change) = call.raw().action().kind else { return Continue(()) };
        let is_whole_list = matches!(change, TodoChange::Replace(_));
        changes.push(change);
        if is_whole_list { Break(()) } else { Continue(()) }
    })?;
    let mut list = Todos::default();
    changes.into_iter().rev().for_each(|change| list.apply(change));
    Ok(list.open())
}
