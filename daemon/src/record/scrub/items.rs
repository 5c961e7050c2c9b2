//! Scrubbing the items. Each keeps its id and its time, and so its place in the timeline.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::Value;

use super::Scrub;
use crate::event::{MessageKind, ToolCall};
use crate::privacy;
use crate::record::calls::PackedCall;
use crate::record::items::{self, Item};
use crate::record::{reconcile, revise, sessions, verdicts};
use crate::store::Store;
use crate::store::packed::{pack, unpack};

/// How many items one snapshot reads. A long snapshot keeps the write-ahead log from being emptied.
const READ_BATCH: usize = 500;
const WRITE_BATCH: usize = 32;

/// An item that changes, as it is to be stored.
struct Change {
    id: i64,
    session: i64,
    content: Content,
}

enum Content {
    /// The kind is `None` for our own texts, which no transcript has.
    Message(Option<MessageKind>, String),
    Call(Box<ToolCall>),
}

/// Returns the ids of the items that change, and counts them.
pub(crate) fn find(store: &Store, scrub: &mut Scrub) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    // Hand-offs quote the other items, so they come after them, and are replaced before them.
    for filter in ["kind != 'injected'", "kind = 'injected'"] {
        let sql = format!(
            "{} WHERE items.id > ? AND {filter} ORDER BY items.id LIMIT {READ_BATCH}",
            items::SELECT
        );
        let mut after = Some(0);
        while let Some(last) = after.take() {
            store.read(|db| {
                let mut select = db.prepare_cached(&sql)?;
                let mut rows = select.query([last])?;
                while let Some(row) = rows.next()? {
                    after = Some(row.get::<_, i64>("id")?);
                    let Some((old, change)) = change(db, row, scrub)? else { continue };
                    let (old, new) = (old.text(), change.content.text());
                    let is_call = matches!(change.content, Content::Call(_));
                    scrub.count(if is_call { "tool_calls" } else { "messages" }, &old, &new);
                    scrub.removed.note(&old, &new);
                    scrub.sessions.insert(change.session);
                    ids.push(change.id);
                }
                Ok(())
            })?;
        }
    }
    ids.reverse();
    Ok(ids)
}

/// The items are read and redacted again, since all of them together may not fit in memory.
pub(crate) fn replace(store: &Store, scrub: &Scrub, ids: &[i64]) -> Result<()> {
    for batch in ids.chunks(WRITE_BATCH) {
        let mut changes = Vec::new();
        store.read(|db| {
            let mut select = db.prepare_cached(&format!("{} WHERE items.id = ?", items::SELECT))?;
            for id in batch {
                if let Some(row) = select.query([id])?.next()? {
                    changes.extend(change(db, row, scrub)?.map(|(_, change)| change));
                }
            }
            Ok(())
        })?;
        scrub.write_each(store, &changes, write)?;
    }
    Ok(())
}

/// Returns an item's present content and its change, unless the rules leave it as it is.
fn change(db: &Connection, row: &Row, scrub: &Scrub) -> Result<Option<(Content, Change)>> {
    let (id, session) = (row.get("id")?, row.get("session")?);
    let redacted = |mut text: String| {
        privacy::redact_text(&mut text, scrub.settings);
        text
    };
    let (kind, old, new) = match items::item(row)? {
        Item::Tool(call) => {
            let mut old =
                ToolCall::new(call.agent, call.tool, call.input, call.output, call.failed);
            old.file_path = call.file_path;
            let mut new = old.clone();
            scrub.call(&mut new, &call.cwd.unwrap_or_default());
            let is_same = (&old.name, &old.file_path, &old.input, &old.output)
                == (&new.name, &new.file_path, &new.input, &new.output);
            let change = Change { id, session, content: Content::Call(Box::new(new)) };
            return Ok((!is_same).then(|| (Content::Call(Box::new(old)), change)));
        }
        Item::Injected(told) => (None, told.text.clone(), scrub.quotation(&told.text)),
        Item::Guard(verdict) => {
            let [decision, rule, reason, command] = verdicts::parts(&verdict.text);
            let mark = scrub.command_mark(command, &sessions::get(db, session)?.cwd);
            let command = redacted(mark.unwrap_or_else(|| command.to_owned()));
            let new = format!("{decision} {rule}\n{}\n{command}", redacted(reason.to_owned()));
            (None, verdict.text, new)
        }
        Item::System(said) => {
            let new =
                user_command(db, row, &said.text, scrub)?.unwrap_or_else(|| said.text.clone());
            (Some(MessageKind::System), said.text, redacted(new))
        }
        other => {
            let text = other.message().map(|it| it.text.clone()).unwrap_or_default();
            (Some(row.get("kind")?), text.clone(), redacted(text))
        }
    };
    let changes = old != new;
    let change = Change { id, session, content: Content::Message(kind, new) };
    Ok(changes.then_some((Content::Message(kind, old), change)))
}

/// The new text of a command that the user ran, or of its output, if the rules for calls change it.
fn user_command(db: &Connection, row: &Row, text: &str, scrub: &Scrub) -> Result<Option<String>> {
    let [session, time, id]: [i64; 3] = [row.get("session")?, row.get("time")?, row.get("id")?];
    // The agent's program may say a few things between a command and its output.
    let mut select = db.prepare_cached(
        "SELECT text FROM items WHERE session = ? AND (time, id) < (?, ?) AND kind = 'system'
         ORDER BY time DESC, id DESC LIMIT 4",
    )?;
    let mut earlier = Vec::new();
    for packed in select.query_map([session, time, id], |row| row.get::<_, Vec<u8>>(0))? {
        earlier.push(unpack(&packed?)?);
    }
    let Some(mut run) = (scrub.user_command)(row.get("agent")?, text, &earlier) else {
        return Ok(None);
    };
    let old = (run.wording)(&run.call);
    scrub.call(&mut run.call, &sessions::get(db, session)?.cwd);
    Ok(Some((run.wording)(&run.call)).filter(|new| *new != old))
}

/// The content key is renewed too: a transcript's copy of the item will be redacted by today's rules,
/// and must still be recognised as the same item.
fn write(db: &Connection, Change { id, session, content }: &Change) -> Result<()> {
    match content {
        Content::Message(kind, text) => {
            let key = kind.map(|kind| reconcile::message_key(kind, text));
            let sql =
                "UPDATE items SET text = ?, content_key = coalesce(?, content_key) WHERE id = ?";
            db.prepare_cached(sql)?.execute(params![pack(text)?, key, id])?;
            absorb_twin(db, *id)?;
            if *kind == Some(MessageKind::Prompt) {
                sessions::retitle(db, *session)?;
            }
        }
        Content::Call(call) => {
            let (packed, key) = (PackedCall::of(call)?, reconcile::call_key(call));
            db.prepare_cached(
                "UPDATE items SET tool = ?, file_path = ?, input = ?, content_key = ? WHERE id = ?",
            )?
            .execute(params![call.name, call.file_path, packed.input, key, id])?;
            packed.replace_output(db, *id)?;
        }
    }
    Ok(())
}

/// A transcript that was read under the new rules did not recognise the hook's unscrubbed message, and
/// stored it a second time. The two are equal now, so the hook's takes the place of both.
fn absorb_twin(db: &Connection, id: i64) -> Result<()> {
    let mut delete = db.prepare_cached(
        "DELETE FROM items WHERE id = (
             SELECT twin.id FROM items AS own CROSS JOIN items AS twin USING (session, content_key)
             WHERE own.id = ? AND own.line_key IS NULL AND twin.hooked = 0 AND twin.line_key IS NOT NULL
               AND abs(twin.time - own.time) < 600000 ORDER BY abs(twin.time - own.time) LIMIT 1)
         RETURNING session, line_key",
    )?;
    let twin = delete.query_row([id], |row| row.try_into()).optional()?;
    let Some((session, line_key)) = twin else { return Ok(()) };
    revise::tie_to_line(db, id, line_key)?;
    sessions::recount_prompts(db, session)
}

impl Content {
    /// All of its strings, one after another and without JSON's escapes.
    fn text(&self) -> String {
        let call = match self {
            Content::Message(_, text) => return text.clone(),
            Content::Call(call) => call,
        };
        let (mut texts, mut left) = (vec![call.name.as_str()], vec![&call.input, &call.output]);
        while let Some(value) = left.pop() {
            match value {
                Value::String(text) => texts.push(text),
                Value::Array(items) => left.extend(items),
                Value::Object(fields) => {
                    texts.extend(fields.keys().map(String::as_str));
                    left.extend(fields.values());
                }
                _ => {}
            }
        }
        texts.join("\n")
    }
}
