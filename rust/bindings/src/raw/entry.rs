//! Functions whose usual call, two positional arguments, skips PyO3's argument parsing.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::PySystemError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCFunction;
use pyo3::{Borrowed, ffi};
use toolwire_core::run::Aborted;

pub trait FastCall {
    /// Where the general form of the function is kept.
    fn general() -> &'static PyOnceLock<Py<PyCFunction>>;

    /// `None` leaves the call to the general form. PyO3 does not know that the thread is attached here, so whatever
    /// drops a `Py` or a `PyErr` belongs inside `Python::attach`.
    fn call<'py>(first: &Bound<'py, PyAny>, second: &Bound<'py, PyAny>) -> Option<Result<Bound<'py, PyAny>, Aborted>>;
}

/// Adds a function with the name, signature and documentation of `general`.
pub fn add_fast<F: FastCall>(module: &Bound<'_, PyModule>, general: Bound<'_, PyCFunction>) -> PyResult<()> {
    let py = module.py();
    let attribute = |name: &str| general.getattr(name)?.extract::<String>();
    let name = attribute("__name__")?;
    let doc = format!("{name}{}\n--\n\n{}", attribute("__text_signature__")?, attribute("__doc__")?);
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: CString::new(name.as_str())?.into_raw(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: enter::<F> },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: CString::new(doc)?.into_raw(),
    }));
    F::general().get_or_init(py, || general.unbind());
    let module_name = module.name()?;
    // SAFETY: the definition is leaked, so it outlives the function; the result is a new reference or null.
    let function = unsafe {
        Bound::from_owned_ptr_or_err(py, ffi::PyCFunction_NewEx(definition, module.as_ptr(), module_name.as_ptr()))
    };
    module.add(name, function?)
}

unsafe extern "C" fn enter<F: FastCall>(
    _module: *mut ffi::PyObject,
    args: *const *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: CPython calls a function only from an attached thread.
    let py = unsafe { Python::assume_attached() };
    if count == 2 && names.is_null() {
        // SAFETY: `args` holds `count` references that the caller keeps alive.
        let (first, second) = unsafe { (Borrowed::from_ptr(py, *args), Borrowed::from_ptr(py, *args.add(1))) };
        match catch_unwind(AssertUnwindSafe(|| F::call(&first, &second))) {
            Ok(Some(result)) => return result.map_or(std::ptr::null_mut(), Bound::into_ptr),
            Ok(None) => {}
            Err(_) => return raise_internal_error(),
        }
    }
    let general = F::general().get(py).map_or(std::ptr::null_mut(), Py::as_ptr);
    // SAFETY: `add_fast` stored the general form before this function existed; the arguments go on as they came.
    unsafe { ffi::PyObject_Vectorcall(general, args, count as usize, names) }
}

#[cold]
#[inline(never)]
pub(super) fn raise_internal_error() -> *mut ffi::PyObject {
    Python::attach(|py| PySystemError::new_err("internal error in toolwire").restore(py));
    std::ptr::null_mut()
}
