//! Attributes read as `object` reads them, without the detour through a class's `__getattr__` hook.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

/// `object.__getattribute__(instance, name)`; `None` where that raises.
#[inline]
pub fn own_attribute<'py>(instance: &Bound<'py, PyAny>, name: &Bound<'py, PyString>) -> Option<Bound<'py, PyAny>> {
    // SAFETY: both are live, and the result is a new reference, or null with an exception set.
    unsafe { or_cleared(instance.py(), ffi::PyObject_GenericGetAttr(instance.as_ptr(), name.as_ptr())) }
}

/// `instance.__dict__`; `None` where it has none.
#[inline]
pub fn own_dict<'py>(instance: &Bound<'py, PyAny>) -> Option<Bound<'py, PyDict>> {
    // SAFETY: the instance is live, and the result is a new reference, or null with an exception set.
    let dict =
        unsafe { or_cleared(instance.py(), ffi::PyObject_GenericGetDict(instance.as_ptr(), std::ptr::null_mut())) };
    dict?.cast_into().ok()
}

/// True if its class has a metaclass, as an SDK's models do, and is no string, integer or sequence.
#[inline]
pub fn is_instance_of_plain_class(object: &Bound<'_, PyAny>) -> bool {
    const BUILT_INS: std::ffi::c_ulong = ffi::Py_TPFLAGS_UNICODE_SUBCLASS
        | ffi::Py_TPFLAGS_LONG_SUBCLASS
        | ffi::Py_TPFLAGS_LIST_SUBCLASS
        | ffi::Py_TPFLAGS_TUPLE_SUBCLASS;
    let class = object.get_type_ptr();
    // SAFETY: a live object has a live type, which has one too.
    unsafe { ffi::PyType_HasFeature(class, BUILT_INS) == 0 && ffi::PyType_CheckExact(class.cast()) == 0 }
}

/// # Safety
///
/// `pointer` is a new reference, or null with an exception set.
#[inline]
unsafe fn or_cleared(py: Python<'_>, pointer: *mut ffi::PyObject) -> Option<Bound<'_, PyAny>> {
    // SAFETY: the caller's promise.
    unsafe {
        if pointer.is_null() {
            ffi::PyErr_Clear();
        }
        Bound::from_owned_ptr_or_opt(py, pointer)
    }
}
