//! What a hook costs: with the daemon there, gone, and yet to be started.

use std::io::{Read, Write};
use std::os::unix::net::UnixListener;

use anyhow::{Result, ensure};

use crate::daemon::{BARE_INSERT, bare_database};
use crate::events::{self, KINDS, SESSION};
use crate::report::Figure;
use crate::sandbox::{HOOK, Sandbox};
use crate::timing::{CAT, against_cat, race, time};

const ROUNDS: usize = 2100;
const SPOOLED: &str = "some events went through the spool; is the machine busy?";

/// Each with its name and its target. `scripts/bench.sh` builds the static one where it can.
fn clients() -> Vec<(&'static str, String, f64)> {
    let fixed = std::env::var("PITCREW_BENCH_STATIC").ok().map(|path| ("static", path, 1.45));
    [("dynamic", HOOK.to_owned(), 1.6)].into_iter().chain(fixed).collect()
}

pub fn live(sandbox: &Sandbox) -> Result<Vec<Figure>> {
    time(sandbox.command(HOOK), &events::event(sandbox, "SessionStart").to_string())?;
    let spool_before = sandbox.spool_stamp();
    let (mut figures, mut sent) = (Vec::new(), 0);
    for (linking, client, target) in clients() {
        for (kind, event) in KINDS {
            let payloads: Vec<_> = (sent..sent + ROUNDS).map(|it| event(sandbox, it)).collect();
            sandbox.settle()?;
            let [hook, cat] = against_cat(sandbox, &client, &payloads)?;
            figures
                .push(hook.against(&cat, format!("{kind}, {linking}, median"), 50).at_most(target));
            figures.push(hook.against(&cat, format!("{kind}, {linking}, 99th"), 99).at_most(2.5));
        }
        sent += ROUNDS;
    }
    if sandbox.spool_stamp() != spool_before {
        eprintln!("{SPOOLED}");
    }
    expect_handled(sandbox, sent)?;
    if let Some(baseline) = Sandbox::baseline()? {
        figures.extend(against_baseline(&Sandbox::start()?, &baseline)?);
    }
    Ok(figures)
}

/// The least that a hook can cost if it waits for a commit: the daemon's place is taken by a thread that
/// inserts the request into bare SQLite, and answers.
pub fn floor(sandbox: &Sandbox) -> Result<Vec<Figure>> {
    sandbox.ask(&["daemon", "stop"])?;
    let (listener, db) = (UnixListener::bind(sandbox.paths().socket()?)?, bare_database(sandbox)?);
    let clients = clients();
    let requests = ROUNDS * clients.len();
    let server = std::thread::spawn(move || -> Result<()> {
        let (mut insert, mut buffer) = (db.prepare(BARE_INSERT)?, [0; 16 << 10]);
        for stream in listener.incoming().take(requests) {
            let mut stream = stream?;
            let length = stream.read(&mut buffer)?;
            ensure!(buffer[..length].ends_with(b"}"), "a request came in parts");
            insert.execute([str::from_utf8(&buffer[..length])?])?;
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")?;
        }
        Ok(())
    });
    let payloads: Vec<_> = (0..ROUNDS).map(|it| events::tool(sandbox, it)).collect();
    let mut figures = Vec::new();
    for (linking, client, _) in clients {
        let [hook, cat] = against_cat(sandbox, &client, &payloads)?;
        figures.push(hook.against(&cat, format!("tool, {linking}, median"), 50));
    }
    server.join().expect("it does not panic").map(|()| figures)
}

/// Both sandboxes are new, so that the two databases grow alike. A `cat` follows each hook, so that
/// neither build is timed right behind the other's event.
fn against_baseline(ours: &Sandbox, baseline: &Sandbox) -> Result<Vec<Figure>> {
    let both = [ours, baseline];
    for sandbox in both {
        time(sandbox.hook(), &events::event(sandbox, "SessionStart").to_string())?;
    }
    let spools_before = both.map(Sandbox::spool_stamp);
    let mut figures = Vec::new();
    for (kind, event) in KINDS {
        let payloads = both.map(|sandbox| Vec::from_iter((0..ROUNDS).map(|it| event(sandbox, it))));
        both.into_iter().try_for_each(Sandbox::settle)?;
        let hook = |side: usize, round: usize| time(both[side].hook(), &payloads[side][round]);
        let cat = |round: usize| time(ours.command(CAT), &payloads[0][round]);
        let [new, _, old, _] = race(ROUNDS, [&|it| hook(0, it), &cat, &|it| hook(1, it), &cat])?;
        for (name, percent) in [("median", 50), ("99th", 99)] {
            let name = format!("{kind} / baseline, {name}");
            figures.push(Figure::growth(name, new.percentile(percent), old.percentile(percent)));
        }
    }
    if both.map(Sandbox::spool_stamp) != spools_before {
        eprintln!("{SPOOLED}");
    }
    both.into_iter().try_for_each(|sandbox| expect_handled(sandbox, ROUNDS))?;
    Ok(figures)
}

/// A hook that did less than its work would look fast.
fn expect_handled(sandbox: &Sandbox, of_each_kind: usize) -> Result<()> {
    sandbox.settle()?;
    for kind in ["tool", "prompt", "reply"] {
        sandbox.expect_stored(kind, of_each_kind)?;
    }
    ensure!(sandbox.ask(&["model", "usage"])?["calls_today"] != 0, "no Stop reached the model");
    Ok(())
}

pub fn spooling(sandbox: &Sandbox) -> Result<Vec<Figure>> {
    let payloads: Vec<_> = (0..ROUNDS).map(|it| events::tool(sandbox, it)).collect();
    sandbox.ask(&["daemon", "stop"])?;
    let [hook, cat] = against_cat(sandbox, HOOK, &payloads)?;
    ensure!(sandbox.ask(&["status"])?["spooled"] == ROUNDS, "not every event was spooled");
    sandbox.ask(&["daemon", "start"])?;
    sandbox.settle()?;
    sandbox.expect_stored("tool", ROUNDS)?;
    Ok(vec![hook.against(&cat, "tool, dynamic, median", 50).at_most(2.0)])
}

pub fn cold_start(sandbox: &Sandbox) -> Result<Vec<Figure>> {
    const STARTS: usize = 40;
    let payload = |round: usize| {
        events::event(sandbox, "SessionStart").to_string().replace(SESSION, &round.to_string())
    };
    let start = |round| {
        sandbox.ask(&["daemon", "stop"])?;
        time(sandbox.command(HOOK), &payload(round))
    };
    let [hook, cat] = race(STARTS, [&start, &|round| time(sandbox.command(CAT), &payload(round))])?;
    let sessions = sandbox.ask(&["sessions", "--limit", "1000"])?["items"].as_array().map(Vec::len);
    ensure!(sessions == Some(STARTS), "{sessions:?} sessions were stored");
    Ok(vec![hook.against(&cat, "SessionStart, median", 50).at_most(40.0)])
}
