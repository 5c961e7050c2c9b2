//! A scratch home for each test, and the real programs run in it with a cleared environment.

pub mod browser;
#[cfg(target_os = "linux")]
pub mod clock;
pub mod events;
pub mod install;
mod leaks;
pub mod listener;
pub mod model;
pub mod ntfy;
pub mod waiting;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use pitcrew::shared::lock::{self, Role};
use pitcrew::shared::paths::Paths;
use serde_json::Value;

pub const PITCREW: &str = env!("CARGO_BIN_EXE_pitcrew");
pub const HOOK: &str = env!("CARGO_BIN_EXE_pitcrew-hook");

pub struct Home {
    /// `$HOME`, and the folder that programs run in.
    pub root: PathBuf,
    pub paths: Paths,
    _scratch: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// The output of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        let stdout = self.ok();
        serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error} in {stdout:?}"))
    }

    /// What a hook printed, `{}` for nothing. A hook must exit 0 and keep stderr empty.
    #[track_caller]
    pub fn reply(self) -> Value {
        assert_eq!((self.code, self.stderr.as_str()), (0, ""), "{self:#?}");
        if self.stdout.is_empty() { serde_json::json!({}) } else { self.json() }
    }
}

pub fn run(command: &mut Command, stdin: &[u8]) -> Run {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = spawn(piped);
    let mut input = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // So little fits into any pipe.
        if stdin.len() <= 4096 {
            let _ = input.write_all(stdin);
            drop(input);
        } else {
            scope.spawn(move || input.write_all(stdin));
        }
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// A program that a test has just copied is busy for as long as another test's fork holds it open.
pub fn spawn(command: &mut Command) -> std::process::Child {
    eventually("the program can be run", || match command.spawn() {
        Err(error) if error.kind() == std::io::ErrorKind::ExecutableFileBusy => None,
        spawned => Some(spawned.unwrap()),
    })
}

/// Waits for another process to get somewhere. The limit only ends a test that has failed.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Every regular file below a folder.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let expand = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_under(&entry.path()),
        Ok(kind) if kind.is_file() => vec![entry.path()],
        _ => vec![],
    };
    entries.flat_map(expand).collect()
}

/// A process that stands in for an agent, and ends when it is dropped.
pub struct StandIn(std::process::Child);

impl StandIn {
    pub fn new() -> StandIn {
        StandIn(spawn(Command::new("cat").stdin(Stdio::piped())))
    }

    pub fn pid(&self) -> String {
        self.0.id().to_string()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Home {
    pub fn new() -> Home {
        let scratch = tempfile::Builder::new().prefix("pc").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let paths = Paths {
            config_file: root.join(".config/pitcrew/config.toml"),
            data_dir: root.join(".local/share/pitcrew"),
        };
        Home { root, paths, _scratch: scratch }
    }

    /// Of someone who has started Claude Code once.
    pub fn with_claude() -> Home {
        let home = Home::new();
        fs::create_dir(home.root.join(".claude")).unwrap();
        home
    }

    /// With its daemon running.
    pub fn started() -> Home {
        let home = Home::new();
        home.pitcrew(&["daemon", "start"]).ok();
        home
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.root);
        command.env("HOME", &self.root).env("PITCREW_PORT", "0").env("TZ", "UTC");
        command.env("PATH", "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin");
        command
    }

    pub fn pitcrew(&self, args: &[&str]) -> Run {
        run(self.command(PITCREW).args(args), b"")
    }

    /// Sends a payload through the client, and returns its reply. On a busy machine the event may be
    /// spooled, and the reply empty; to assert on a reply, use [`Home::post_event`].
    #[track_caller]
    pub fn hook(&self, payload: &Value) -> Value {
        self.hook_with(&[], payload)
    }

    #[track_caller]
    pub fn hook_with(&self, env: &[(&str, &str)], payload: &Value) -> Value {
        run(self.command(HOOK).envs(env.iter().copied()), payload.to_string().as_bytes()).reply()
    }

    /// Sends a payload to the API, which must commit it, and returns the reply.
    #[track_caller]
    pub fn post_event(&self, payload: &Value) -> Value {
        self.settle();
        self.post("/api/events", payload)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Value {
        let (status, answer) = self.request("POST", path, body.to_string().into_bytes());
        assert_eq!(status, 200, "POST {path}: {answer}");
        answer
    }

    /// Once the spool has drained.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.settle();
        let (status, answer) = self.request("GET", path, Vec::new());
        assert_eq!(status, 200, "GET {path}: {answer}");
        answer
    }

    /// The items of a list's first page, oldest first.
    #[track_caller]
    pub fn items(&self, path: &str) -> Vec<Value> {
        self.get(path)["items"].as_array().unwrap().iter().rev().cloned().collect()
    }

    /// The open items as `session kind: text`, most urgent first. It does not wait for the spool.
    #[track_caller]
    pub fn inbox(&self) -> Vec<String> {
        let page = self.request("GET", "/api/inbox?limit=1000", Vec::new()).1;
        let field = |item: &Value, name: &str| item[name].as_str().unwrap().to_owned();
        let items = page["items"].as_array().unwrap().iter();
        items
            .map(|it| {
                format!("{} {}: {}", field(it, "session_id"), field(it, "kind"), field(it, "text"))
            })
            .collect()
    }

    /// Over the Unix socket, to a daemon that must be running.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Vec<u8>) -> (u16, Value) {
        let socket = self.paths.socket().unwrap();
        let client = pitcrew::net::local().unix_socket(socket).timeout(None).build().unwrap();
        let request = client.request(method.parse().unwrap(), format!("http://localhost{path}"));
        let response =
            request.header("content-type", "application/json").body(body).send().unwrap();
        (response.status().as_u16(), response.json().unwrap())
    }

    /// Starts the daemon if need be, and waits until the spool is empty.
    #[track_caller]
    pub fn settle(&self) {
        if self.daemon_pid().is_none() || lock::holder(&self.paths, Role::Starter).is_some() {
            self.pitcrew(&["daemon", "start"]).ok();
        }
        eventually("the spool drains", || (self.spooled() == 0).then_some(()));
    }

    /// Waits until no job is due or running either.
    #[track_caller]
    pub fn finish_jobs(&self) {
        eventually("the jobs finish", || {
            (self.get("/api/status")["jobs_pending"] == 0).then_some(())
        });
    }

    /// Changes the database as another program would.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> rusqlite::Connection {
        let db = rusqlite::Connection::open(self.paths.database()).unwrap();
        db.execute_batch(statements).unwrap();
        db
    }

    pub fn spooled(&self) -> usize {
        pitcrew::for_tests::spooled(&self.paths).count()
    }

    pub fn daemon_pid(&self) -> Option<i32> {
        lock::holder(&self.paths, Role::Owner).map(|holder| holder.pid)
    }

    /// Signals this home's daemon.
    pub fn signal(&self, signal: i32) {
        lock::holder(&self.paths, Role::Owner).expect("a daemon").signal(signal);
    }

    pub fn write_config(&self, text: &str) {
        self.write(".config/pitcrew/config.toml", text);
    }

    /// Writes a file below the home folder, and returns its path.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Runs git in a folder below the home folder, which is made if need be.
    #[track_caller]
    pub fn git(&self, folder: &str, args: &[&str]) -> String {
        let folder = self.root.join(folder);
        fs::create_dir_all(&folder).unwrap();
        let settings = [
            "user.name=Test",
            "user.email=test@example.com",
            "init.defaultBranch=main",
            "protocol.file.allow=always",
        ];
        let mut git = self.command("git");
        git.env("GIT_CONFIG_NOSYSTEM", "1").args(settings.iter().flat_map(|it| ["-c", it]));
        run(git.args(args).current_dir(folder), b"").ok()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for log in files_under(&self.paths.logs()) {
                eprintln!(
                    "--- {}\n{}",
                    log.display(),
                    fs::read_to_string(&log).unwrap_or_default()
                );
            }
        }
        // A daemon that a hook has spawned may not have reached its lock yet.
        let is_starting = || fs::metadata(self.paths.start_attempt()).is_ok_and(|it| it.len() == 0);
        let began = Instant::now();
        while is_starting() && self.daemon_pid().is_none() && began.elapsed().as_secs() < 2 {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = pitcrew::for_tests::stop_daemon(&self.paths);
    }
}
