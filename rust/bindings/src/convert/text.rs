//! `str` and bytes-like objects as JSON text.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView, PyString};
use toolwire_core::json::{FaultKind, Str};
use toolwire_core::limits;

use crate::raw;

/// The object itself if it is immutable text, a copy if it is a mutable buffer, and `None` if it is no text.
#[inline]
pub fn immutable<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    if object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>() {
        Ok(Some(object.clone()))
    } else if raw::has_buffer(object)
        && (object.is_instance_of::<PyByteArray>() || object.is_instance_of::<PyMemoryView>())
    {
        object.py().get_type::<PyBytes>().call1((object,)).map(Some)
    } else {
        Ok(None)
    }
}

/// Like [`immutable`], where only text will do.
pub fn required<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    immutable(object)?.ok_or_else(|| PyTypeError::new_err(format!("expected str or bytes, got {}", object.get_type())))
}

/// The text of a `str` or of `bytes`.
#[inline(always)]
pub fn read<'a>(object: &'a Bound<'_, PyAny>) -> Result<Str<'a>, FaultKind> {
    if let Ok(bytes) = object.cast::<PyBytes>() {
        return Str::from_utf8(bytes.as_bytes());
    }
    match raw::text_of(object) {
        Some(text) if text.as_str().len() > limits::TEXT_BYTES => Err(FaultKind::TooLong),
        Some(text) => Ok(text.without_byte_order_mark()),
        None => Err(FaultKind::LoneSurrogate),
    }
}

/// The UTF-8 of a `str`, or the content of `bytes`.
pub fn bytes<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<&'a [u8]> {
    match object.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.as_bytes()),
        Err(_) => Ok(object.cast::<PyString>()?.to_str()?.as_bytes()),
    }
}
