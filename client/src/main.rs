//! `pitcrew-hook`: hands one hook event to the daemon and prints its reply.
//!
//! It exits 0 whatever happens, prints valid hook JSON or nothing, and has a deadline.

// Rust's usual start-up code is skipped, because it would read `/proc/self/maps` and set up a
// signal stack on every hook.
#![cfg_attr(not(test), no_main)]

mod deliver;
mod error_log;
mod guard;
mod input;
#[allow(dead_code, reason = "some of it serves only the daemon")]
mod shared;
mod statusline;
mod upgrade;
mod watchdog;

use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::time::SystemTime;

use shared::agent::{CLAUDE_CODE, EVENT_NAME, REQUEST};
use shared::envelope::{self, Envelope};
use shared::parent::Parent;
use shared::paths::Paths;
use shared::payload::Payload;

const ASYNC: &str = "--async";

// The unwinder is linked statically. Loading the shared one would take a tenth of a hook's time.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn main(count: c_int, arguments: *const *const c_char) -> c_int {
    // SAFETY: the C runtime passes that many strings.
    let words = (1..count as usize).map(|at| unsafe { CStr::from_ptr(*arguments.add(at)) });
    let mut words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
    let names_agent = words.len() > 1 && words[0] == "--agent";
    let agent = names_agent.then(|| words.drain(..2).next_back()).flatten();
    open_standard_streams();
    watchdog::arm(watchdog::TIME_LIMIT);
    // Without a data folder nothing can be delivered or logged, but the guard must still run.
    let paths = Paths::from_env().ok();
    let complain = |message: &str| paths.iter().for_each(|it| error_log::write(it, message));
    // The default panic message goes to stderr, and may quote the payload.
    std::panic::set_hook(Box::new(|_| {}));
    match std::panic::catch_unwind(|| run(paths.as_ref(), agent, &words)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => complain(&error.to_string()),
        Err(_) => complain("the client panicked"),
    }
    0
}

/// Opens `/dev/null` on each standard stream that is closed, as Rust's start-up code would.
/// Otherwise the next file to be opened would take that stream's place.
fn open_standard_streams() {
    for descriptor in 0..3 {
        // SAFETY: the path is a C string, and neither call touches other memory.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
    }
}

fn run(
    paths: Option<&Paths>,
    agent: Option<String>,
    words: &[String],
) -> Result<(), Box<dyn std::error::Error>> {
    let now = SystemTime::now();
    let is_async = words.iter().any(|word| word == ASYNC);
    let argument = words.iter().find(|word| *word != ASYNC).cloned();
    match argument.as_deref() {
        Some("statusline") => return Ok(statusline::run(paths, agent.as_deref(), &words[1..])?),
        // Help goes to stderr, because the agent would pass plain stdout to the model.
        Some("--help" | "-h") => return Ok(writeln!(std::io::stderr(), "{}", help())?),
        Some("--version" | "-V") => {
            return Ok(writeln!(std::io::stderr(), "pitcrew-hook {}", shared::version::current())?);
        }
        _ => {}
    }

    // Connecting first lets the daemon wake up and accept while the payload is being read.
    let early = paths.and_then(|paths| shared::http::connect(paths).ok());
    let input = input::read(input::WAIT)?;
    if std::env::var_os(shared::launch::OWN_CALL).is_some() {
        return Ok(());
    }
    if let Some(paths) = paths.filter(|_| !input.closed) {
        error_log::write(paths, "stdin was never closed");
    }
    let mut payload = Payload::read(&input.bytes)?;
    drop(input.bytes);
    let name = payload.event_name().or(argument).unwrap_or_default();
    let mut envelope = Envelope::of(&payload).unwrap_or_default();
    envelope.agent = agent.or(envelope.agent);
    if envelope.agent.as_ref().is_some_and(|it| it != CLAUDE_CODE) {
        envelope.parent.get_or_insert_with(Parent::of_this_process);
    }
    let verdict = guard::run(&name, &payload, &envelope, paths);
    let has_answered = verdict.is_some();
    let Some(paths) = paths else { return Ok(()) };
    payload.set(EVENT_NAME, &name);
    envelope.verdict = verdict;
    envelope.can_wait = name == REQUEST;
    envelope.is_async = is_async;
    envelope.stamp(now);
    envelope.forward_environment();
    envelope.pid_namespace = envelope.pid_namespace.or_else(envelope::pid_namespace);
    payload.set(envelope::FIELD, &envelope);
    payload.strip_private();

    let event = deliver::Event { name, session_id: payload.session_id(), json: payload.to_json() };
    drop(payload);
    if !input.closed {
        // The payload is complete, so it is kept. A sender that leaves stdin open is not waiting
        // for a reply.
        deliver::spool(paths, &event);
    } else if let Some(reply) = deliver::send(paths, &event, early).filter(|_| !has_answered) {
        writeln!(std::io::stdout(), "{reply}")?;
    }
    if event.name == shared::agent::SESSION_START {
        upgrade::look_for_one(paths);
    }
    Ok(())
}

fn help() -> String {
    format!(
        "\
Usage: pitcrew-hook [--agent NAME] [{ASYNC}] [EVENT] < payload.json
       pitcrew-hook statusline [-- COMMAND…]

An agent runs this for each hook event; `pitcrew setup` registers it.
NAME is claude-code (the default), codex or gemini.
{ASYNC} says that the agent does not wait for this hook.
EVENT names the event of a hand-typed payload that has no {EVENT_NAME}.
COMMAND is a status line of your own. It gets the same input, and is shown in place of ours."
    )
}
