//! Finding pitcrew on another machine, and copying it there.
//!
//! ssh gives its arguments to a shell, and `docker exec` does not. So a command here has only words
//! that mean the same to both, and a script goes through stdin.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use crate::features::machines::pipe;
use crate::process;
use crate::text::one_line;

const PROGRAMS: [&str; 2] = ["pitcrew-hook", "pitcrew"];
const LIMIT: Duration = Duration::from_secs(600);
const LOOK: &str = r#"uname -s; uname -m; echo "$HOME"
for folder in "$HOME/.local/bin" "$HOME/.cargo/bin" /usr/local/bin /opt/homebrew/bin \
    "${XDG_DATA_HOME:-$HOME/.local/share}/pitcrew/bin"; do
    [ -x "$folder/pitcrew" ] && echo "$folder/pitcrew"
done; true
"#;

struct There {
    platform: String,
    home: String,
    program: Option<String>,
}

impl There {
    fn look(prefix: &[String]) -> Result<There> {
        let printed = run(prefix, &["sh"], LOOK.as_bytes())?;
        let mut lines = printed.lines().map(|it| one_line(it, 500));
        let mut next = || lines.next().context("its shell did not say what system it is");
        let os = next()?.to_lowercase().replace("darwin", "macos");
        let platform =
            format!("{os} on {}", next()?.replace("arm64", "aarch64").replace("amd64", "x86_64"));
        Ok(There { platform, home: next()?, program: next().ok() })
    }

    fn is_like_here(&self) -> bool {
        self.platform == format!("{OS} on {ARCH}")
    }
}

/// The path of pitcrew there, or how to install it. It is `None` if no shell answers.
pub(super) fn find(name: &str, prefix: &[String]) -> Option<Result<String>> {
    let there = There::look(prefix).ok()?;
    let copy = if there.is_like_here() {
        "Add --install to copy this build there, or install"
    } else {
        "Install"
    };
    let advice = anyhow!(
        "pitcrew is not installed on {name} ({}). {copy} it there as you did here.",
        there.platform
    );
    Some(there.program.ok_or(advice).and_then(plain))
}

/// Returns the copy's path. What is there is replaced only once the copy has been seen to run.
pub(super) fn copy(name: &str, prefix: &[String]) -> Result<String> {
    let there = There::look(prefix).with_context(|| format!("cannot reach {name}"))?;
    ensure!(
        there.is_like_here(),
        "{name} is {}, and this build is for {OS} on {ARCH}; build it there, with scripts/install.sh from its source",
        there.platform
    );
    let folder = plain(format!("{}/.local/bin", there.home.trim_end_matches('/')))?;
    run(prefix, &["mkdir", "-p", &folder], b"")?;
    let here = std::env::current_exe()?.canonicalize()?;
    for program in PROGRAMS {
        let bytes = fs::read(here.with_file_name(program))
            .with_context(|| format!("cannot read {program}"))?;
        run(prefix, &["dd", "bs=65536", &format!("of={folder}/.{program}.new")], &bytes)
            .with_context(|| format!("cannot copy {program} to {name}"))?;
    }
    let finish = format!(
        "cd {folder} || exit; trap 'rm -f .pitcrew.new .pitcrew-hook.new' EXIT
        chmod 755 .pitcrew.new .pitcrew-hook.new && ./.pitcrew.new --version </dev/null &&
        mv -f .pitcrew-hook.new pitcrew-hook && mv -f .pitcrew.new pitcrew\n"
    );
    run(prefix, &["sh"], finish.as_bytes())
        .with_context(|| format!("this build does not run on {name}; build it there, with scripts/install.sh from its source"))?;
    Ok(format!("{folder}/pitcrew"))
}

/// The far end chose this path, and it becomes part of a command.
fn plain(path: String) -> Result<String> {
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-@+".contains(c));
    ensure!(
        is_plain && path.starts_with('/'),
        "the path {path:?} there would need quotes; put pitcrew on its PATH, or end the command with `PATH/pitcrew relay`"
    );
    Ok(path)
}

fn run(prefix: &[String], words: &[&str], input: &[u8]) -> Result<String> {
    let done = process::run(pipe::command(prefix).args(words), input, LIMIT, || true)?;
    let said = one_line(&String::from_utf8_lossy(&done.stderr), 400);
    ensure!(
        done.status.success(),
        "{}",
        if said.is_empty() { done.status.to_string() } else { said }
    );
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}
