//! Making recorded text fit and safe to show.

use std::borrow::Cow;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::shared::paths::home;

/// Removes escape codes, other control characters and direction overrides. Line breaks and tabs
/// stay.
pub fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return text.to_owned();
    }
    let overrides_direction = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Each line is cleaned separately, so that an unterminated sequence hides no more than its own
    // line.
    let lines = text.split('\n').map(|line| {
        let plain = anstream::adapter::strip_str(line).flat_map(str::chars);
        plain.filter(|c| *c == '\t' || !(c.is_control() || overrides_direction(*c))).collect()
    });
    lines.collect::<Vec<String>>().join("\n")
}

/// A terminal ends the lines of pasted text with a carriage return alone, which [`printable`] drops.
pub(crate) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        false => text.into(),
    }
}

/// Makes text printable, on one line, and at most `max_chars` long.
pub fn one_line(text: &str, max_chars: usize) -> String {
    // Only the start of a long text is cleaned. That fills the line unless the start is nearly all
    // blank.
    let text = text.trim_start();
    let start = &text[..text.floor_char_boundary(max_chars * 16 + 1024)];
    let line =
        printable(&start.replace('\r', " ")).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= max_chars {
        return line;
    }
    line.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// Enough of a subagent's id to tell it from the others of its session.
pub(crate) fn short_subagent(id: &str) -> String {
    one_line(id, 64).chars().take(7).collect()
}

/// A form's field, unless it was left empty.
pub fn given(field: &str) -> Option<String> {
    Some(field.trim().to_owned()).filter(|it| !it.is_empty())
}

/// Escapes text for use as one segment of a URL's path.
pub fn segment(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

/// Escapes text for the small markup languages that know only these three entities.
pub fn escape_markup(text: &str) -> String {
    let (mut escaped, mut from) = (String::with_capacity(text.len() + text.len() / 8), 0);
    for at in memchr::memchr3_iter(b'&', b'<', b'>', text.as_bytes()) {
        let entity = match text.as_bytes()[at] {
            b'&' => "&amp;",
            b'<' => "&lt;",
            _ => "&gt;",
        };
        escaped.extend([&text[from..at], entity]);
        from = at + 1;
    }
    escaped + &text[from..]
}

/// A path for display, on one line and with `~` for the home folder.
pub fn short_path(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let inside =
        home().ok().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    one_line(inside.as_deref().unwrap_or(path).to_string_lossy().trim_end_matches('/'), 500)
}

/// As [`short_path`]. Another machine's path has that one's name in front, and no `~`.
pub(crate) fn path_on(machine: Option<&str>, path: &str) -> String {
    short_path(crate::id::on(machine, path))
}

/// A number with its noun, as in "1 prompt" or "2 prompts".
pub fn count(number: impl TryInto<i64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(i64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A number with its thousands separated, as in "1,234,567".
pub fn grouped(number: i64) -> String {
    indicatif::HumanCount(number.max(0) as u64).to_string()
}

/// A hash of text that must be recognised later, but not stored.
pub fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a str>) -> i64 {
    fingerprint_of_bytes(parts.into_iter().map(str::as_bytes))
}

pub fn fingerprint_of_bytes<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> i64 {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    i64::from_le_bytes(hash.finalize()[..8].try_into().expect("a hash has eight bytes"))
}

/// The start of a session's id, long enough to tell it from the others. A UUID of version 7 starts with
/// its time, so the sessions of one minute share its first part.
pub fn short_id(session_id: &str) -> String {
    if let Some((machine, own)) = session_id.rsplit_once(':') {
        return format!("{}:{}", one_line(machine, 64), short_id(own));
    }
    let is_uuid = session_id.len() == 36 && session_id.matches('-').count() == 4;
    let length = if session_id.as_bytes().get(14) == Some(&b'7') { 13 } else { 8 };
    one_line(session_id.get(..length).filter(|_| is_uuid).unwrap_or(session_id), 60)
}
