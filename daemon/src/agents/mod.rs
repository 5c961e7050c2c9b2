//! One folder for each coding agent, beside the files that they share. Nothing outside knows an agent's
//! JSON, tools or files.

mod arguments;
pub(crate) mod claude;
mod codex;
mod exchange;
mod gemini;
pub(crate) mod install;
mod lines;
pub(crate) mod mcp;
mod media;
mod payloads;
mod processes;
mod protocol;
mod reply;
mod screen;
mod tail;
mod text;

use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};

pub(crate) use self::arguments::each_printed_text;
use self::install::Installer;
pub(crate) use self::payloads::is_bare_field;
use self::protocol::Stamp;
pub(crate) use self::protocol::{Caller, Protocol};
pub(crate) use self::screen::{InputBox, Screen};
use crate::event::{Agent, Event, Kind};
use crate::files::lower_case_name;
use crate::process::find_on_path;
use crate::shared::envelope::{self, Envelope};
use crate::shared::payload::Payload;

/// An event that names no agent is from the first.
pub(crate) const ALL: &[&dyn Protocol] = &[&claude::ClaudeCode, &codex::Codex, &gemini::Gemini];

const MAX_ID_BYTES: usize = 256;

static PID_NAMESPACE: LazyLock<Option<String>> = LazyLock::new(envelope::pid_namespace);

pub(crate) fn protocol(agent: Agent) -> &'static dyn Protocol {
    *ALL.iter().find(|it| it.facts().name == agent.name()).expect("each agent is from this list")
}

/// The chosen agents or, if none are chosen, those that are installed.
pub(crate) fn installers(chosen: &[Agent]) -> Result<Vec<(Agent, Box<dyn Installer>)>> {
    let mut found = Vec::new();
    for agent in Agent::all().filter(|it| chosen.is_empty() || chosen.contains(it)) {
        let installer = match protocol(agent).installer() {
            // Without a home, the others' folders are unknown, but Claude Code's may be named.
            Err(_) if chosen.is_empty() && !found.is_empty() => continue,
            installer => installer?,
        };
        let is_on_path = || find_on_path(agent.facts().resume_command[0]).is_some();
        if !chosen.is_empty()
            || installer.folder().exists()
            || installer.has_other_sign()
            || is_on_path()
        {
            found.push((agent, installer));
        }
    }
    Ok(found)
}

/// The agent whose transcript this file is, if it is one. The first agent's have no mark of their own.
pub(crate) fn writer_of(path: &Path) -> Option<Agent> {
    lower_case_name(path).ends_with(".jsonl").then(|| {
        let first = lines::first(path).unwrap_or_default();
        Agent::all().find(|it| protocol(*it).begins_transcript(&first)).unwrap_or_default()
    })
}

/// The session that runs this program, if its agent says.
pub(crate) fn session_here() -> Option<String> {
    let mut named = Agent::all().filter_map(|it| std::env::var(it.facts().session_variable?).ok());
    named.find(|id| !id.is_empty())
}

/// The payload's own envelope. Like all errors here, this one quotes nothing from the payload.
pub(crate) fn envelope(payload: &Payload) -> Result<Envelope> {
    Envelope::of(payload).context(
        "`pitcrew` must be an object with the strings `id` and `time`, and an object of strings `env`",
    )
}

/// Reads a hook payload. One that lacks an id or a time is given them, in case it gets spooled.
pub(crate) fn decode(payload: &mut Payload, mut envelope: Envelope) -> Result<Event> {
    if envelope.id.is_none() || envelope.time.is_none() {
        envelope.stamp(SystemTime::now());
        payload.set(envelope::FIELD, &envelope);
    }
    let has_given_id = envelope.has_given_id();
    let id = envelope.id.unwrap_or_default();
    ensure!((1..=MAX_ID_BYTES).contains(&id.len()), "pitcrew.id must be 1 to {MAX_ID_BYTES} bytes");
    let time = envelope.time.unwrap_or_default().parse();
    let time = time.map_err(|expected| anyhow!("pitcrew.time: {expected}"))?;
    let env = envelope.env.unwrap_or_default();
    // A container that shares our folder has pids and a tmux of its own, which mean nothing here.
    let is_local = envelope.pid_namespace.is_none_or(|theirs| Some(theirs) == *PID_NAMESPACE);
    let parent = envelope.parent.as_ref().filter(|_| is_local);
    let stamp = Stamp { env: &env, verdict: envelope.verdict, parent, time };
    let agent = envelope.agent.map_or(Some(Agent::default()), |name| Agent::named(&name));
    let agent = agent.with_context(|| {
        format!("pitcrew.agent must be one of {:?}", Vec::from_iter(Agent::all()))
    })?;
    let mut event = protocol(agent).event(payload, stamp);
    let (pid, pane) = if is_local { (event.pid, event.pane.take()) } else { (None, None) };
    // A session starts once, whatever ids its starts have.
    let has_given_id = has_given_id && !matches!(event.kind, Kind::SessionStart { .. });
    let digest =
        event.digest.filter(|_| !has_given_id).map(|it| it ^ i64::from(event.pid.unwrap_or(0)));
    let (can_wait, is_async) = (envelope.can_wait, envelope.is_async);
    Ok(Event { id, time, digest, can_wait, is_async, agent, pid, pane, ..event })
}
