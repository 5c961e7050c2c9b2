//! Reading and replacing whole files, and the room that is left for them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use tempfile::NamedTempFile;

use crate::shared::paths::create_private_dir;

/// Linux follows at most this many links too.
const MAX_LINKS: usize = 40;

/// What is free on the disk that holds `path`.
pub(crate) fn free_space(path: &Path) -> io::Result<ByteSize> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(ByteSize(disk.f_bavail.saturating_mul(disk.f_frsize)))
}

/// The file's text, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Opens a file for reading, unless it is a pipe or a device, which could block or never end.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

/// Replaces the file in one step, so that a reader sees the old text or the new. A symlink and
/// the file's mode stay as they are; a new file is private.
pub(crate) fn write(path: &Path, text: &str) -> io::Result<()> {
    let target = follow_links(path)?;
    let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
    create_private_dir(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&target) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// Removes a file that `write` made. If `path` is a symlink, the target is removed and the link
/// stays.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(follow_links(path)?)
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Treats a missing file as success, for a removal or a move.
pub(crate) fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(crate) fn lower_case_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
