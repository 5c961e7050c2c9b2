//! Recorded text, compressed.

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use zstd::zstd_safe::{self, CCtx, DCtx};

/// The compressor is shared, because setting one up takes longer than compressing a typical tool
/// call.
static COMPRESSOR: LazyLock<Mutex<CCtx>> = LazyLock::new(Mutex::default);
static DECOMPRESSOR: LazyLock<Mutex<DCtx>> = LazyLock::new(Mutex::default);

const LEVEL: i32 = 1;
/// Nothing stored is nearly this large, so a frame that claims to be is damaged.
const MAX_BYTES: u64 = 1 << 30;

pub fn pack(text: &str) -> Result<Vec<u8>> {
    pack_against("", text)
}

pub fn unpack(packed: &[u8]) -> Result<String> {
    unpack_against("", packed)
}

/// What `text` repeats of `known` takes almost no room. Unpacking needs the same `known`.
pub fn pack_against(known: &str, text: &str) -> Result<Vec<u8>> {
    let mut packed = Vec::with_capacity(zstd_safe::compress_bound(text.len()));
    let (known, text) = (known.as_bytes(), text.as_bytes());
    COMPRESSOR.lock().compress_using_dict(&mut packed, text, known, LEVEL).map_err(failure)?;
    Ok(packed)
}

/// It also unpacks text that was packed alone, which refers to nothing.
pub fn unpack_against(known: &str, packed: &[u8]) -> Result<String> {
    let size = zstd_safe::get_frame_content_size(packed).ok().flatten();
    let size = size.filter(|size| *size < MAX_BYTES).context("stored text is damaged")?;
    let (mut text, known) = (Vec::with_capacity(size as usize), known.as_bytes());
    DECOMPRESSOR.lock().decompress_using_dict(&mut text, packed, known).map_err(failure)?;
    Ok(String::from_utf8(text)?)
}

fn failure(code: zstd_safe::ErrorCode) -> anyhow::Error {
    anyhow!(zstd_safe::get_error_name(code))
}

pub fn pack_json(value: &Value) -> Result<Vec<u8>> {
    pack(&serde_json::to_string(value)?)
}

pub fn unpack_json(packed: &[u8]) -> Result<Value> {
    Ok(Value::deserialize(&mut serde_json::Deserializer::from_str(&unpack(packed)?))?)
}
