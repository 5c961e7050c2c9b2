//! `pitcrew undo`. It needs no daemon, and no repository.

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anstyle::Style;
use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;

use super::output::{CYAN, DIM, YELLOW, print_json, short_path, table, when};
use crate::guard::display::{display_name, short_list};
use crate::guard::git::Git;
use crate::guard::loss::repo::Repo;
use crate::guard::snapshot::scope::Scope;
use crate::guard::snapshot::storage::{self, Snapshot, Store};
use crate::guard::snapshot::{Restored, prune, restore};
use crate::shared::paths::Paths;
use crate::text::{count, one_line};
use crate::time::Time;

/// The list shows this many silent saves, so that they do not bury the snapshots of questions.
const SILENT_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The snapshot, or the start of its id [default: this work tree's latest]
    id: Option<String>,
    /// List this repository's snapshots, newest first
    #[arg(long, conflicts_with_all = ["id", "yes", "dry_run"])]
    list: bool,
    /// List every silent save too, and the snapshots of every project
    #[arg(long, requires = "list")]
    all: bool,
    /// Say what would come back, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub(super) fn run(paths: &Paths, args: &Args, json: bool) -> Result<()> {
    // The shell still knows the name of a folder that has been deleted under it.
    let cwd = std::env::current_dir().ok().or_else(|| std::env::var_os("PWD").map(PathBuf::from));
    let cwd = cwd.filter(|it| it.is_absolute()).unwrap_or("/".into());
    let deadline = Instant::now() + Duration::from_secs(3600);
    let repo = Repo::open(Git::new(&cwd, deadline)).ok().flatten();
    let local = repo.iter().map(Store::in_repository);
    let stores: Vec<Store> = local.chain([Store::in_data_folder(paths)]).collect();
    if !args.dry_run {
        stores.iter().for_each(|store| prune(store, Time::now()));
    }
    let (snapshots, scope) = (storage::list(&stores), Scope::new(&cwd, repo.as_ref()));
    if args.list {
        let listed =
            snapshots.iter().filter(|it| args.all || scope.is_near(it) || scope.adopts(it));
        return list(listed.collect(), args.all, !snapshots.is_empty(), json);
    }
    let own: Vec<&Snapshot> = snapshots.iter().filter(|it| scope.has(it)).collect();
    // Many silent saves are precautions, or are for a command that never ran.
    let is_idle = |it: &Snapshot| {
        it.silent && restore(repo.as_ref(), it, true, deadline).is_ok_and(|it| it.is_empty())
    };
    let latest = || own.iter().find(|it| !is_idle(it)).or(own.first()).copied();
    let snapshot = match &args.id {
        Some(id) => pick(&snapshots, id)?,
        None => latest().or_else(|| snapshots.iter().find(|it| scope.adopts(it))).context(
            "the guard has saved nothing in this work tree in the last 14 days; `pitcrew rewind` \
             takes back what an agent did by other means",
        )?,
    };
    if !args.yes && !args.dry_run {
        confirm(snapshot)?;
    }
    let restored = restore(repo.as_ref(), snapshot, args.dry_run, deadline)?;
    if json {
        return print_json(&restored);
    }
    let mut older = own.into_iter().skip_while(|it| it.id != snapshot.id).skip(1);
    print_restored(&restored);
    if restored.is_empty() {
        print_offer("The one before it", older.clone().next());
        outln!("`pitcrew rewind` takes back what an agent did by other means.");
    }
    if snapshot.silent {
        print_offer(
            "The last snapshot before a command that the guard asked about",
            older.find(|it| !it.silent && it.cause != "undo"),
        );
    }
    Ok(())
}

fn list(mut snapshots: Vec<&Snapshot>, all: bool, has_others: bool, json: bool) -> Result<()> {
    if json {
        return print_json(&serde_json::json!({"items": snapshots, "next": null}));
    }
    if snapshots.is_empty() {
        match has_others {
            true => outln!(
                "There are no snapshots here. `pitcrew undo --list --all` shows those of other projects."
            ),
            false => outln!("There are no snapshots here."),
        }
        return Ok(());
    }
    let mut silent = 0;
    snapshots.retain(|it| {
        silent += usize::from(it.silent);
        all || !it.silent || silent <= SILENT_SHOWN
    });
    let row = |snapshot: &Snapshot| {
        [
            (CYAN, snapshot.id.clone()),
            (DIM, when(snapshot.time)),
            (if snapshot.silent { DIM } else { Style::new() }, snapshot.cause.clone()),
            (DIM, short_path(&snapshot.work_tree)),
            (DIM, ByteSize(snapshot.bytes).to_string()),
            (Style::new(), snapshot.what.clone()),
        ]
    };
    table(
        ["ID", "TAKEN", "BEFORE", "IN", "SIZE", "HOLDS"],
        snapshots.into_iter().map(row).collect(),
    );
    if !all && silent > SILENT_SHOWN {
        outln!("{DIM}Add --all for {}.{DIM:#}", count(silent - SILENT_SHOWN, "older silent save"));
    }
    Ok(())
}

fn pick<'a>(snapshots: &'a [Snapshot], id: &str) -> Result<&'a Snapshot> {
    let mut matches = snapshots.iter().filter(|snapshot| snapshot.id.starts_with(id));
    let hint = "`pitcrew undo --list` shows them";
    let found = matches.next().with_context(|| format!("there is no snapshot {id}; {hint}"))?;
    ensure!(matches.next().is_none(), "several snapshots start with {id}; {hint}");
    Ok(found)
}

/// Asks the user to confirm. It writes to stderr, so that `--json` output stays JSON.
fn confirm(snapshot: &Snapshot) -> Result<()> {
    let (id, place) = (one_line(&snapshot.id, 40), short_path(&snapshot.work_tree));
    eprintln!("Snapshot {id} of {place} ({}):", when(snapshot.time));
    eprintln!("  {}", one_line(&snapshot.what, 1000));
    ensure!(stdin().is_terminal(), "there is no terminal to ask on; add --yes to restore it");
    eprint!("Restore it? Whatever it overwrites is saved first. [y/N] ");
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was changed");
    Ok(())
}

fn print_restored(restored: &Restored) {
    let kinds = [
        ("work trees", &restored.work_trees),
        ("files", &restored.files),
        ("index", &restored.index),
        ("refs", &restored.refs),
        ("stashes", &restored.stashes),
    ];
    let names = |names: &[String]| short_list(&names.iter().map(display_name).collect::<Vec<_>>());
    let id = display_name(&restored.id);
    match !restored.is_empty() {
        true if restored.dry_run => outln!("Snapshot {id} would restore:"),
        true => outln!("Restored snapshot {id}."),
        false if restored.not_restored.is_empty() => {
            outln!("Everything in snapshot {id} is already in place.")
        }
        false => {}
    }
    for (kind, list) in kinds.into_iter().filter(|(_, list)| !list.is_empty()) {
        outln!("  {DIM}{kind:10}{DIM:#}  {}", names(list));
    }
    if !restored.not_restored.is_empty() {
        let list = names(&restored.not_restored);
        outln!("{YELLOW}Not restored{YELLOW:#}, as the repository or its history is gone: {list}.");
        outln!("If a snapshot holds `.git`, restore that one first.");
    }
    if let Some(id) = &restored.saved {
        outln!("`pitcrew undo {id}` puts back what this overwrote.");
    }
}

fn print_offer(which: &str, snapshot: Option<&Snapshot>) {
    if let Some(Snapshot { id, time, what, .. }) = snapshot {
        outln!("{which} ({}) holds {}.", when(*time), one_line(what, 200));
        outln!("`pitcrew undo {}` restores that.", display_name(id));
    }
}
