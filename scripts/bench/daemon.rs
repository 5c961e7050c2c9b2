//! The daemon itself: how much it takes in, what it holds, and how still it keeps. Linux only.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use pitcrew::for_tests::spooled;
use rusqlite::Connection;
use serde_json::json;

use crate::events::{self, SESSION};
use crate::report::Figure;
use crate::sandbox::{HOOK, Sandbox};
use crate::timing::time;

pub const BARE_INSERT: &str = "INSERT INTO events (payload) VALUES (?)";
const CALLERS: usize = 16;
const EVENTS: usize = 100_000;
/// The sides take turns, so that a change in load falls on all alike.
const TURNS: usize = 10;
const WATCH: Duration = Duration::from_secs(20);

pub fn idle(sandbox: &Sandbox) -> Result<Vec<Figure>> {
    std::thread::sleep(Duration::from_secs(2));
    let new = Figure::memory("memory, newly started", sandbox.daemon_kib("VmRSS")?);
    // A session that waits for its user, as one mostly does.
    let start = events::event(sandbox, "SessionStart").to_string();
    let turn = (0..797).map(|it| events::tool(sandbox, it));
    let stop = events::stop(sandbox, 0).replace("I ran", "📢 Done.\\n\\nI ran");
    for payload in [start, events::prompt(sandbox, 0)].into_iter().chain(turn).chain([stop]) {
        time(sandbox.command(HOOK), &payload)?;
    }
    sandbox.settle()?;
    let pid = sandbox.daemon_pid()?;
    std::thread::sleep(WATCH);
    let before = switches(pid)?;
    std::thread::sleep(WATCH);
    let wake_ups =
        Figure::rate("wake-ups, session open", switches(pid)?.saturating_sub(before), WATCH);
    let (open, own) = (sandbox.daemon_kib("VmRSS")?, sandbox.daemon_kib("RssAnon")?);
    Ok(vec![
        new,
        Figure::memory("memory, after 800 events", open),
        Figure::memory("  of which private", own).at_most(6.0),
        wake_ups.at_most(1.0),
    ])
}

/// How often its threads have gone to sleep.
fn switches(pid: i32) -> Result<usize> {
    let of_thread = |task: fs::DirEntry| {
        let status = fs::read_to_string(task.path().join("status")).ok()?;
        status.lines().find_map(|line| {
            line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse::<usize>().ok()
        })
    };
    Ok(fs::read_dir(format!("/proc/{pid}/task"))?.flatten().filter_map(of_thread).sum())
}

/// A table with no index, in a database with the daemon's two settings.
pub fn bare_database(sandbox: &Sandbox) -> Result<Connection> {
    let bare = Connection::open(sandbox.project().join("bare.db"))?;
    bare.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
         CREATE TABLE events (id INTEGER PRIMARY KEY, payload TEXT NOT NULL)",
    )?;
    Ok(bare)
}

pub fn load(sandbox: &Sandbox) -> Result<Vec<Figure>> {
    let bare = bare_database(sandbox)?;
    let mut insert = bare.prepare(BARE_INSERT)?;
    let baseline = Sandbox::baseline()?;
    let [mut ours, mut of_baseline, mut of_sqlite] = [Duration::ZERO; 3];
    for turn in 0..TURNS {
        let payloads = payloads_of_turn(sandbox, turn);
        ours += take_in(sandbox, &payloads)?;
        if let Some(baseline) = &baseline {
            of_baseline += take_in(baseline, &payloads_of_turn(baseline, turn))?;
        }
        let start = Instant::now();
        payloads.iter().try_for_each(|payload| insert.execute([payload]).map(drop))?;
        of_sqlite += start.elapsed();
    }
    sandbox.expect_stored("tool", EVENTS)?;
    let mut figures = vec![Figure::rate("16 callers", EVENTS, ours)];
    if let Some(baseline) = baseline {
        baseline.expect_stored("tool", EVENTS)?;
        figures.push(Figure::rate("16 callers, baseline", EVENTS, of_baseline));
        figures.push(Figure::growth("our rate over baseline's", of_baseline, ours));
    }
    analyse(sandbox)?;
    std::thread::sleep(WATCH);
    figures.extend([
        Figure::rate("bare SQLite", EVENTS, of_sqlite),
        Figure::growth("ours over bare", of_sqlite, ours).at_least(0.3),
        Figure::memory("memory, after an analysis", sandbox.daemon_kib("VmRSS")?),
        Figure::memory("  of which private", sandbox.daemon_kib("RssAnon")?).at_most(20.0),
    ]);
    Ok(figures)
}

fn payloads_of_turn(sandbox: &Sandbox, turn: usize) -> Vec<String> {
    let numbers = turn * EVENTS / TURNS..(turn + 1) * EVENTS / TURNS;
    let of_caller =
        |it: usize| events::tool(sandbox, it).replace(SESSION, &format!("caller-{}", it % CALLERS));
    numbers.map(of_caller).collect()
}

/// Returns how long the callers took to have every payload stored. The daemon is then left to finish
/// its jobs, so that they do not slow whatever is timed next.
fn take_in(sandbox: &Sandbox, payloads: &[String]) -> Result<Duration> {
    let start = Instant::now();
    std::thread::scope(|scope| {
        let share = |caller| payloads.iter().skip(caller).step_by(CALLERS);
        let callers =
            Vec::from_iter((0..CALLERS).map(|it| scope.spawn(move || call(sandbox, share(it)))));
        callers.into_iter().try_for_each(|it| it.join().expect("no caller panics"))
    })?;
    // An event that was spooled counts once it is stored.
    while spooled(&sandbox.paths()).next().is_some() {
        std::thread::sleep(Duration::from_millis(1));
    }
    let took = start.elapsed();
    sandbox.settle()?;
    Ok(took)
}

/// On one connection. An HTTP library would take more of the processors than the daemon does.
fn call<'a>(sandbox: &Sandbox, payloads: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut stream = BufReader::new(UnixStream::connect(sandbox.paths().socket()?)?);
    let mut answer = Vec::new();
    for payload in payloads {
        let head = "POST /api/events HTTP/1.1\r\nHost: localhost\r\nContent-Length:";
        stream
            .get_mut()
            .write_all(format!("{head} {}\r\n\r\n{payload}", payload.len()).as_bytes())?;
        answer.clear();
        while !answer.ends_with(b"{}") && !answer.ends_with(b"\"}") && !answer.ends_with(b"}}") {
            let chunk = stream.fill_buf()?;
            ensure!(!chunk.is_empty(), "the daemon hung up");
            answer.extend(chunk);
            let length = chunk.len();
            stream.consume(length);
        }
        ensure!(
            answer.starts_with(b"HTTP/1.1 20"),
            "not taken: {}",
            String::from_utf8_lossy(&answer)
        );
    }
    Ok(())
}

/// A file for each grammar, without the model, which never answers.
fn analyse(sandbox: &Sandbox) -> Result<()> {
    for (name, content) in [
        ("a.rs", include_str!("daemon.rs")),
        ("a.py", include_str!("../../tests/e2e/mock_api.py")),
        ("a.js", include_str!("../../daemon/src/web/assets/app.js")),
        ("a.ts", include_str!("../../daemon/src/web/assets/app.js")),
        ("a.go", "package a\n\nfunc run(f *File) {\n\tdefer f.Close()\n\tgo work(f)\n}\n"),
    ] {
        let path = sandbox.project().join(name);
        fs::write(&path, content)?;
        let mut event = events::event(sandbox, "PostToolUse");
        event["tool_name"] = json!("Write");
        event["tool_input"] = json!({"file_path": path, "content": content});
        event["tool_response"] = json!({"type": "create"});
        time(sandbox.command(HOOK), &event.to_string())?;
    }
    sandbox.ask(&["model", "use", "none"])?;
    let concepts =
        sandbox.ask(&["learn", "analyze", SESSION])?["concepts"].as_array().map(Vec::len);
    concepts.filter(|count| *count > 0).map(drop).context("the analysis found nothing")
}
