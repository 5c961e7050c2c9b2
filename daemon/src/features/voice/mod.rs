//! Spoken summaries. This file decides, for each event, what to tell the model and what to speak.
//! [`speaker`] speaks it after the commit.

pub(crate) mod backends;
mod instruction;
mod length;
mod player;
mod repeats;
mod request;
mod servers;
mod speakable;
mod speaker;
mod summary;
mod wording;

use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

pub(crate) use self::speaker::SPEAKER;
use self::speaker::{Cue, Stage};
use self::summary::Utterance;
use super::inbox::InboxItem;
use super::{Context, Feature, Observed, Output, mute, notices};
use crate::config::Voice;
use crate::event::{Kind, Runner};
use crate::model;
use crate::record::state::{Need, State, Transition};
use crate::record::{labels, sessions};
use crate::time::Time;

pub(crate) const FEATURE: Feature = Feature {
    on_event,
    on_observed,
    sees_unrecorded: true,
    on_reply_lost,
    // Each stage has a thread, so that a slow model keeps no other clip waiting.
    threads: &[
        ("replies", |it| SPEAKER.compose(it, Stage::Transcript)),
        ("summaries", |it| SPEAKER.compose(it, Stage::Model)),
        ("speech", |it| SPEAKER.speak_forever(it)),
    ],
    shutdown: || SPEAKER.stop(),
    ..Feature::named("voice")
};

const FAILED: &str = "The turn ended in an error.";
/// The topic of the notice that no back end works.
const TOPIC: &str = "voice";
/// How long we remember that a session got the instruction. A resumed session still has it in its
/// context.
const REMEMBERED: Duration = Duration::from_secs(30 * 24 * 3600);
/// If the turn's start is unknown, a reply older than this is taken to belong to an earlier turn.
const JUST_NOW: Duration = Duration::from_secs(1);

fn on_event(context: &Context, output: &mut Output) -> Result<()> {
    let Context { db, event, config, .. } = *context;
    let is_main_thread = event.runner == Runner::Interactive && event.subagent.is_none();
    let is_attended = event.runner != Runner::Headless && !context.transition.after.is_headless;
    let reaches_model = is_main_thread && matches!(event.kind, Kind::Prompt { .. } | Kind::Tool(_));
    if !context.live {
        return Ok(());
    } else if !config.voice.enabled {
        return if reaches_model { call_off(context, output) } else { Ok(()) };
    } else if mute::is_muted(db, context.clock)? {
        return Ok(());
    }
    match &event.kind {
        // A subagent's request holds up the session all the same.
        Kind::Request(_) | Kind::Notification { .. } if is_attended && opens_a_dialog(context) => {
            let words = request::words(event, context.privacy.stores_text());
            speak(context, Utterance::Request(words), output)
        }
        _ if !is_main_thread => Ok(()),
        Kind::Prompt { .. } => {
            if context.by_person {
                let session = event.session_id.clone();
                output.after_commit(move |_| SPEAKER.hush(&session));
            }
            output.tell_model(instruction::full(&config.voice));
            db.prepare_cached("REPLACE INTO voice_sessions VALUES (?, ?, 0, NULL)")?
                .execute(params![event.session_key(), event.time])?;
            notices::tell(context, Some(TOPIC), output)
        }
        Kind::Tool(_) => remind(context, output),
        Kind::Stop { failed: true, .. } => {
            speak(context, Utterance::Words(FAILED.to_owned()), output)
        }
        Kind::Stop { .. } => end_turn(context, output),
        Kind::SessionStart { .. } => {
            let sql = "DELETE FROM voice_sessions WHERE time < ?";
            Ok(db.prepare_cached(sql)?.execute([event.time - REMEMBERED]).map(drop)?)
        }
        _ => Ok(()),
    }
}

/// Some agents send no event when a turn fails.
fn on_observed(observed: &Observed, output: &mut Output) -> Result<()> {
    let Observed { db, config, now, process, project, transition } = *observed;
    let has_failed = transition.stops_working() && transition.after.summary() == State::Failed;
    if has_failed && config.voice.enabled && !mute::is_muted(db, now)? {
        let cue = Cue {
            session: Some(process.session_id.clone()),
            time: now,
            label: label(db, &process.session_id, transition, project)?,
            local_only: true,
            transcript: None,
            overrides: Default::default(),
        };
        output.after_commit(|_| SPEAKER.add_for_session(cue, Utterance::Words(FAILED.to_owned())));
    }
    Ok(())
}

/// Speaks of an item of another machine. No model is asked, since only the reply's start is here.
pub(crate) fn announce(item: &InboxItem, settings: &Voice) {
    let what = match (item.kind, &item.request) {
        (Need::Blocked, Some(asked)) if !asked.tool.is_empty() => {
            Some(Utterance::Words(request::sentence(asked.kind, &item.text)))
        }
        (Need::Blocked, _) => Some(Utterance::Words(request::sentence(Default::default(), ""))),
        (Need::Failed, _) => Some(Utterance::Words(FAILED.to_owned())),
        (Need::Done, _) => {
            summary::choose(item.question.as_ref().unwrap_or(&item.text), settings, false)
        }
    };
    let (session, label) = (Some(item.session_id.clone()), Some(wording::name(&item.label)));
    let cue = Cue { session, time: item.time, label, ..Cue::default() };
    SPEAKER.add_for_session(cue, what.unwrap_or_else(|| Utterance::Words("Done.".to_owned())));
}

/// Whether it is still worth announcing.
pub(crate) fn is_fresh(item: &InboxItem, now: Time) -> bool {
    now.since(item.time) <= speaker::STALE
}

/// Ends the speech for an item that has cleared.
pub(crate) fn withdraw(item: &InboxItem) {
    SPEAKER.hush(&item.session_id);
}

fn remind(context: &Context, output: &mut Output) -> Result<()> {
    let Context { db, event, config, .. } = *context;
    let mut count = db.prepare_cached(
        "INSERT INTO voice_sessions VALUES (?1, ?2, 1 % max(?3, 1), NULL) ON CONFLICT DO UPDATE
         SET time = ?2, calls = (calls + 1) % max(?3, 1), stopped_by = NULL RETURNING calls",
    )?;
    let every = config.voice.remind_every;
    let calls: u32 =
        count.query_row(params![event.session_key(), event.time, every], |row| row.get(0))?;
    if calls == 0 && every > 0 {
        output.tell_model(instruction::reminder(&config.voice));
    }
    Ok(())
}

fn call_off(Context { db, event, .. }: &Context, output: &mut Output) -> Result<()> {
    let sql =
        "UPDATE voice_sessions SET stopped_by = ? WHERE session_key = ? AND stopped_by IS NULL";
    if db.prepare_cached(sql)?.execute(params![event.id, event.session_key()])? > 0 {
        output.tell_model(instruction::STOP.to_owned());
    }
    Ok(())
}

fn on_reply_lost(db: &Connection, event_id: &str) -> Result<()> {
    let sql = "UPDATE voice_sessions SET stopped_by = NULL WHERE stopped_by = ?";
    Ok(db.prepare_cached(sql)?.execute([event_id]).map(drop)?)
}

fn end_turn(context: &Context, output: &mut Output) -> Result<()> {
    let Context { db, event, config, .. } = *context;
    let mut find = db.prepare_cached("SELECT time FROM voice_sessions WHERE session_key = ?")?;
    let since: Option<Time> = find.query_row([event.session_key()], |row| row.get(0)).optional()?;
    db.prepare_cached("UPDATE voice_sessions SET time = ? WHERE session_key = ?")?
        .execute(params![event.time, event.session_key()])?;
    let since = since.unwrap_or(event.time - JUST_NOW);
    let (cue, may_ask) = (cue(context)?, model::is_chosen(config) && context.privacy.stores_text());
    output.after_commit(move |committed| {
        let what = match committed.last_words {
            Some(text) => summary::choose(text, &committed.config.voice, may_ask),
            None => Some(Utterance::ReplySince(since)),
        };
        if let Some(Utterance::Words(words)) = &what {
            committed.tell_user(format!("🔊 {words}"));
        }
        if let Some(what) = what {
            SPEAKER.add_for_session(cue, what);
        }
    });
    Ok(())
}

fn speak(context: &Context, what: Utterance, output: &mut Output) -> Result<()> {
    let cue = cue(context)?;
    output.after_commit(|_| SPEAKER.add_for_session(cue, what));
    Ok(())
}

fn cue(Context { db, event, project, privacy, transition, .. }: &Context) -> Result<Cue> {
    Ok(Cue {
        session: Some(event.session_id.clone()),
        time: event.time,
        label: label(db, &event.session_id, transition, project)?,
        local_only: !privacy.stores_text(),
        transcript: event.transcript_path.clone().map(|path| (event.agent, path.into())),
        overrides: event.overrides.clone(),
    })
}

/// A session is named only if it has company.
fn label(
    db: &Connection,
    id: &str,
    transition: &Transition,
    project: &str,
) -> Result<Option<String>> {
    let has_company = sessions::has_company(db, id)?;
    let label = labels::of(db, transition.session, project)?;
    Ok(has_company.then(|| wording::name(&label)).filter(|name| !name.is_empty()))
}

fn opens_a_dialog(Context { event, transition, .. }: &Context) -> bool {
    let blocks = &transition.after.turn.blocks;
    *blocks != transition.before.turn.blocks && blocks.iter().any(|it| it.wait.time == event.time)
}
