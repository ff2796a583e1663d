//! Strings, numbers and dates as JSON text, spelled as Python's `json.dumps` and `isoformat` spell them.

use std::fmt::Write;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDate, PyDateAccess, PyInt, PyString};

use super::limits::LONGEST;
use crate::raw;

/// The text of a string with `?` for each lone surrogate, which no SDK can send.
#[cold]
pub fn without_surrogates(string: &Bound<'_, PyAny>) -> PyResult<String> {
    let bytes = string.py().get_type::<PyString>().call_method1("encode", (string, "utf-8", "replace"))?;
    Ok(String::from_utf8_lossy(bytes.extract()?).into_owned())
}

/// Stops early once `out` is longer than a result may be, as escapes can make a text six times as long.
#[inline]
pub fn quoted(text: &str, out: &mut String) {
    out.push('"');
    if has_special(text) {
        escaped(text, out);
    } else {
        out.push_str(text);
    }
    out.push('"');
}

#[inline(always)]
fn is_special(byte: u8) -> bool {
    byte < b' ' || byte == b'"' || byte == b'\\'
}

#[inline(always)]
fn has_special(text: &str) -> bool {
    /// Keys and words are shorter than a vector.
    const SHORT: usize = 16;
    if text.len() < SHORT {
        return text.bytes().any(is_special);
    }
    // Without an early exit, this loop is vectorised.
    text.bytes().fold(false, |found, byte| found | is_special(byte))
}

#[inline(never)]
fn escaped(text: &str, out: &mut String) {
    let mut start = 0;
    for (position, byte) in text.bytes().enumerate().filter(|&(_, byte)| is_special(byte)) {
        if out.len() > LONGEST {
            return;
        }
        out.push_str(&text[start..position]);
        start = position + 1;
        match b"\"\\\n\r\t\x08\x0c".iter().position(|&short| short == byte) {
            Some(short) => out.extend(['\\', char::from(b"\"\\nrtbf"[short])]),
            None => drop(write!(out, "\\u{byte:04x}")),
        }
    }
    out.push_str(&text[start..]);
}

#[inline]
pub fn integer(integer: &Bound<'_, PyInt>, out: &mut String) -> PyResult<()> {
    match raw::integer_value(integer) {
        Some(small) => out.push_str(itoa::Buffer::new().format(small)),
        None => big_integer(integer, out)?,
    }
    Ok(())
}

#[cold]
fn big_integer(integer: &Bound<'_, PyInt>, out: &mut String) -> PyResult<()> {
    let py = integer.py();
    out.push_str(py.get_type::<PyInt>().call_method1(intern!(py, "__repr__"), (integer,))?.extract()?);
    Ok(())
}

/// NaN and the infinities are null.
pub fn float(value: f64, out: &mut String) {
    if value == 0.0 || (1e-4..1e16).contains(&value.abs()) {
        out.push_str(ryu::Buffer::new().format_finite(value));
    } else if let Some((digits, exponent)) = format!("{value:e}").split_once('e') {
        let _ = write!(out, "{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default());
    } else {
        out.push_str("null");
    }
}

pub fn date(date: &Bound<'_, PyDate>, out: &mut String) {
    let year = date.get_year() as u32;
    let month = u32::from(date.get_month());
    let day = u32::from(date.get_day());
    let digit = |number: u32| char::from(b'0' + (number % 10) as u8);
    out.extend(['"', digit(year / 1000), digit(year / 100), digit(year / 10), digit(year), '-']);
    out.extend([digit(month / 10), digit(month), '-', digit(day / 10), digit(day), '"']);
}
