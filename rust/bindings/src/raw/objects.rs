//! Numbers, lists and instances. Reading an object never runs Python code, whatever its class overrides.

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyFunction, PyInt, PyList, PyTuple, PyType};
use pyo3::{PyTypeInfo, ffi};
use smallvec::SmallVec;
use toolwire_core::json::Kind;
use toolwire_core::run::Aborted;

use super::{locked, owned};

#[inline]
pub fn kind(object: &Bound<'_, PyAny>) -> Kind {
    // SAFETY: a live object has a live type.
    let has = |flag| unsafe { ffi::PyType_HasFeature(object.get_type_ptr(), flag) != 0 };
    if has(ffi::Py_TPFLAGS_UNICODE_SUBCLASS) {
        Kind::String
    } else if has(ffi::Py_TPFLAGS_LONG_SUBCLASS) {
        if object.is_exact_instance_of::<pyo3::types::PyBool>() { Kind::Boolean } else { Kind::Number }
    } else if has(ffi::Py_TPFLAGS_DICT_SUBCLASS) {
        Kind::Object
    } else if has(ffi::Py_TPFLAGS_LIST_SUBCLASS | ffi::Py_TPFLAGS_TUPLE_SUBCLASS) {
        Kind::Array
    } else if object.is_none() {
        Kind::Null
    } else if float_value(object).is_some_and(f64::is_finite) {
        Kind::Number
    } else {
        Kind::Other
    }
}

/// `object.cast()`, without the walk through its bases where its class extends `T` directly.
#[inline(always)]
pub fn cast_subclass<'a, 'py, T: PyTypeInfo>(object: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, T>> {
    // SAFETY: a live object has a live type, and it has the layout of that type's base.
    unsafe {
        if (*object.get_type_ptr()).tp_base == T::type_object_raw(object.py()) {
            return Some(object.cast_unchecked());
        }
    }
    object.cast().ok()
}

/// True if its class has the buffer protocol. That is quicker to see than whether it extends `bytearray`.
#[inline]
pub fn has_buffer(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: a live object has a live type, which keeps its table of buffer functions, if it has one.
    unsafe { (*object.get_type_ptr()).tp_as_buffer.as_ref() }.is_some_and(|table| table.bf_getbuffer.is_some())
}

#[inline]
pub fn float_value(object: &Bound<'_, PyAny>) -> Option<f64> {
    object.cast::<PyFloat>().ok().map(PyFloatMethods::value)
}

/// `None` past 64 bits.
#[inline]
pub fn integer_value(integer: &Bound<'_, PyInt>) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: for an `int` this reads the digits and cannot fail.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &raw mut overflow) };
    (overflow == 0).then_some(value)
}

#[inline]
#[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
pub fn new_integer(py: Python<'_>, value: i64) -> Result<Bound<'_, PyAny>, Aborted> {
    // SAFETY: the result is a new reference or null.
    unsafe {
        // Where a `long` has 64 bits, `PyLong_FromLongLong` would only pass a small value on to this.
        match std::ffi::c_long::try_from(value) {
            Ok(long) => owned(py, ffi::PyLong_FromLong(long)),
            _ => owned(py, ffi::PyLong_FromLongLong(value)),
        }
    }
}

#[inline]
pub fn new_float(py: Python<'_>, value: f64) -> Result<Bound<'_, PyAny>, Aborted> {
    // SAFETY: the result is a new reference or null.
    unsafe { owned(py, ffi::PyFloat_FromDouble(value)) }
}

/// Takes the items out of `items`.
#[inline]
pub fn new_list<'py, const N: usize>(
    py: Python<'py>,
    items: &mut SmallVec<[Bound<'py, PyAny>; N]>,
) -> Result<Bound<'py, PyAny>, Aborted> {
    // SAFETY: each slot of the new list takes over one reference, and `items` then forgets them all.
    unsafe {
        let list = owned(py, ffi::PyList_New(items.len() as ffi::Py_ssize_t))?;
        for (index, item) in items.iter().enumerate() {
            ffi::PyList_SET_ITEM(list.as_ptr(), index as ffi::Py_ssize_t, item.as_ptr());
        }
        items.set_len(0);
        Ok(list)
    }
}

/// The item of a list or a tuple. The length is read each time, as a hook may have changed it.
#[inline]
pub fn sequence_item<'py>(sequence: &Bound<'py, PyAny>, index: usize) -> Option<Bound<'py, PyAny>> {
    let Ok(list) = sequence.cast::<PyList>() else {
        return sequence.cast::<PyTuple>().ok()?.as_slice().get(index).cloned();
    };
    locked(sequence, || {
        // SAFETY: the index is in range, and the lock, or the GIL, keeps it so.
        (index < list.len()).then(|| unsafe { list.get_item_unchecked(index) })
    })
}

/// An empty instance of a subclass of `Base`, whatever its own `__new__` would do.
pub fn new_empty<'py, Base: PyTypeInfo>(class: &Bound<'py, PyType>) -> PyResult<Bound<'py, Base>> {
    let py = class.py();
    assert!(class.is_subclass_of::<Base>()?);
    // SAFETY: a base's `tp_new` takes any subclass of it, and gives a new reference to an instance, or null.
    unsafe {
        let new = (*Base::type_object_raw(py)).tp_new.expect("the base can be instantiated");
        let instance = new(class.as_type_ptr(), PyTuple::empty(py).as_ptr(), std::ptr::null_mut());
        Ok(Bound::from_owned_ptr_or_err(py, instance)?.cast_into_unchecked())
    }
}

/// `class(**dict(zip(names, values)))`, without the dict.
pub fn construct<'py>(
    class: &Bound<'py, PyAny>,
    names: &Bound<'py, PyTuple>,
    values: &[Bound<'py, PyAny>],
) -> PyResult<Bound<'py, PyAny>> {
    assert_eq!(names.len(), values.len());
    let py = class.py();
    let mut args: SmallVec<[*mut ffi::PyObject; 16]> =
        std::iter::once(std::ptr::null_mut()).chain(values.iter().map(Bound::as_ptr)).collect();
    // SAFETY: the slots are read from live types. `args` holds a place for `self`, then one live value for each name.
    unsafe {
        let (own, object) = (class.as_ptr().cast::<ffi::PyTypeObject>(), &raw const ffi::PyBaseObject_Type);
        let is_ordinary = class.is_exact_instance_of::<PyType>()
            && (*own).tp_new.map(|new| new as usize) == (*object).tp_new.map(|new| new as usize);
        // Calling such a class would pack the arguments into a dict, only for `__init__` to unpack them.
        if let (true, Some(new)) = (is_ordinary, (*object).tp_new)
            && let init = class.getattr(pyo3::intern!(py, "__init__"))?
            && init.is_exact_instance_of::<PyFunction>()
        {
            let instance =
                Bound::from_owned_ptr_or_err(py, new(own, PyTuple::empty(py).as_ptr(), std::ptr::null_mut()))?;
            args[0] = instance.as_ptr();
            Bound::from_owned_ptr_or_err(
                py,
                ffi::PyObject_Vectorcall(init.as_ptr(), args.as_ptr(), 1, names.as_ptr()),
            )?;
            return Ok(instance);
        }
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyObject_Vectorcall(class.as_ptr(), args.as_ptr().add(1), 0, names.as_ptr()),
        )
    }
}

/// `set(items)`.
#[inline]
pub fn new_set<'py>(items: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>, Aborted> {
    // SAFETY: `items` is live, and the result is a new reference or null.
    unsafe { owned(items.py(), ffi::PySet_New(items.as_ptr())) }
}

/// A set or a frozenset of `items`; `None` if two of them are equal.
pub fn distinct_set<'py>(
    py: Python<'py>,
    items: &[Bound<'py, PyAny>],
    is_frozen: bool,
) -> Result<Option<Bound<'py, PyAny>>, Aborted> {
    // SAFETY: the result is a new reference or null. `PySet_Add` may fill a frozenset that nothing else has seen.
    unsafe {
        let set = owned(py, if is_frozen { ffi::PyFrozenSet_New } else { ffi::PySet_New }(std::ptr::null_mut()))?;
        if items.iter().any(|item| ffi::PySet_Add(set.as_ptr(), item.as_ptr()) != 0) {
            return Err(Aborted);
        }
        Ok((ffi::PySet_Size(set.as_ptr()) as usize == items.len()).then_some(set))
    }
}
