//! Methods whose usual call, with one positional argument, skips PyO3's argument parsing.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{Borrowed, PyClass, ffi};
use toolwire_core::run::Aborted;

use super::entry::raise_internal_error;

pub trait FastMethod: PyClass {
    const METHOD: &str;

    /// Where the general form of the method is kept.
    fn general() -> &'static PyOnceLock<Py<PyAny>>;

    /// `None` leaves the call to the general form. As for a [`FastCall`](super::FastCall), whatever drops a `Py` or a
    /// `PyErr` belongs inside `Python::attach`.
    fn call<'py>(this: &Bound<'py, Self>, argument: &Bound<'py, PyAny>) -> Option<Result<Bound<'py, PyAny>, Aborted>>;
}

/// Adds the class to `module`, with a method that has the name, signature and documentation of its general form.
pub fn add_class_with_fast_method<T: FastMethod>(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add_class::<T>()?;
    let class = py.get_type::<T>();
    let general = T::general().get_or_try_init(py, || class.getattr(T::METHOD).map(Bound::unbind))?.bind(py);
    let attribute = |name: &str| general.getattr(name)?.extract::<String>();
    let doc = format!("{}{}\n--\n\n{}", T::METHOD, attribute("__text_signature__")?, attribute("__doc__")?);
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: CString::new(T::METHOD)?.into_raw(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: enter::<T> },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: CString::new(doc)?.into_raw(),
    }));
    // SAFETY: the definition is leaked, so it outlives the method; the result is a new reference or null.
    let method = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition)) };
    class.setattr(T::METHOD, method?)
}

unsafe extern "C" fn enter<T: FastMethod>(
    this: *mut ffi::PyObject,
    args: *const *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: CPython calls a method only from an attached thread.
    let py = unsafe { Python::assume_attached() };
    // SAFETY: the caller keeps `this` alive, and the method's descriptor has checked its class.
    let this = unsafe { Borrowed::from_ptr(py, this).cast_unchecked::<T>() };
    if count == 1 && names.is_null() {
        // SAFETY: `args` holds `count` references that the caller keeps alive.
        let argument = unsafe { Borrowed::from_ptr(py, *args) };
        match catch_unwind(AssertUnwindSafe(|| T::call(&this, &argument))) {
            Ok(Some(result)) => return result.map_or(std::ptr::null_mut(), Bound::into_ptr),
            Ok(None) => {}
            Err(_) => return raise_internal_error(),
        }
    }
    let Some(general) = T::general().get(py) else { return raise_internal_error() };
    // SAFETY: `general` is a method descriptor, whose type has this slot; the result is a new reference or null.
    let bound = unsafe {
        let Some(bind) = (*ffi::Py_TYPE(general.as_ptr())).tp_descr_get else { return raise_internal_error() };
        super::owned(py, bind(general.as_ptr(), this.as_ptr(), std::ptr::null_mut()))
    };
    let Ok(bound) = bound else { return std::ptr::null_mut() };
    // SAFETY: the arguments go on as they came.
    unsafe { ffi::PyObject_Vectorcall(bound.as_ptr(), args, count as usize, names) }
}
