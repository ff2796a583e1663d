//! Every direct use of CPython's C API, behind safe functions. It is here only where PyO3's own way measured slower.
//!
//! A function that returns `Aborted` has left a Python exception set.
#![allow(unsafe_code)]

mod dict;
mod entry;
mod keys;
mod objects;
mod prefetch;
mod slots;
mod strings;

pub use dict::{Constant, check_table, insert, new_dict, new_open_dict, next_member};
pub use entry::{FastCall, add_fast};
pub use keys::new_key;
pub use objects::{
    construct, distinct_set, float_value, integer_value, kind, new_empty, new_float, new_integer, new_list, new_set,
    sequence_item,
};
pub use prefetch::Prefetch;
pub use slots::{Slots, is_container, set_dict, untrack};
pub use strings::{append, is_shared, new_string, text_of};

use pyo3::prelude::*;
use toolwire_core::run::Aborted;

/// # Safety
///
/// `pointer` is a new reference, or null with an exception set.
#[inline]
unsafe fn owned(py: Python<'_>, pointer: *mut pyo3::ffi::PyObject) -> Result<Bound<'_, PyAny>, Aborted> {
    // SAFETY: the caller's promise.
    unsafe { Bound::from_owned_ptr_or_opt(py, pointer) }.ok_or(Aborted)
}
