//! Checks of what the daemon depends on. They run inside it, because its environment differs from
//! the shell's.

mod inbox;
mod launchd;
mod machines;
mod model;
mod phone;
mod voice;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::agents::claude::install::ClaudeDir;
use crate::agents::install::Installer;
use crate::files::free_space;
pub(crate) use crate::finding::{Finding, Level};
use crate::process::output_within;
use crate::server::App;
use crate::service::Manager;
use crate::shared::paths::{Paths, create_private_dir};
use crate::store;

/// Tries one thing, and reports under the name that it is given.
type Check = fn(&'static str, &App) -> Finding;

/// A feature that needs a program, a folder or a server adds a row. They run side by side, and
/// each must be done within [`LIMIT`].
const CHECKS: &[(&str, Check)] = &[
    ("write data", |name, app| writable(name, &app.paths.data_dir)),
    ("write spool", |name, app| writable(name, &app.paths.spool())),
    ("database", database),
    ("read config", config),
    ("read claude", claude),
    ("disk space", disk_space),
    ("git", git),
    ("notifications", inbox::notifications),
    ("your scripts", inbox::own_scripts),
];

/// These may have to wait for a server.
const SERVER_CHECKS: &[(&str, Check)] = &[
    ("phone", phone::check),
    ("machines", machines::machines),
    ("otlp", machines::traces),
    ("model", model::check),
    ("voice", voice::check),
];

/// These are added for a daemon that launchd runs.
const LAUNCHD_CHECKS: &[(&str, Check)] =
    &[("macOS folders", launchd::folders), ("macOS network", launchd::network)];

/// This is shorter than the time that `doctor` waits for the answer.
const LIMIT: Duration = Duration::from_secs(2);
const LOW_SPACE: ByteSize = ByteSize::mib(256);
/// With less free space than this, a payload of the largest size does not fit.
const NO_SPACE: ByteSize = ByteSize::mib(32);

#[derive(Deserialize, Serialize, ToSchema)]
pub(crate) struct Checks {
    pub places: Places,
    /// The manager that runs the daemon; null if a hook or a command started it.
    pub service: Option<Manager>,
    pub checks: Vec<Finding>,
}

/// The files and folders that a process's environment points to.
#[derive(Deserialize, Serialize, ToSchema)]
pub(crate) struct Places {
    pub config_file: String,
    pub data_dir: String,
    pub claude_dir: String,
}

impl Places {
    pub(crate) fn from_env(paths: &Paths) -> Places {
        Places {
            config_file: paths.config_file.display().to_string(),
            data_dir: paths.data_dir.display().to_string(),
            claude_dir: ClaudeDir::from_env()
                .map(|it| it.folder().display().to_string())
                .unwrap_or_default(),
        }
    }
}

pub(crate) fn run(app: &App, with_servers: bool) -> Checks {
    let chosen = CHECKS.iter().chain(of_servers().filter(|_| with_servers));
    let (places, service) = (Places::from_env(&app.paths), Manager::in_charge());
    Checks { places, service, checks: side_by_side(app, chosen) }
}

/// Runs only the checks that may have to wait for a server.
pub(crate) fn servers(app: &App) -> Vec<Finding> {
    side_by_side(app, of_servers())
}

fn of_servers() -> impl Iterator<Item = &'static (&'static str, Check)> {
    let is_launchd = Manager::in_charge() == Some(Manager::Launchd);
    SERVER_CHECKS.iter().chain(LAUNCHD_CHECKS.iter().filter(move |_| is_launchd))
}

fn side_by_side(
    app: &App,
    checks: impl Iterator<Item = &'static (&'static str, Check)>,
) -> Vec<Finding> {
    std::thread::scope(|scope| {
        let running = Vec::from_iter(
            checks.map(|&(name, check)| (name, scope.spawn(move || check(name, app)))),
        );
        let panicked = |name| Finding::fail(name, "the check panicked", "see logs/daemon.log");
        running.into_iter().map(|(name, it)| it.join().unwrap_or_else(|_| panicked(name))).collect()
    })
}

fn writable(name: &'static str, folder: &Path) -> Finding {
    // The test file has no name, so the spool's drain cannot pick it up.
    let tried = create_private_dir(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .and_then(|mut file| file.write_all(b"probe"));
    let folder = folder.display();
    match tried {
        Ok(()) => Finding::ok(name, format!("the daemon can write in {folder}")),
        Err(error) => Finding::fail(
            name,
            format!("the daemon cannot write in {folder}: {error}"),
            "make it a folder that you can write, on a disk with free space",
        ),
    }
}

fn database(name: &'static str, app: &App) -> Finding {
    // This is a real write and commit, but it changes nothing.
    let tried = app.store.write_within(LIMIT, |db| {
        let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok(db.pragma_update(None, "user_version", version)?)
    });
    match tried.map_err(|error| store::lasting_trouble(&error)) {
        Ok(()) => Finding::ok(name, "the daemon can commit a write"),
        Err(None) => Finding::warn(
            name,
            "the database is busy, so events wait in the spool",
            format!("close any other program that has {} open", app.paths.database().display()),
        ),
        Err(Some(why)) => Finding::fail(
            name,
            format!("the daemon cannot write to the database: {why}"),
            "mend that, then run `pitcrew daemon restart`; events wait in the spool",
        ),
    }
}

fn config(name: &'static str, app: &App) -> Finding {
    let file = &app.paths.config_file;
    readable(name, file, fs::read(file).map(drop))
}

fn claude(name: &'static str, _: &App) -> Finding {
    match ClaudeDir::from_env() {
        Ok(claude) => readable(name, claude.folder(), fs::read_dir(claude.folder()).map(drop)),
        Err(error) => {
            Finding::fail(name, format!("the daemon {error}"), "do that, then run `pitcrew setup`")
        }
    }
}

fn readable(name: &'static str, path: &Path, tried: io::Result<()>) -> Finding {
    let path = path.display();
    match tried {
        Ok(()) => Finding::ok(name, format!("the daemon can read {path}")),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Finding::ok(name, format!("the daemon finds no {path}, and needs none"))
        }
        Err(error) => Finding::fail(
            name,
            format!("the daemon cannot read {path}: {error}"),
            "make it readable; on macOS, keep it out of Documents, Desktop and Downloads",
        ),
    }
}

fn disk_space(name: &'static str, app: &App) -> Finding {
    match free_space(&app.paths.data_dir) {
        Ok(free) => judge_space(name, free),
        Err(error) => Finding::skip(name, format!("the file system does not say: {error}")),
    }
}

fn judge_space(name: &'static str, free: ByteSize) -> Finding {
    let detail = format!("{free} free on the data folder's disk");
    let fix = "free some disk space: on a full disk, events are dropped";
    match free {
        _ if free < NO_SPACE => Finding::fail(name, detail, fix),
        _ if free < LOW_SPACE => Finding::warn(name, detail, fix),
        _ => Finding::ok(name, detail),
    }
}

fn git(name: &'static str, _: &App) -> Finding {
    match output_within(Command::new("git").arg("--version"), LIMIT) {
        Ok(version) => Finding::ok(name, format!("the daemon runs {}", version.trim())),
        Err(error) => Finding::warn(
            name,
            format!("in the daemon, {error:#}"),
            "run `pitcrew setup` from a shell that has git on its PATH",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn little_space_warns_and_next_to_none_fails() {
        for (mib, level) in
            [(31, Level::Fail), (32, Level::Warn), (255, Level::Warn), (256, Level::Ok)]
        {
            assert_eq!(judge_space("disk space", ByteSize::mib(mib)).level, level, "{mib} MiB");
        }
    }
}
