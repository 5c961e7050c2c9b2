//! Classifying errors: a busy, full or damaged database, or a mistake of ours.

use rusqlite::{ErrorCode, ffi};

pub(super) const BUSY: &str = "the database is busy";

/// The database cannot be used just now, through no fault of the request.
#[derive(Debug)]
pub struct Unavailable(pub String);

impl std::fmt::Display for Unavailable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

/// Whether an error is the storage's, so that the same work may succeed later.
pub fn is_unavailable(error: &anyhow::Error) -> bool {
    use ErrorCode::*;
    error.chain().any(|cause| cause.is::<Unavailable>())
        || matches!(
            code(error),
            Some(DatabaseBusy | DatabaseLocked | DiskFull | SystemIoFailure | OutOfMemory)
                | Some(ReadOnly | CannotOpen | DatabaseCorrupt | NotADatabase)
                | Some(FileLockingProtocolFailed | PermissionDenied)
        )
}

/// What to tell the user about an error, unless it is only that the database is busy.
pub fn lasting_trouble(error: &anyhow::Error) -> Option<String> {
    let is_busy = error.downcast_ref::<Unavailable>().is_some_and(|it| it.0 == BUSY)
        || code(error) == Some(ErrorCode::DatabaseBusy);
    (!is_busy).then(|| format!("{error:#}"))
}

pub(super) fn is_interruption(error: &anyhow::Error) -> bool {
    code(error) == Some(ErrorCode::OperationInterrupted)
}

fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
}

/// Whether the file itself is damaged, and not just an index that can be rebuilt.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let cause =
        error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error());
    cause.is_some_and(|cause| {
        matches!(cause.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            && cause.extended_code != ffi::SQLITE_CORRUPT_VTAB
    })
}

/// The error for damage that we notice and SQLite does not.
pub(super) fn not_a_database() -> anyhow::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_NOTADB), None).into()
}
