//! `str` to UTF-8 and back.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;
use toolwire_core::json::Str;
use toolwire_core::run::Aborted;

use super::owned;

/// The characters of a compact ASCII string, which follow its header.
///
/// # Safety
///
/// `string` is such a string.
#[inline(always)]
unsafe fn ascii_data(string: *mut ffi::PyObject) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { string.cast::<ffi::PyASCIIObject>().add(1).cast() }
}

/// The text of a `str`. `None` for any other object, and where it holds a lone surrogate.
#[inline(always)]
pub fn text_of<'a>(object: &'a Bound<'_, PyAny>) -> Option<Str<'a>> {
    let string = object.cast::<PyString>().ok()?.as_ptr();
    #[cfg(not(Py_3_14))]
    // SAFETY: `string` is a live, immutable `str`, and a compact ASCII one holds `length` ASCII bytes.
    unsafe {
        if ffi::PyUnicode_IS_COMPACT_ASCII(string) != 0 {
            let bytes = std::slice::from_raw_parts(ascii_data(string), ffi::PyUnicode_GET_LENGTH(string) as usize);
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

#[inline(always)]
pub fn new_string<'py>(py: Python<'py>, text: Str<'_>) -> Result<Bound<'py, PyAny>, Aborted> {
    if !text.is_ascii() {
        return new_wide_string(py, text.as_str());
    }
    let bytes = text.as_str().as_bytes();
    // SAFETY: the new string is compact ASCII with room for `bytes`, which are ASCII, and nothing else has seen it.
    unsafe {
        let string = owned(py, ffi::PyUnicode_New(bytes.len() as ffi::Py_ssize_t, 127))?;
        copy(bytes, ascii_data(string.as_ptr()));
        Ok(string)
    }
}

/// Short strings are copied as two overlapping pieces, which saves the call to `memcpy`.
///
/// # Safety
///
/// `target` has room for `bytes`.
#[inline(always)]
unsafe fn copy(bytes: &[u8], target: *mut u8) {
    let (source, len) = (bytes.as_ptr(), bytes.len());
    // SAFETY: each piece has `size <= len` bytes and starts at zero or at `len - size`.
    let ends = |size: usize| unsafe {
        std::ptr::copy_nonoverlapping(source, target, size);
        std::ptr::copy_nonoverlapping(source.add(len - size), target.add(len - size), size);
    };
    match len {
        16..=32 => ends(16),
        8..16 => ends(8),
        4..8 => ends(4),
        // SAFETY: the caller's promise.
        _ => unsafe { std::ptr::copy_nonoverlapping(source, target, len) },
    }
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

/// # Safety
///
/// `target` has room for every character of `text`.
#[inline(always)]
unsafe fn decode<Unit>(text: &str, mut target: *mut Unit, narrow: impl Fn(u32) -> Unit) {
    let tail = |byte: u8| u32::from(byte & 0x3F);
    let mut rest = text.as_bytes();
    loop {
        // Thirty-two bytes hold at least eight characters, so eight can be written and the ASCII ones kept.
        if let Some(run) = rest.first_chunk::<32>().map(|window| window.as_chunks::<8>().0[0]) {
            let ascii = (u64::from_le_bytes(run) & 0x8080_8080_8080_8080).trailing_zeros() as usize / 8;
            // SAFETY: as just said.
            unsafe {
                target.cast::<[Unit; 8]>().write(run.map(|byte| narrow(byte.into())));
                target = target.add(ascii);
            }
            rest = &rest[ascii..];
            if ascii == 8 {
                continue;
            }
        }
        loop {
            let (code, after) = match *rest {
                [first @ ..0x80, ref after @ ..] => (first.into(), after),
                [first @ ..0xE0, second, ref after @ ..] => (u32::from(first & 0x1F) << 6 | tail(second), after),
                [first @ ..0xF0, second, third, ref after @ ..] => {
                    (u32::from(first & 0x0F) << 12 | tail(second) << 6 | tail(third), after)
                }
                [first, second, third, fourth, ref after @ ..] => {
                    (u32::from(first & 0x07) << 18 | tail(second) << 12 | tail(third) << 6 | tail(fourth), after)
                }
                _ => return,
            };
            // SAFETY: this is done once for each character.
            unsafe {
                target.write(narrow(code));
                target = target.add(1);
            }
            rest = after;
            if rest.len() >= 32 && rest[0].is_ascii() {
                break;
            }
        }
    }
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
