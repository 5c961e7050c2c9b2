//! One run: sessions on their own threads, kept in step with the faults.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use pitcrew::shared::lock::{self, Holder, Role};

use super::faults::Fault;
use super::plan::{self, Settings};
use super::traffic::{self, SESSIONS, Sent};
use crate::harness::install::Install;
use crate::harness::{Home, eventually, run};

const PROJECT: &str = "shop";
/// All that is off by default. Each server takes requests and answers none.
const EVERY_FEATURE: &str = "
inbox = { titles = true, answers = true, webhook = 'URL' }
recall = { handoff = 'always', on_failure = true }
voice = { enabled = true, backend = 'command', command = ['true'] }
model = { provider = 'openai', name = 'mock', base_url = 'URL' }
otlp = { endpoint = 'URL', content = true }
phone = { server = 'URL', topic = 'messages-to-the-phone', reply_topic = 'taps-from-the-phone' }
usage.daily_budget = 1
retention.max_size = 'none'
";

pub struct Stage {
    _silent_server: TcpListener,
    pub home: Home,
    pub settings: Settings,
    /// Oldest first.
    installs: Mutex<Vec<Install>>,
    progress: Mutex<Progress>,
    progressed: Condvar,
    /// Odd while the disk is full.
    disk_changes: AtomicUsize,
    starts_by_hand: AtomicUsize,
}

#[derive(Default)]
struct Progress {
    allowed: usize,
    begun: usize,
    finished: usize,
    abandoned: bool,
}

pub struct History {
    pub sent: Vec<Sent>,
    pub faults: BTreeMap<Fault, usize>,
    /// How often a fault was due, and the hooks had not brought a daemon back.
    pub starts_by_hand: usize,
}

/// Frees the other threads if this one panics, so that a failure does not hang.
struct AbandonOnPanic<'a>(&'a Stage);

impl Drop for AbandonOnPanic<'_> {
    fn drop(&mut self) {
        self.0.update(|it| it.abandoned |= std::thread::panicking());
    }
}

impl Stage {
    pub fn new(settings: Settings) -> Stage {
        let home = Home::new();
        if let Some(disk) = &settings.disk {
            std::os::unix::fs::symlink(disk, home.root.join(".local")).unwrap();
        }
        traffic::divert_hook_log(&home);
        home.write(&format!("{PROJECT}/a.txt"), "for a checkpoint to hold");
        home.git(PROJECT, &["init"]);
        let silent_server = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", silent_server.local_addr().unwrap());
        home.write_config(&EVERY_FEATURE.replace("URL", &url));
        assert!(pitcrew::config::load_once(&home.paths.config_file).problems.is_empty());
        let stage = Stage {
            _silent_server: silent_server,
            home,
            settings,
            installs: Mutex::default(),
            progress: Mutex::default(),
            progressed: Condvar::new(),
            disk_changes: AtomicUsize::new(0),
            starts_by_hand: AtomicUsize::new(0),
        };
        stage.install_next_version();
        stage.start_daemon();
        stage
    }

    /// Returns once every hook has ended and the spool is empty.
    pub fn play(&self) -> History {
        let (sent, faults) = std::thread::scope(|scope| {
            let sessions: Vec<_> =
                (0..SESSIONS).map(|index| scope.spawn(move || self.session(index))).collect();
            let faults = self.conduct();
            (sessions.into_iter().flat_map(|it| it.join().unwrap()).collect(), faults)
        });
        self.start_daemon();
        // After a long run, this can take longer than one wait allows.
        let mut left = self.home.spooled();
        while left > 0 {
            left = eventually("the spool shrinks", || {
                Some(self.home.spooled()).filter(|it| *it < left)
            });
        }
        History { sent, faults, starts_by_hand: self.starts_by_hand.load(SeqCst) }
    }

    fn conduct(&self) -> BTreeMap<Fault, usize> {
        let _guard = AbandonOnPanic(self);
        // Sessions may run a little ahead, so that a fault finds hooks in flight, but not so far
        // that they use up its events while it is being set up.
        let advance_to = |count| {
            self.update(|it| it.allowed = count + SESSIONS);
            drop(self.wait_until(|it| it.finished >= count));
        };
        let mut struck = BTreeMap::new();
        for round in plan::rounds(&self.settings) {
            let mut cures = Vec::new();
            for (at, fault) in round.strikes {
                advance_to(at);
                cures.push(fault.strike(self));
                *struck.entry(fault).or_default() += 1;
            }
            advance_to(round.heal_at);
            cures.into_iter().rev().for_each(|cure| cure());
            println!("{} events sent, {} in the spool", round.heal_at, self.home.spooled());
        }
        advance_to(self.settings.events);
        struck
    }

    fn session(&self, index: usize) -> Vec<Sent> {
        let _guard = AbandonOnPanic(self);
        let (mut all, project) = (Vec::new(), self.home.root.join(PROJECT));
        while let Some(number) = self.take_number() {
            let payload = traffic::payload(self.settings.seed, index, number, &project);
            let disk_before = self.disk_changes.load(SeqCst);
            let mut sent = traffic::send(&self.home, &self.client(index), number, &payload);
            sent.met_full_disk =
                disk_before % 2 == 1 || self.disk_changes.load(SeqCst) != disk_before;
            self.update(|it| it.finished += 1);
            all.push(sent);
        }
        all
    }

    /// From one counter, so that every session stays busy to the end.
    fn take_number(&self) -> Option<usize> {
        let events = self.settings.events;
        let mut progress = self.wait_until(|it| it.begun < it.allowed || it.begun == events);
        let number = Some(progress.begun).filter(|number| *number < events)?;
        progress.begun += 1;
        Some(number)
    }

    /// Two sessions stay a version behind, as one does that began before an upgrade.
    fn client(&self, session: usize) -> PathBuf {
        let installs = self.installs.lock();
        installs[(installs.len() - 1).saturating_sub(usize::from(session < 2))].hook.clone()
    }

    pub fn install_next_version(&self) {
        let releases = self.installs.lock().len() as u32;
        let install = Install::new(&self.home, &self.settings.programs, releases);
        self.installs.lock().push(install);
    }

    /// A fault counts only if there is a daemon to suffer it.
    pub fn daemon(&self) -> Holder {
        let began = Instant::now();
        loop {
            if let Some(daemon) = lock::holder(&self.home.paths, Role::Owner) {
                return daemon;
            }
            if began.elapsed() > Duration::from_secs(1) {
                self.starts_by_hand.fetch_add(1, SeqCst);
                self.start_daemon();
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn start_daemon(&self) {
        let newest = self.installs.lock().last().unwrap().pitcrew.clone();
        run(self.home.command(newest).args(["daemon", "start"]), b"").ok();
    }

    /// To be called before the disk fills, and after it has room again.
    pub fn note_disk_change(&self) {
        self.disk_changes.fetch_add(1, SeqCst);
    }

    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.lock());
        self.progressed.notify_all();
    }

    fn wait_until(
        &self,
        reached: impl Fn(&Progress) -> bool,
    ) -> parking_lot::MutexGuard<'_, Progress> {
        let mut progress = self.progress.lock();
        self.progressed.wait_while(&mut progress, |it| !it.abandoned && !reached(it));
        assert!(!progress.abandoned, "another thread failed");
        progress
    }
}
