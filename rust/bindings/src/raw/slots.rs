//! Instances that are made by filling their `__slots__`, as Pydantic and msgspec make theirs.

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use smallvec::SmallVec;
use toolwire_core::run::Aborted;

use super::{locked, owned};

/// A class, and the offsets of some of its slots.
pub struct Slots {
    pub class: Py<PyType>,
    offsets: SmallVec<[u32; 8]>,
}

impl Slots {
    /// `TypeError` unless each name is a slot of its own, and an instance holds nothing but attributes.
    pub fn new<'a>(class: &Bound<'_, PyType>, names: impl IntoIterator<Item = &'a str>) -> PyResult<Self> {
        let refusal = || PyTypeError::new_err(format!("{class} cannot be made by filling its slots"));
        // SAFETY: the bases of a live type are live, and the last of them is static.
        let has_only_attributes = unsafe {
            let mut base = class.as_type_ptr();
            while ffi::PyType_HasFeature(base, ffi::Py_TPFLAGS_HEAPTYPE) != 0 {
                base = (*base).tp_base;
            }
            (*base).tp_basicsize as usize <= size_of::<ffi::PyObject>() && (*base).tp_itemsize == 0
        };
        let mut offsets = SmallVec::new();
        for name in names {
            let offset = offset_of(class, &class.getattr(name)?).filter(|offset| !offsets.contains(offset));
            offsets.push(offset.ok_or_else(refusal)?);
        }
        has_only_attributes.then(|| Self { class: class.clone().unbind(), offsets }).ok_or_else(refusal)
    }

    /// An instance with `values` in its slots. Neither `__new__` nor `__init__` runs.
    #[inline]
    pub fn instance<'py>(
        &self,
        py: Python<'py>,
        values: impl IntoIterator<Item = Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>, Aborted> {
        let class = self.class.as_ptr().cast::<ffi::PyTypeObject>();
        // SAFETY: `tp_alloc` gives a new reference to a zeroed instance, or null. Each offset is that of a different
        // object slot of the class, which takes over one reference.
        unsafe {
            let instance = owned(py, (*class).tp_alloc.unwrap_or(ffi::PyType_GenericAlloc)(class, 0))?;
            for (&offset, value) in self.offsets.iter().zip(values) {
                instance.as_ptr().byte_add(offset as usize).cast::<*mut ffi::PyObject>().write(value.into_ptr());
            }
            Ok(instance)
        }
    }

    /// What a slot holds, whatever the class overrides. `None` if it is empty, or `instance` is of another class.
    #[inline]
    pub fn get<'py>(&self, instance: &Bound<'py, PyAny>, slot: usize) -> Option<Bound<'py, PyAny>> {
        let place = self.place(instance, slot)?;
        // SAFETY: an object slot holds a reference or null, and the lock, or the GIL, keeps it there.
        locked(instance, || unsafe { Bound::from_borrowed_ptr_or_opt(instance.py(), place.read()) })
    }

    /// Like `get`, also for an instance of a subclass.
    #[inline]
    pub fn get_inherited<'py>(&self, instance: &Bound<'py, PyAny>, slot: usize) -> Option<Bound<'py, PyAny>> {
        let offset = *self.offsets.get(slot)? as usize;
        // SAFETY: the bases of a live type are live, and an instance has the layout of each in this chain. An object
        // slot holds a reference or null, and the lock, or the GIL, keeps it there.
        locked(instance, || unsafe {
            let mut class = instance.get_type_ptr();
            while class != self.class.as_ptr().cast() {
                class = class.as_ref()?.tp_base;
            }
            let place = instance.as_ptr().byte_add(offset).cast::<*mut ffi::PyObject>();
            Bound::from_borrowed_ptr_or_opt(instance.py(), place.read())
        })
    }

    /// Replaces what a slot holds, even in a frozen instance. `None` if `instance` is of another class.
    #[inline]
    pub fn set<'py>(&self, instance: &Bound<'py, PyAny>, slot: usize, value: Bound<'py, PyAny>) -> Option<()> {
        let place = self.place(instance, slot)?;
        // SAFETY: the slot takes over one reference, and gives up the one that it held, if any.
        let old = locked(instance, || unsafe {
            Bound::from_owned_ptr_or_opt(instance.py(), place.replace(value.into_ptr()))
        });
        drop(old);
        Some(())
    }

    /// The address of a slot, which is valid for as long as `instance` lives.
    #[inline]
    fn place(&self, instance: &Bound<'_, PyAny>, slot: usize) -> Option<*mut *mut ffi::PyObject> {
        let offset = *self.offsets.get(slot)? as usize;
        let is_own = instance.get_type_ptr() == self.class.as_ptr().cast();
        is_own.then(|| instance.as_ptr().wrapping_byte_add(offset).cast())
    }
}

/// Where instances of `class` keep the object that `descriptor` reads, if it is a slot of theirs.
fn offset_of(class: &Bound<'_, PyType>, descriptor: &Bound<'_, PyAny>) -> Option<u32> {
    // SAFETY: the descriptor's type is checked before it is read as one, and it keeps its class and member alive.
    unsafe {
        (descriptor.get_type_ptr() == &raw mut ffi::PyMemberDescr_Type).then_some(())?;
        let descriptor = descriptor.as_ptr().cast::<ffi::PyMemberDescrObject>();
        let member = (*descriptor).d_member.cast::<ffi::PyMemberDef>();
        let is_own = ffi::PyType_IsSubtype(class.as_type_ptr(), (*descriptor).d_common.d_type) != 0;
        (is_own && (*member).type_code == ffi::Py_T_OBJECT_EX).then(|| (*member).offset.try_into().ok())?
    }
}

/// `object.__getattribute__(instance, "__dict__")`.
#[inline]
pub fn get_dict<'py>(instance: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
    // SAFETY: `instance` is live, and the result is a new reference or null.
    let dict = unsafe {
        Bound::from_owned_ptr_or_err(
            instance.py(),
            ffi::PyObject_GenericGetDict(instance.as_ptr(), std::ptr::null_mut()),
        )
    };
    Ok(dict?.cast_into()?)
}

/// `object.__setattr__(instance, "__dict__", dict)`.
#[inline]
pub fn set_dict(instance: &Bound<'_, PyAny>, dict: &Bound<'_, PyAny>) -> Result<(), Aborted> {
    // SAFETY: both are live, and the function checks their types.
    let status = unsafe { ffi::PyObject_GenericSetDict(instance.as_ptr(), dict.as_ptr(), std::ptr::null_mut()) };
    if status == 0 { Ok(()) } else { Err(Aborted) }
}

/// Whether objects of this one's type can be a part of a reference cycle.
#[inline]
pub fn is_container(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: a live object has a live type.
    unsafe { ffi::PyType_IS_GC(object.get_type_ptr()) != 0 }
}

/// Takes an object off the collector's list. A cycle through it would leak.
#[inline]
pub fn untrack(object: &Bound<'_, PyAny>) {
    if is_container(object) {
        // SAFETY: instances of such a type have the collector's header, and the call allows one that is not tracked.
        unsafe { ffi::PyObject_GC_UnTrack(object.as_ptr().cast()) }
    }
}
