//! The session log and the tool outputs: which lines are due, and writing each of them once.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::json;

use super::{daily, layout};
use crate::event::Agent;
use crate::jobs::{self, Handler, Resources, Run};
use crate::record::forget::Lock;
use crate::record::lookup;
use crate::time::Time;

pub(super) const APPEND: Handler =
    Handler { kind: "journal", time_limit: Duration::from_secs(600), max_tries: 5, run };

/// Runs are this far apart at least, so that a burst of calls shares one job and a few commits.
const PACE: Duration = Duration::from_millis(500);
/// How many items are looked at in one transaction, and how many lines are written in one.
const SPAN: u32 = 1000;
const BATCH: u32 = 100;

/// Whether this daemon has been through all lines that were due. Until then each is looked for in its
/// file first, because a restored backup does not know which lines were written after it was made.
static HAS_CAUGHT_UP: AtomicBool = AtomicBool::new(false);

struct Line {
    id: i64,
    path: PathBuf,
    text: String,
    /// The file and the hash of an earlier try, which may have got as far as the file.
    tried: Option<(String, i64)>,
}

/// For each file that a run has read, the counts of [`unclaimed_lines`]. A file is read only once in a run.
type Unclaimed = HashMap<String, HashMap<i64, i64>>;

pub(super) fn is_journaled(agent: Agent, tool: &str) -> bool {
    agent.facts().journaled_tools.contains(&tool)
}

/// Queues the job that writes a call's line. While that job is waiting already, this writes nothing.
pub(super) fn follow_call(
    db: &Connection,
    session: i64,
    use_id: Option<&str>,
    time: Time,
    now: Time,
) -> Result<()> {
    let watermark = match progress(db)? {
        Some(item) => item,
        None => {
            let item = lookup::id_before_call_at(db, time)?;
            db.execute("INSERT INTO journal_progress (only, item) VALUES (1, ?)", [item])?;
            item
        }
    };
    // If a transcript brought the call before its hook did, the job has passed it over as imported.
    let early = use_id.map(|id| lookup::transcribed_call(db, session, id)).transpose()?.flatten();
    if let Some(call) = early.filter(|call| call.item <= watermark) {
        let sql = "SELECT 1 FROM journal_lines WHERE session = ? AND item = ?";
        if !db.prepare_cached(sql)?.exists([session, call.item])? {
            add(db, session, Some(call.item), call.time)?;
        }
    }
    jobs::enqueue(db, APPEND.kind, "", now, jobs::SHORTLY)
}

/// Drops the watermark, so that switching tool outputs on again does not write what happened meanwhile.
pub(super) fn stop_following(db: &Connection) -> Result<()> {
    db.prepare_cached("DELETE FROM journal_progress WHERE only = 1")?.execute([])?;
    Ok(())
}

pub(super) fn log_start(db: &Connection, session: i64, time: Time, now: Time) -> Result<()> {
    add(db, session, None, time)?;
    jobs::enqueue(db, APPEND.kind, "", now, Duration::ZERO)
}

fn add(db: &Connection, session: i64, item: Option<i64>, time: Time) -> Result<()> {
    db.prepare_cached("INSERT INTO journal_lines (session, item, time) VALUES (?, ?, ?)")?
        .execute(params![session, item, time])?;
    Ok(())
}

fn progress(db: &Connection) -> Result<Option<i64>> {
    let mut find = db.prepare_cached("SELECT item FROM journal_progress")?;
    Ok(find.query_row([], |row| row.get(0)).optional()?)
}

fn run(run: &Run) -> Result<()> {
    static LAST_RUN: Mutex<Option<Instant>> = Mutex::new(None);
    let last_run = *LAST_RUN.lock();
    std::thread::sleep(last_run.map_or(Duration::ZERO, |it| PACE.saturating_sub(it.elapsed())));
    let written = catch_up(run);
    *LAST_RUN.lock() = Some(Instant::now());
    written
}

fn catch_up(run: &Run) -> Result<()> {
    while run.resources.store.write_bulk(claim_calls)? {
        run.check_time()?;
    }
    // One file that cannot be written must not hold up the lines of the others.
    let (mut after, mut trouble, mut unclaimed) = (0, Ok(()), Unclaimed::new());
    loop {
        let _no_forgetting = Lock::take();
        let due = run.resources.store.read(|db| due(db, &run.resources, after))?;
        let Some((last, _)) = due.last() else {
            HAS_CAUGHT_UP.store(true, Ordering::Relaxed);
            return trouble;
        };
        after = *last;
        trouble = trouble.and(write(&run.resources, due, &mut unclaimed));
        run.check_time()?;
    }
}

/// Makes lines due for the calls past the watermark. Says whether there may be more.
fn claim_calls(db: &Connection) -> Result<bool> {
    let Some(after) = progress(db)? else { return Ok(false) };
    let (calls, reached) = lookup::delivered_calls(db, is_journaled, after, SPAN)?;
    calls.iter().try_for_each(|call| add(db, call.session, Some(call.item), call.time))?;
    db.prepare_cached("UPDATE journal_progress SET item = ?")?.execute([reached])?;
    Ok(reached - after >= SPAN.into())
}

/// Returns the next unwritten rows. Each comes with its line, unless its call has left the record.
fn due(db: &Connection, resources: &Resources, after: i64) -> Result<Vec<(i64, Option<Line>)>> {
    let loaded = resources.config.current();
    let mut select = db.prepare_cached(
        "SELECT line.id, session, item, time, path, hash FROM journal_lines AS line
         LEFT JOIN journal_files ON journal_files.id = file
         WHERE NOT written AND line.id > ? ORDER BY line.id LIMIT ?",
    )?;
    let rows = select.query_and_then(params![after, BATCH], |row| {
        let (id, time) = (row.get("id")?, row.get("time")?);
        let root = layout::root(db, row.get("session")?, &loaded.config.journal, &resources.paths)?;
        let stamp = layout::stamp(time);
        let (path, text) = match row.get("item")? {
            None => (layout::session_log(&root, time), format!("{stamp} - Session started")),
            Some(item) => {
                let Some(call) = lookup::call(db, item)? else { return Ok((id, None)) };
                let line = json!({
                    "timestamp": stamp,
                    "tool": call.tool,
                    "input": call.input,
                    "output": call.output,
                    "session": call.session_id,
                });
                (layout::tool_outputs(&root, time), line.to_string())
            }
        };
        let tried = row.get::<_, Option<String>>("path")?.zip(row.get("hash")?);
        Ok((id, Some(Line { id, path, text, tried })))
    })?;
    rows.collect()
}

fn write(
    resources: &Resources,
    due: Vec<(i64, Option<Line>)>,
    unclaimed: &mut Unclaimed,
) -> Result<()> {
    let store = &resources.store;
    let mut done: Vec<i64> = due.iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
    let lines: Vec<Line> = due.into_iter().filter_map(|it| it.1).collect();
    let arrived = store.read(|db| arrived(db, &lines, unclaimed))?;
    let mut by_file = BTreeMap::<&Path, Vec<&Line>>::new();
    for line in lines.iter().filter(|line| !arrived.contains(&line.id)) {
        by_file.entry(&line.path).or_default().push(line);
    }
    // A line that an earlier try appended keeps the file and the hash that it was written with.
    let mut to_announce = lines.iter().filter(|it| it.tried.is_none() || !arrived.contains(&it.id));
    store.write_bulk(|db| to_announce.try_for_each(|line| announce(db, line)))?;
    done.extend(&arrived);
    let mut trouble = Ok(());
    for (path, lines) in by_file {
        let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
        let is_retry = lines.iter().any(|line| line.tried.is_some());
        let mended = if is_retry { daily::mend(path, &texts) } else { Ok(()) };
        match mended.and_then(|()| daily::append(path, &texts)) {
            Ok(()) => done.extend(lines.iter().map(|line| line.id)),
            failed => trouble = failed.with_context(|| format!("cannot write {}", path.display())),
        }
    }
    store.write_bulk(|db| {
        let mut mark = db.prepare_cached("UPDATE journal_lines SET written = 1 WHERE id = ?")?;
        done.iter().try_for_each(|id| Ok(mark.execute([id]).map(drop)?))
    })?;
    trouble
}

/// Commits what is about to be appended, so that after a crash it can be looked for.
fn announce(db: &Connection, line: &Line) -> Result<()> {
    let path = line.path.to_string_lossy();
    db.prepare_cached("INSERT OR IGNORE INTO journal_files (path) VALUES (?)")?.execute([&path])?;
    db.prepare_cached(
        "UPDATE journal_lines SET file = (SELECT id FROM journal_files WHERE path = ?), hash = ?
         WHERE id = ?",
    )?
    .execute(params![path, daily::hash(line.text.as_bytes()), line.id])?;
    Ok(())
}

/// Returns the lines that are in their files already. Equal lines are counted, since two may be due.
fn arrived(db: &Connection, lines: &[Line], unclaimed: &mut Unclaimed) -> Result<Vec<i64>> {
    let mut arrived = Vec::new();
    for line in lines {
        let (path, hash) = match &line.tried {
            Some(tried) => tried.clone(),
            None if HAS_CAUGHT_UP.load(Ordering::Relaxed) => continue,
            None => (line.path.to_string_lossy().into(), daily::hash(line.text.as_bytes())),
        };
        if !unclaimed.contains_key(&path) {
            unclaimed.insert(path.clone(), unclaimed_lines(db, &path)?);
        }
        let copies = unclaimed.get_mut(&path).and_then(|counts| counts.get_mut(&hash));
        if let Some(copies @ 1..) = copies {
            *copies -= 1;
            arrived.push(line.id);
        }
    }
    Ok(arrived)
}

/// Counts, by hash, the lines of a file that no written row accounts for.
fn unclaimed_lines(db: &Connection, path: &str) -> Result<HashMap<i64, i64>> {
    let mut counts = HashMap::new();
    // A file that cannot be read cannot be appended to either, and that error is the one told.
    let _ = daily::read(Path::new(path), |line| *counts.entry(daily::hash(line)).or_default() += 1);
    if !counts.is_empty() {
        let mut written = db.prepare_cached(
            "SELECT hash FROM journal_lines
             WHERE written AND file = (SELECT id FROM journal_files WHERE path = ?)",
        )?;
        for hash in written.query_map([path], |row| row.get(0))? {
            *counts.entry(hash?).or_default() -= 1;
        }
    }
    Ok(counts.into_iter().filter(|(_, count)| *count > 0).collect())
}
