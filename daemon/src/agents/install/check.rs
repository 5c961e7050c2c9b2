//! Checks of what is registered with an agent.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Hook, Programs};
use crate::finding::{Finding, Level};
use crate::process::{find_on_path, is_executable};
use crate::project::resolved;
use crate::shared::paths::Paths;

pub(crate) const HOOKS: &str = "hooks";
const PROGRAM: &str = "client";
pub(crate) const RUN_SETUP: &str = "run `pitcrew setup`";

/// What is registered under our server's name.
#[derive(Debug, PartialEq)]
pub(crate) enum Server {
    Missing,
    /// Our server, with the program that it runs.
    Ours(String),
    Users,
}

/// Checks each program that these hooks run. Returns the findings, and a hook that can be run.
pub(crate) fn programs(mut hooks: Vec<Hook>) -> (Vec<Finding>, Option<Hook>) {
    hooks.sort_by_cached_key(Hook::program);
    hooks.dedup_by_key(|hook| hook.program());
    let findings = Vec::from_iter(hooks.iter().map(|hook| check_program(&hook.program())));
    let runnable = hooks.into_iter().zip(&findings).rfind(|(_, it)| it.level != Level::Fail);
    let runnable = runnable.map(|(hook, _)| hook);
    (findings, runnable)
}

pub(in crate::agents) fn unreadable(file: &Path, error: &anyhow::Error) -> Finding {
    let fix = format!("correct {}, then {RUN_SETUP}", file.display());
    Finding::fail(HOOKS, format!("cannot read the settings: {error:#}"), fix)
}

/// Whether a file has all the hooks that are wanted.
pub(in crate::agents) fn hooks(file: &Path, found: &[Hook], wanted: &[Hook]) -> Finding {
    let missing = wanted.iter().filter(|want| !found.iter().any(|hook| hook.covers(want)));
    let (missing, file) = (Vec::from_iter(missing.map(|hook| hook.event.as_str())), file.display());
    match missing[..] {
        _ if found.is_empty() => {
            Finding::fail(HOOKS, format!("none registered in {file}"), RUN_SETUP)
        }
        [] => Finding::ok(HOOKS, format!("all {} registered in {file}", found.len())),
        _ => Finding::fail(HOOKS, format!("{} missing from {file}", missing.join(", ")), RUN_SETUP),
    }
}

/// Checks the MCP server's entry. A problem is only a warning, because only the agent's own
/// searches need the server.
pub(in crate::agents) fn server(file: &Path, server: Result<Server>) -> Finding {
    const CHECK: &str = "mcp";
    let file = file.display();
    let (detail, fix) = match server {
        Ok(Server::Ours(program)) if resolve(&program).is_some_and(|it| is_executable(&it)) => {
            return Finding::ok(CHECK, format!("registered in {file}"));
        }
        Ok(Server::Ours(program)) => (format!("{program} cannot be run"), RUN_SETUP.to_owned()),
        Ok(Server::Missing) => (format!("not registered in {file}"), RUN_SETUP.to_owned()),
        Ok(Server::Users) => (
            format!("another server in {file} is called pitcrew"),
            format!("rename it, then {RUN_SETUP}"),
        ),
        Err(error) => {
            (format!("cannot read {file}: {error:#}"), format!("correct it, then {RUN_SETUP}"))
        }
    };
    Finding::warn(CHECK, detail, fix)
}

fn check_program(program: &str) -> Finding {
    let Some(path) = resolve(program) else {
        let fix = format!("add its folder to PATH, or {RUN_SETUP} to register its full path");
        return Finding::fail(PROGRAM, format!("{program} is not on PATH"), fix);
    };
    let shown = path.display();
    let Ok(real) = fs::canonicalize(&path) else {
        return Finding::fail(PROGRAM, format!("{shown} does not exist"), RUN_SETUP);
    };
    if !is_executable(&real) {
        let fix = "make it executable (chmod +x), or install pitcrew again";
        return Finding::fail(PROGRAM, format!("{shown} is not executable"), fix);
    }
    if !is_executable(&real.with_file_name("pitcrew")) {
        let detail = format!("{shown} has no pitcrew beside it, so it cannot start the daemon");
        return Finding::fail(PROGRAM, detail, RUN_SETUP);
    }
    match Paths::from_env().ok().and_then(|paths| Programs::locate(&paths).ok()) {
        Some(ours) if ours.lack_their_copy() || resolved(ours.client.as_ref()) != real => {
            let detail = format!("{shown} belongs to another install than this pitcrew");
            Finding::warn(PROGRAM, detail, format!("{RUN_SETUP} with the one that you want"))
        }
        _ => Finding::ok(PROGRAM, shown.to_string()),
    }
}

/// A bare name is looked up on PATH, as the agent does.
fn resolve(program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(Path::new(program).to_owned());
    }
    find_on_path(program)
}
