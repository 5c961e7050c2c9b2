//! `pitcrew fix`: what was done the last time that this went wrong.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, ensure};

use super::client::Api;
use super::flags::project_filter;
use super::output::{
    BOLD, CYAN, DIM, GREEN, RED, clean, clip, columns, diff_style, print_json, when,
};
use crate::api::recall::{FixQuestion, MAX_ERROR_BYTES};
use crate::features::recall::failures::{Failure, Fix, SeenBefore, Step};
use crate::project;
use crate::shared::paths::Paths;
use crate::text::short_id;
use crate::text::{count, given};

const DIFF_LINES: usize = 12;
const STEPS: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "To look up any other error, pipe it in: make 2>&1 | pitcrew fix")]
pub(super) struct Args {
    /// Only failures in this project: its name, or a folder in it (such as .)
    #[arg(long)]
    project: Option<String>,
    /// Print every step, and more of each diff
    #[arg(long)]
    full: bool,
    /// How many to list
    #[arg(long, short = 'n', default_value_t = 3)]
    limit: usize,
}

pub(super) fn run(paths: &Paths, args: Args, json: bool) -> Result<()> {
    let question = FixQuestion {
        text: read_error()?,
        cwd: std::env::current_dir().ok().map(|it| it.to_string_lossy().into_owned()),
        project: args.project.as_deref().map(project_filter).transpose()?,
        limit: Some(args.limit),
    };
    let seen: SeenBefore = Api::started(paths)?.post("/api/fix", &question)?;
    if json {
        return print_json(&seen);
    }
    let width = columns().max(40) - 10;
    match &seen.failure {
        Some(latest) => {
            let command = clip(&latest.command, width);
            outln!("{RED}Failed{RED:#} {}: {BOLD}{command}{BOLD:#}", when(latest.time));
        }
        None if question.text.is_none() => {
            outln!(
                "No failed command is recorded here. To look up an error: make 2>&1 | pitcrew fix"
            );
            return Ok(());
        }
        None => {}
    }
    let Some(error) = &seen.error else {
        outln!("The output has nothing by which to tell this failure from others.");
        return Ok(());
    };
    outln!("{}", clip(error, 2 * width));
    for failure in &seen.items {
        let is_latest = seen.failure.as_ref().is_some_and(|it| it.id == failure.id);
        failure.fix.iter().for_each(|fix| print(failure, fix, is_latest, args.full, width));
    }
    match (seen.items.is_empty(), seen.unfixed) {
        (true, 0) => outln!("\nNo earlier failure is like it."),
        (true, others) => {
            outln!(
                "\nSeen {} before, but no pass of the same command is recorded.",
                count(others, "time")
            )
        }
        _ => {}
    }
    Ok(())
}

fn read_error() -> Result<Option<String>> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        let mut stdin = io::stdin().take(MAX_ERROR_BYTES as u64 + 1);
        stdin.read_to_end(&mut bytes).context("cannot read the error")?;
    }
    ensure!(bytes.len() <= MAX_ERROR_BYTES, "the text is over 1 MiB; pipe it through `tail` first");
    Ok(given(&clean(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))))
}

fn print(failure: &Failure, fix: &Fix, is_latest: bool, full: bool, width: usize) {
    let likeness = match (is_latest, failure.same) {
        (true, _) => "This very failure",
        (_, true) => "The same error",
        _ => "A similar error",
    };
    outln!(
        "\n{BOLD}{likeness}{BOLD:#}  {CYAN}{}{CYAN:#}  {DIM}{}{DIM:#}  {}",
        short_id(&failure.session_id),
        when(failure.time),
        clip(project::name(&failure.project), 40),
    );
    if let Some(error) = failure.error.as_ref().filter(|_| !failure.same) {
        outln!("  {DIM}{}{DIM:#}", clip(error, width));
    }
    // The last steps are the likeliest to have helped.
    let skipped = if full { 0 } else { fix.steps.len().saturating_sub(STEPS) };
    if skipped > 0 {
        outln!("  {DIM}… {} (--full shows all){DIM:#}", count(skipped, "earlier step"));
    }
    for step in &fix.steps[skipped..] {
        match step {
            Step::Ran { command, .. } => outln!("  Ran      {}", clip(command, width)),
            Step::FailedAgain { .. } => outln!("  {RED}It still failed.{RED:#}"),
            Step::Changed { file, diff, .. } => {
                outln!("  Changed  {}", clip(file, width));
                print_diff(&clean(diff), full);
            }
        }
    }
    if fix.steps.iter().all(|step| matches!(step, Step::FailedAgain { .. })) {
        outln!("  No change and no other command is recorded in between.");
    }
    outln!("  {GREEN}Passed{GREEN:#}   {}", clip(&failure.command, width));
}

fn print_diff(diff: &str, full: bool) {
    let lines = Vec::from_iter(diff.lines().filter(|line| full || line.starts_with(['+', '-'])));
    let shown = if full { lines.len() } else { lines.len().min(DIFF_LINES) };
    for line in &lines[..shown] {
        let style = diff_style(line);
        outln!("      {style}{line}{style:#}");
    }
    if shown < lines.len() {
        outln!(
            "      {DIM}… {} (--full shows more){DIM:#}",
            count(lines.len() - shown, "more line")
        );
    }
}
