//! Adding an item to a session, from a hook or from a transcript.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::calls::{self, PackedCall};
use super::reconcile::{self, Identity};
use super::{changes, sessions, verdicts};
use crate::event::{Agent, MessageKind, Objection, ToolCall};
use crate::store::packed::pack;
use crate::time::Time;

/// Where a new item belongs, and where it came from.
pub(crate) struct Origin<'a> {
    pub session: i64,
    pub time: Time,
    pub cwd: &'a Path,
    pub prompt_id: Option<&'a str>,
    pub subagent: Option<&'a str>,
    /// Whether a person typed it, if it is a prompt.
    pub by_person: bool,
    /// Whether the agent gave it to itself, if it is a prompt.
    pub automatic: bool,
    /// What identifies it in its transcript; `None` if a hook brings it.
    pub line_key: Option<i64>,
}

pub(crate) struct NewMessage<'a> {
    pub agent: Agent,
    pub kind: MessageKind,
    pub text: &'a str,
    /// The end of the text, which a hook may have delivered in place of the whole.
    pub last_block: Option<&'a str>,
    pub failed: bool,
    pub truncated: bool,
}

/// An item that is hashed and compressed already, so that the writer only has to insert it.
pub(crate) struct NewItem(Packed);

enum Packed {
    Message(Message),
    Call(Box<Call>),
    Verdict { text: Vec<u8>, truncated: bool },
}

struct Message {
    kind: MessageKind,
    content_key: i64,
    text: Vec<u8>,
    /// The content key of the last block, and the text without that block.
    rest: Option<(i64, Vec<u8>)>,
    /// The session's title, should this be its first prompt.
    title: Option<String>,
    failed: bool,
    truncated: bool,
}

struct Call {
    /// Its `input` and `output` are null.
    about: ToolCall,
    content_key: i64,
    packed: PackedCall,
    finished: bool,
}

impl<'a> NewMessage<'a> {
    pub(crate) fn plain(agent: Agent, kind: MessageKind, text: &'a str) -> NewMessage<'a> {
        NewMessage { agent, kind, text, last_block: None, failed: false, truncated: false }
    }

    pub(crate) fn pack(self) -> Result<NewItem> {
        let NewMessage { agent, kind, text, last_block, failed, truncated } = self;
        let rest = last_block.map(|block| {
            let rest = text.strip_suffix(block).unwrap_or(text).trim_end();
            anyhow::Ok((reconcile::message_key(kind, block), pack(rest)?))
        });
        Ok(NewItem(Packed::Message(Message {
            kind,
            content_key: reconcile::message_key(kind, text),
            text: pack(text)?,
            rest: rest.transpose()?,
            title: (kind == MessageKind::Prompt).then(|| sessions::title(agent, text)).flatten(),
            failed,
            truncated,
        })))
    }
}

impl NewItem {
    /// A call is not `finished` if its transcript has no result for it yet.
    pub(crate) fn call(call: &ToolCall, finished: bool) -> Result<NewItem> {
        Ok(NewItem(Packed::Call(Box::new(Call {
            about: call.without_json(),
            content_key: reconcile::call_key(call),
            packed: PackedCall::of(call)?,
            finished,
        }))))
    }

    pub(super) fn verdict(objection: &Objection) -> Result<NewItem> {
        let text = pack(&verdicts::text(objection))?;
        Ok(NewItem(Packed::Verdict { text, truncated: objection.call.truncated }))
    }
}

/// Returns false if a hook or a transcript had delivered the item before.
pub(crate) fn item(db: &Connection, origin: &Origin, NewItem(packed): &NewItem) -> Result<bool> {
    match packed {
        Packed::Message(new) => message(db, origin, new),
        Packed::Call(new) => call(db, origin, new),
        Packed::Verdict { text, truncated } => {
            let Origin { session, time, prompt_id, subagent, .. } = *origin;
            db.prepare_cached(
                "INSERT INTO items (session, time, kind, prompt_id, agent_id, truncated, text)
                 VALUES (?, ?, 'guard', ?, ?, ?, ?)",
            )?
            .execute(params![session, time, prompt_id, subagent, truncated, text])?;
            Ok(true)
        }
    }
}

/// Adds a note of pitcrew's own to a session, if that is in the record. The text must be redacted.
pub(crate) fn note(db: &Connection, session_id: &str, time: Time, text: &str) -> Result<()> {
    db.prepare_cached(
        "INSERT INTO items (session, time, kind, text) SELECT id, ?, 'note', ? FROM sessions WHERE host_id = ?",
    )?
    .execute(params![time, pack(text)?, session_id])?;
    Ok(())
}

fn claim(
    db: &Connection,
    origin: &Origin,
    content_key: i64,
    use_id: Option<&str>,
    finished: bool,
) -> Result<bool> {
    let Origin { session, prompt_id, time, .. } = *origin;
    let identity = Identity { session, content_key, use_id, prompt_id, time };
    match origin.line_key {
        Some(line_key) => reconcile::claim_for_transcript(db, &identity, line_key, finished),
        None => reconcile::claim_for_hook(db, &identity),
    }
}

fn message(db: &Connection, origin: &Origin, new: &Message) -> Result<bool> {
    if claim(db, origin, new.content_key, None, true)? {
        return Ok(false);
    }
    let text = match &new.rest {
        Some((last_block, rest)) if claim(db, origin, *last_block, None, true)? => rest,
        _ => &new.text,
    };
    let is_prompt = new.kind == MessageKind::Prompt;
    let mut insert = db.prepare_cached(
        "INSERT INTO items (session, time, kind, prompt_id, agent_id, by_person, failed, truncated,
                            text, content_key, line_key, hooked, automatic)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?11, ?11 IS NULL, ?12)",
    )?;
    insert.execute(params![
        origin.session,
        origin.time,
        new.kind,
        origin.prompt_id,
        origin.subagent,
        is_prompt && origin.by_person,
        new.failed,
        new.truncated,
        text,
        new.content_key,
        origin.line_key,
        is_prompt && origin.automatic,
    ])?;
    if is_prompt && !origin.automatic {
        sessions::count_prompt(db, origin.session, origin.time, new.title.as_deref())?;
    }
    Ok(true)
}

fn call(db: &Connection, origin: &Origin, new: &Call) -> Result<bool> {
    let call = &new.about;
    if claim(db, origin, new.content_key, call.use_id.as_deref(), new.finished)? {
        return Ok(false);
    }
    let cwd = origin.cwd.to_string_lossy();
    let place = calls::place(db, origin.session, origin.prompt_id, Some(&cwd))?;
    let mut insert = db.prepare_cached(
        "INSERT INTO items (session, time, kind, place, agent_id, failed, truncated, tool,
                            tool_type, tool_use_id, file_path, duration_ms, input,
                            unfinished, content_key, line_key, hooked, outcome)
         VALUES (?, ?, 'tool', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?15, ?15 IS NULL, ?16)",
    )?;
    let item = insert.insert(params![
        origin.session,
        origin.time,
        place,
        origin.subagent,
        call.failed && call.outcome.is_none(),
        call.truncated,
        call.name,
        call.tool_type,
        call.use_id,
        call.file_path,
        call.duration_ms,
        new.packed.input,
        !new.finished,
        new.content_key,
        origin.line_key,
        call.outcome,
    ])?;
    new.packed.insert_output(db, item, origin.time)?;
    if !call.failed && call.outcome.is_none() && new.finished {
        changes::insert(db, item, &call.files)?;
    }
    sessions::count_call(db, origin.session)?;
    Ok(true)
}
