//! The record's part in `pitcrew forget`. Features' rows refer to sessions and items with
//! `ON DELETE CASCADE`, and so go with them.

mod hashed;
mod lock;
mod phrase;
mod selection;
pub(crate) mod texts;

use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, params};

pub(crate) use self::lock::{Lock, Ticket};
pub(crate) use self::phrase::Phrase;
pub(crate) use self::selection::{Found, Selection};
use super::tombstones::{self, Scope};
use super::{copied, items, lookup, sessions, state};
use crate::store::Store;
use crate::time::Time;

const BATCH: usize = 200;

/// Clears the texts in the state of each session that loses items, since they may quote those items.
pub(crate) fn clear_states(db: &Connection, found: &Found) -> Result<()> {
    let mut rows = found.partly.keys();
    rows.try_for_each(|row| state::edit_texts(db, *row, |text| *text = "[forgotten]".into()))
}

/// Deletes what was found. It raises tombstones even if that is nothing, because a transcript may
/// hold what was never recorded.
pub(crate) fn remove(store: &Store, selection: &Selection, found: &Found, now: Time) -> Result<()> {
    store.write(|db| {
        for session in found.whole.values().chain(found.partly.values()) {
            tombstones::raise(db, Scope::Summaries(Some(&session.project)), now)?;
        }
        if let Some(id) = &selection.session
            && sessions::row(db, id)?.is_none()
            && !tombstones::touch_session(db, id)?
        {
            tombstones::raise(db, Scope::Summaries(None), now)?;
        }
        // With a text to match, only the lines that hold it stay out. The tombstone then closes no
        // time, and only marks the session as one whose summaries stay out.
        let closed =
            if selection.matching.is_some() { Time(i64::MIN) } else { selection.until(now) };
        for id in found.partly.values().map(|session| &session.id).chain(&selection.session) {
            tombstones::raise(db, Scope::Transcript(id), closed)?;
        }
        let scope = match (&selection.session, &selection.project) {
            _ if selection.matching.is_some() => return Ok(()),
            (Some(_), Some(_)) => return Ok(()),
            (Some(id), None) => Scope::Session(id),
            (None, Some(root)) => Scope::Project(root),
            (None, None) => Scope::Everything,
        };
        tombstones::raise(db, scope, selection.until(now))
    })?;
    // Messages go last, so that after an interruption a second run still finds the prompt that gave
    // a title.
    for batch in found.tool_calls.chunks(BATCH).chain(found.messages.chunks(BATCH)) {
        store.write(|db| {
            let mut titled = Vec::new();
            for id in batch {
                titled.extend(delete_item(db, *id, selection, now)?);
            }
            titled.dedup();
            titled.into_iter().try_for_each(|session| sessions::retitle(db, session))
        })?;
    }
    for batch in Vec::from_iter(&found.whole).chunks(BATCH) {
        store.write(|db| {
            batch.iter().try_for_each(|(row, session)| delete_session(db, **row, session, now))
        })?;
    }
    Ok(())
}

/// Returns the session's row if the item was a prompt.
fn delete_item(db: &Connection, id: i64, selection: &Selection, now: Time) -> Result<Option<i64>> {
    copied::withhold(db, id)?;
    let matched = selection.matching.as_ref().map(|_| lookup::item(db, id)).transpose()?.flatten();
    let titled = items::delete(db, id)?;
    // Deleting a message bars its text from the session for good, and a prompt's whole turn with it.
    // The hash of the phrase is narrower: it bars only older lines that hold the phrase.
    if let Some(message) = matched.as_ref().and_then(|it| it.message()).filter(|it| it.time < now) {
        tombstones::release(db, &message.session_id, &message.text)?;
    }
    Ok(titled)
}

fn delete_session(db: &Connection, row: i64, session: &sessions::Session, now: Time) -> Result<()> {
    let until = now.max(session.last_event_at + Duration::from_millis(1));
    tombstones::raise(db, Scope::Session(&session.id), until)?;
    // A live session may have gained items since they were listed.
    db.prepare_cached("DELETE FROM items WHERE session = ?")?.execute(params![row])?;
    db.prepare_cached("DELETE FROM sessions WHERE id = ?")?.execute(params![row])?;
    Ok(())
}
