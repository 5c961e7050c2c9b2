//! A file of lines that other programs append to as well.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::shared::paths::open_private;
use crate::text::fingerprint;

/// What [`rewrite`] does with a line.
pub(super) enum Fate {
    Stays,
    Goes,
    Becomes(String),
}

/// The hash by which we recognise one of our lines. `line` has no newline.
pub(super) fn hash(line: &[u8]) -> i64 {
    fingerprint([&*String::from_utf8_lossy(line)])
}

/// Appends the lines in one write, so that nobody else's line can land inside one of ours.
pub(super) fn append(path: &Path, lines: &[&str]) -> io::Result<()> {
    let mut options = File::options();
    let mut file = regular(open_private(path, unblocked(&mut options).append(true))?)?;
    let length = file.metadata()?.len();
    let mut last = [b'\n'];
    if length > 0 {
        file.read_exact_at(&mut last, length - 1)?;
    }
    let mut text = if last == [b'\n'] { String::new() } else { "\n".to_owned() };
    text.extend(lines.iter().flat_map(|line| [line, "\n"]));
    let written = file.write(text.as_bytes())?;
    if written < text.len() {
        if file.metadata()?.len() == length + written as u64 {
            file.set_len(length)?;
        }
        return Err(io::ErrorKind::StorageFull.into());
    }
    file.sync_data()
}

/// Takes out one line for each of these hashes. Of equal lines, the others may be another program's.
pub(super) fn remove(path: &Path, hashes: impl IntoIterator<Item = i64>) -> io::Result<()> {
    let mut left = HashMap::<i64, usize>::new();
    hashes.into_iter().for_each(|hash| *left.entry(hash).or_default() += 1);
    rewrite(path, |line| {
        let copies = left.get_mut(&hash(line)).filter(|copies| **copies > 0);
        copies.map(|copies| *copies -= 1).map_or(Fate::Stays, |()| Fate::Goes)
    })
}

/// Shows `visit` each line, without its newline. A missing file has none.
pub(super) fn read(path: &Path, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    let Some(file) = open(path)? else { return Ok(()) };
    BufReader::new(file).split(b'\n').try_for_each(|line| line.map(|line| visit(&line)))
}

/// Removes the file's last line if it is only the start of one of `lines`, as a crash can leave it.
pub(super) fn mend(path: &Path, lines: &[&str]) -> io::Result<()> {
    let Some(file) = open(path)? else { return Ok(()) };
    let (length, longest) = (file.metadata()?.len(), lines.iter().map(|it| it.len()).max());
    let start = length.saturating_sub(longest.unwrap_or(0) as u64);
    let mut end = vec![0; (length - start) as usize];
    file.read_exact_at(&mut end, start)?;
    let last = end.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_torn = |line: &&str| line.len() > last.len() && line.as_bytes().starts_with(last);
    if last.is_empty() || !lines.iter().any(is_torn) {
        return Ok(());
    }
    let file = File::options().write(true).open(path)?;
    // Another program may have appended meanwhile.
    if file.metadata()?.len() == length { file.set_len(length - last.len() as u64) } else { Ok(()) }
}

/// Replaces the file in one step, with each line as `fate` decides. All other bytes stay.
pub(super) fn rewrite(path: &Path, mut fate: impl FnMut(&[u8]) -> Fate) -> io::Result<()> {
    let Some(old) = open(path)? else { return Ok(()) };
    let target = fs::canonicalize(path)?;
    let new = NamedTempFile::new_in(target.parent().ok_or(io::ErrorKind::IsADirectory)?)?;
    new.as_file().set_permissions(old.metadata()?.permissions())?;
    let (mut old, mut kept, mut line) = (BufReader::new(old), BufWriter::new(new), Vec::new());
    while old.read_until(b'\n', &mut line)? > 0 {
        match fate(line.strip_suffix(b"\n").unwrap_or(&line)) {
            Fate::Stays => kept.write_all(&line)?,
            Fate::Goes => {}
            Fate::Becomes(text) => writeln!(kept, "{text}")?,
        }
        line.clear();
    }
    let new = kept.into_inner()?;
    new.as_file().sync_all()?;
    new.persist(&target)?;
    // Another program may have appended to the old file meanwhile.
    io::copy(&mut old, &mut File::options().append(true).open(&target)?).map(drop)
}

fn open(path: &Path) -> io::Result<Option<File>> {
    match unblocked(&mut File::options()).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => regular(opened?).map(Some),
    }
}

/// Makes opening return at once. For a named pipe it would otherwise wait for ever.
fn unblocked(options: &mut fs::OpenOptions) -> &mut fs::OpenOptions {
    options.read(true).custom_flags(libc::O_NONBLOCK)
}

fn regular(file: File) -> io::Result<File> {
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}
