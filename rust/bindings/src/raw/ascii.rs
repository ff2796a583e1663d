//! New ASCII strings. Where CPython's layouts are known, the head is copied from a string that CPython made, which is
//! quicker than `PyUnicode_New`.

use std::sync::atomic::{AtomicPtr, Ordering};

use pyo3::ffi::{self, PyASCIIObject};
use pyo3::prelude::*;
use toolwire_core::run::Aborted;

use super::owned;

/// A string that nothing else ever sees, so it keeps one reference and no hash. Null while the fast path is off.
static PRISTINE: AtomicPtr<PyASCIIObject> = AtomicPtr::new(std::ptr::null_mut());

/// The characters of a compact ASCII string, which follow its head.
///
/// # Safety
///
/// `string` is such a string.
#[inline]
pub(super) unsafe fn data_of(string: *mut ffi::PyObject) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { string.cast::<PyASCIIObject>().add(1).cast() }
}

/// # Safety
///
/// `bytes` are ASCII.
#[inline(always)]
pub(super) unsafe fn new<'py>(py: Python<'py>, bytes: &[u8]) -> Result<Bound<'py, PyAny>, Aborted> {
    // SAFETY: the new string has room for `bytes`, and nothing else has seen it.
    unsafe {
        let string = owned(py, blank(py, bytes.len()))?;
        copy(bytes, data_of(string.as_ptr()));
        Ok(string)
    }
}

/// A new reference to a string whose characters are yet to be written, or null with an exception set.
#[inline(always)]
fn blank(_attached: Python<'_>, len: usize) -> *mut ffi::PyObject {
    let pristine = PRISTINE.load(Ordering::Relaxed);
    // SAFETY: `check_head` has seen that such a string is one block of the object allocator: a head that differs only
    // in its length, the characters, and a zero.
    unsafe {
        // CPython has one empty string.
        if pristine.is_null() || len == 0 {
            return ffi::PyUnicode_New(len as ffi::Py_ssize_t, 127);
        }
        let head = ffi::PyObject_Malloc(size_of::<PyASCIIObject>() + len + 1).cast::<PyASCIIObject>();
        if head.is_null() {
            return ffi::PyErr_NoMemory();
        }
        head.copy_from_nonoverlapping(pristine, 1);
        (*head).length = len as ffi::Py_ssize_t;
        data_of(head.cast()).add(len).write(0);
        head.cast()
    }
}

/// Short strings are copied as two overlapping pieces, which saves the call to `memcpy`.
///
/// # Safety
///
/// `target` has room for `bytes`.
#[inline]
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
        2..4 => ends(2),
        // SAFETY: the caller's promise.
        _ => unsafe { std::ptr::copy_nonoverlapping(source, target, len) },
    }
}

/// Turns on the copying of heads if a string that CPython makes is as `blank` expects, and says whether it did.
pub(super) fn check_head(py: Python<'_>) -> PyResult<bool> {
    const TEXT: &[u8] = b"pristine";
    // SAFETY: the text is ASCII.
    let string = unsafe { new(py, TEXT) }.map_err(|Aborted| PyErr::fetch(py))?;
    let size: usize = string.call_method0("__sizeof__")?.extract()?;
    let head = string.as_ptr().cast::<PyASCIIObject>();
    // SAFETY: the string is live, and these are fields of the public headers.
    let is_as_expected = unsafe {
        size == size_of::<PyASCIIObject>() + TEXT.len() + 1
            && ffi::PyUnicode_DATA(head.cast()) == data_of(head.cast()).cast()
            && (ffi::Py_REFCNT(head.cast()), (*head).length as usize, (*head).hash) == (1, TEXT.len(), -1)
            // A `str` is freed as a plain `object` is.
            && (*string.get_type_ptr()).tp_free.map(|free| free as usize) == { ffi::PyBaseObject_Type.tp_free }.map(|free| free as usize)
    };
    if is_as_expected {
        PRISTINE.store(string.into_ptr().cast(), Ordering::Relaxed);
    }
    Ok(is_as_expected)
}
