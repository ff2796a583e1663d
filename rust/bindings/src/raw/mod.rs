//! Every direct use of CPython's C API, behind safe functions. It is here only where PyO3's own way measured slower.
//!
//! A function that returns `Aborted` has left a Python exception set.
#![allow(unsafe_code)]

mod ascii;
mod attributes;
mod dict;
mod entry;
mod keys;
mod method;
mod objects;
mod prefetch;
mod slots;
mod strings;

pub use attributes::{is_instance_of_plain_class, own_attribute, own_dict};
pub use dict::{Constant, NO_GUESS, insert, new_dict, new_empty_dict, new_open_dict, next_guessed, next_member};
pub use entry::{FastCall, add_fast};
pub use keys::new_key;
pub use method::{FastMethod, add_class_with_fast_method};
pub use objects::{
    cast_subclass, construct, distinct_set, float_value, has_buffer, integer_value, kind, new_empty, new_float,
    new_integer, new_list, new_set, sequence_item,
};
pub use prefetch::Prefetch;
pub use slots::{Slots, get_dict, is_container, set_dict, untrack};
pub use strings::{append, is_shared, new_string, text_of, to_str};

use pyo3::prelude::*;
use toolwire_core::run::Aborted;

/// CPython 3.11 to 3.14 with the GIL, in a build that keeps no account of references.
const MAY_KNOW_LAYOUTS: bool =
    cfg!(not(any(Py_GIL_DISABLED, Py_3_15, py_sys_config = "Py_REF_DEBUG", py_sys_config = "Py_TRACE_REFS")));

/// Turns on the writing of dicts and strings in CPython's own layouts, each if it passes its check. True if both did.
pub fn check_layouts(py: Python<'_>) -> bool {
    let is_switched_off = std::env::var_os("TOOLWIRE_NO_FAST_PATHS").is_some_and(|value| !value.is_empty());
    MAY_KNOW_LAYOUTS && !is_switched_off && (dict::check_table(py) & ascii::check_head(py).unwrap_or(false))
}

/// Runs `work` with the object's lock. With the GIL there is nothing to lock, and PyO3's function would still cost a call.
#[inline]
fn locked<T>(object: &Bound<'_, PyAny>, work: impl FnOnce() -> T) -> T {
    if cfg!(Py_GIL_DISABLED) { pyo3::sync::critical_section::with_critical_section(object, work) } else { work() }
}

/// # Safety
///
/// `pointer` is a new reference, or null with an exception set.
#[inline]
unsafe fn owned(py: Python<'_>, pointer: *mut pyo3::ffi::PyObject) -> Result<Bound<'_, PyAny>, Aborted> {
    // SAFETY: the caller's promise.
    unsafe { Bound::from_owned_ptr_or_opt(py, pointer) }.ok_or(Aborted)
}
