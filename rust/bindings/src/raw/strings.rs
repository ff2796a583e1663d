//! `str` to UTF-8 and back.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;
use toolwire_core::json::Str;
use toolwire_core::run::Aborted;

use super::{ascii, owned};

/// The text of a `str`. `None` for any other object, and where it holds a lone surrogate.
#[inline(always)]
pub fn text_of<'a>(object: &'a Bound<'_, PyAny>) -> Option<Str<'a>> {
    let string = object.cast::<PyString>().ok()?.as_ptr();
    #[cfg(not(Py_3_14))]
    // SAFETY: `string` is a live, immutable `str`, and a compact ASCII one holds `length` ASCII bytes.
    unsafe {
        if ffi::PyUnicode_IS_COMPACT_ASCII(string) != 0 {
            let bytes = std::slice::from_raw_parts(ascii::data_of(string), ffi::PyUnicode_GET_LENGTH(string) as usize);
            return Some(Str::ascii(std::str::from_utf8_unchecked(bytes)));
        }
    }
    let mut len = 0;
    // SAFETY: the UTF-8 that CPython returns lives as long as the string. It is ASCII if it has a byte per character.
    unsafe {
        let data = ffi::PyUnicode_AsUTF8AndSize(string, &raw mut len);
        if data.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        let text = std::str::from_utf8_unchecked(std::slice::from_raw_parts(data.cast(), len as usize));
        Some(if ffi::PyUnicode_GET_LENGTH(string) == len { Str::ascii(text) } else { Str::unscanned(text) })
    }
}

/// `string.to_str()`, without a call where it is ASCII.
#[inline(always)]
pub fn to_str<'a>(py: Python<'a>, string: &'a Py<PyString>) -> PyResult<&'a str> {
    match text_of(string.bind(py)) {
        Some(text) => Ok(text.as_str()),
        None => string.to_str(py),
    }
}

#[inline(always)]
pub fn new_string<'py>(py: Python<'py>, text: Str<'_>) -> Result<Bound<'py, PyAny>, Aborted> {
    if !text.is_ascii() {
        return new_wide_string(py, text.as_str());
    }
    // SAFETY: the text is ASCII.
    unsafe { ascii::new(py, text.as_str().as_bytes()) }
}

/// Sizes the string once, where CPython's decoder would widen and shrink it on the way.
#[inline(never)]
fn new_wide_string<'py>(py: Python<'py>, text: &str) -> Result<Bound<'py, PyAny>, Aborted> {
    let (mut largest, mut chars) = (0, 0);
    // Byte-sized sums vectorise well.
    for chunk in text.as_bytes().chunks(224) {
        let (most, starts) =
            chunk.iter().fold((0, 0u8), |(most, starts), &byte| (byte.max(most), starts + u8::from(byte as i8 >= -64)));
        (largest, chars) = (most.max(largest), chars + usize::from(starts));
    }
    let widest = match largest {
        0..0x80 => 0x7F,
        0x80..0xC4 => 0xFF,
        0xC4..0xF0 => 0xFFFF,
        _ => 0x10_FFFF,
    };
    // SAFETY: the new string has room for `chars` characters of the width that the largest lead byte calls for.
    unsafe {
        let string = owned(py, ffi::PyUnicode_New(chars as ffi::Py_ssize_t, widest))?;
        let data = ffi::PyUnicode_DATA(string.as_ptr());
        match widest {
            ..=0xFF => decode(text, data.cast(), |code| code as u8),
            0xFFFF => decode(text, data.cast(), |code| code as u16),
            _ => decode(text, data.cast(), |code| code),
        }
        Ok(string)
    }
}

const BLOCK: usize = 16;

/// One bit for each byte that starts a character of several.
#[inline]
fn lead_bytes(block: &[u8; BLOCK]) -> u32 {
    block.as_chunks().0.iter().rev().fold(0, |mask, &word| {
        let word = u64::from_le_bytes(word);
        // The product gathers the eight high bits in its top byte.
        mask << 8 | ((word & word << 1 & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32
    })
}

/// The character of several bytes that `bytes` start with, and its length.
#[inline]
fn wide_character(bytes: &[u8]) -> (u32, usize) {
    let (lead, tail) = (u32::from(bytes[0]), |index: usize| u32::from(bytes[index] & 0x3F));
    match lead {
        ..0xE0 => ((lead & 0x1F) << 6 | tail(1), 2),
        0xE0..0xF0 => ((lead & 0x0F) << 12 | tail(1) << 6 | tail(2), 3),
        _ => ((lead & 0x07) << 18 | tail(1) << 12 | tail(2) << 6 | tail(3), 4),
    }
}

/// # Safety
///
/// `target` has room for every character of `text`.
#[inline(always)]
unsafe fn decode<Unit>(text: &str, target: *mut Unit, narrow: impl Fn(u32) -> Unit) {
    let bytes = text.as_bytes();
    // ASCII runs are widened a whole block at a time, whatever their length: the excess is overwritten by what follows.
    let widen = |read: usize, written: usize| {
        // SAFETY: at each call four blocks remain from `read` on. They hold a block of characters yet to be written.
        unsafe {
            let run = bytes.as_ptr().add(read).cast::<[u8; BLOCK]>().read();
            target.add(written).cast::<[Unit; BLOCK]>().write(run.map(|byte| narrow(byte.into())));
        }
    };
    // SAFETY: it is called once for each character that is in no ASCII run, with the number of those before it.
    let write = |written: usize, code: u32| unsafe { target.add(written).write(narrow(code)) };
    let (mut base, mut read, mut written) = (0, 0, 0);
    while let Some(window) = bytes[base..].first_chunk::<{ 5 * BLOCK }>() {
        let mut leads = lead_bytes(&window.as_chunks().0[0]);
        while leads != 0 {
            let offset = leads.trailing_zeros() as usize;
            widen(read, written);
            written += base + offset - read;
            let (code, len) = wide_character(&window[offset..]);
            write(written, code);
            (read, written, leads) = (base + offset + len, written + 1, leads & (leads - 1));
        }
        base += BLOCK;
        if read < base {
            widen(read, written);
            (read, written) = (base, written + base - read);
        }
    }
    text[read..].chars().zip(written..).for_each(|(character, written)| write(written, character.into()));
}

/// Whether anything else refers to `string`.
pub fn is_shared(string: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::Py_REFCNT(string.as_ptr()) != 1 }
}

/// `left + right`, in place where nothing else refers to `left`.
pub fn append<'py>(left: Bound<'py, PyAny>, right: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>, Aborted> {
    let mut string = left.into_ptr();
    // SAFETY: the call checks both types, takes over our reference, and leaves a new one or null.
    unsafe {
        ffi::PyUnicode_Append(&raw mut string, right.as_ptr());
        owned(right.py(), string)
    }
}
