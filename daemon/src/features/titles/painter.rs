//! Setting a title from the daemon, where a hook's reply cannot.
//!
//! This is no job: only the latest title matters, and none is worth keeping across a restart.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use crate::event::{Pane, title_sequence};
use crate::notifier::Notifier;
use crate::process::output_within;

const LIMIT: Duration = Duration::from_secs(2);
/// Lets the hook finish before a process is started, and gathers a burst of calls into one title.
const GATHER: Duration = Duration::from_millis(50);

/// A title stays here until it has been set.
static WAITING: Mutex<Vec<(Screen, String)>> = Mutex::new(Vec::new());
static NOTIFIER: Notifier = Notifier::new();

#[derive(Clone, PartialEq)]
pub(super) enum Screen {
    Pane(Pane),
    /// The terminal of this process.
    Of(i32),
}

pub(super) fn paint(screen: Screen, title: String) {
    let mut waiting = WAITING.lock();
    waiting.retain(|(other, _)| *other != screen);
    waiting.push((screen, title));
    NOTIFIER.notify();
}

/// For a title that is set in another way: keeps an older one from being set after it.
pub(super) fn overtake(screen: Screen, title: String) {
    if WAITING.lock().iter().any(|(other, _)| *other == screen) {
        paint(screen, title);
    }
}

pub(super) fn forever() {
    loop {
        NOTIFIER.wait(None);
        std::thread::sleep(GATHER);
        let waiting = WAITING.lock().clone();
        for entry in waiting {
            let painted = match &entry {
                (Screen::Pane(pane), title) => in_pane(pane, title),
                (Screen::Of(pid), title) => on_terminal(*pid, title),
            };
            WAITING.lock().retain(|other| *other != entry);
            // Without the reason, which could quote the title.
            if painted.is_err() {
                tracing::debug!("cannot set a title");
            }
        }
    }
}

fn in_pane(Pane { socket, pane }: &Pane, title: &str) -> Result<()> {
    // tmux expands formats here, and `#(…)` would run a command. It would also take a last `;` for
    // the end of its own.
    let literal = title.replace('#', "##");
    let literal = literal.strip_suffix(';').map_or(literal.clone(), |rest| format!("{rest}\\;"));
    // With -u, since the daemon's locale may not be the user's.
    output_within(
        Command::new("tmux").args(["-u", "-S", socket, "select-pane", "-t", pane, "-T", &literal]),
        LIMIT,
    )
    .map(drop)
}

fn on_terminal(pid: i32, title: &str) -> Result<()> {
    let name =
        output_within(Command::new("ps").args(["-o", "tty=", "-p", &pid.to_string()]), LIMIT)?;
    let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
    let mut terminal =
        File::options().write(true).custom_flags(flags).open(format!("/dev/{}", name.trim()))?;
    ensure!(terminal.is_terminal(), "it has no terminal");
    Ok(terminal.write_all(title_sequence(title).as_bytes())?)
}
