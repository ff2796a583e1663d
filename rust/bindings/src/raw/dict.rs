//! Dicts with known keys. On CPython 3.11 to 3.14 with the GIL, the entries of a dict whose keys are all `str` are read
//! and written in place; everywhere else the public API does the same work.

use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use smallvec::SmallVec;
use toolwire_core::plan::ConstantId;
use toolwire_core::run::Aborted;

use super::owned;

/// `PyDictUnicodeEntry`. A deleted entry holds nulls.
#[repr(C)]
struct Entry {
    key: *mut ffi::PyObject,
    value: *mut ffi::PyObject,
}

/// The entries of `dict` in insertion order, valid until any Python code runs.
///
/// # Safety
///
/// `dict` is a live dict.
#[cfg(not(any(Py_GIL_DISABLED, Py_3_15)))]
#[inline(always)]
unsafe fn entries(dict: *mut ffi::PyObject) -> Option<*mut [Entry]> {
    /// The head of `PyDictKeysObject`. The hash table follows it, and the entries follow that.
    #[repr(C)]
    struct Keys {
        refcount: ffi::Py_ssize_t,
        log2_size: u8,
        log2_index_bytes: u8,
        kind: u8,
        version: u32,
        usable: ffi::Py_ssize_t,
        entries: ffi::Py_ssize_t,
    }
    const UNICODE_KEYS: u8 = 1;
    // SAFETY: this is the layout in `pycore_dict.h` of the versions that the `cfg` admits. A table of this kind is
    // never split, so it holds its own values.
    unsafe {
        let keys = (*dict.cast::<ffi::PyDictObject>()).ma_keys.cast::<Keys>();
        ((*keys).kind == UNICODE_KEYS).then(|| {
            let first = keys.add(1).byte_add(1 << (*keys).log2_index_bytes).cast();
            std::ptr::slice_from_raw_parts_mut(first, (*keys).entries as usize)
        })
    }
}

#[cfg(any(Py_GIL_DISABLED, Py_3_15))]
#[inline(always)]
unsafe fn entries(_dict: *mut ffi::PyObject) -> Option<*mut [Entry]> {
    None
}

/// The first member from `position` on. Like `PyDict_Next`, it is safe, if not exact, on a dict that is being changed.
#[inline(always)]
pub fn next_member<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut isize,
) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    // SAFETY: the dict is live, the index is checked, and both references are taken before any code can run.
    pyo3::sync::critical_section::with_critical_section(dict, || unsafe {
        let (mut key, mut value) = (std::ptr::null_mut(), std::ptr::null_mut::<ffi::PyObject>());
        match entries(dict.as_ptr()) {
            Some(entries) => {
                while value.is_null() {
                    Entry { key, value } = *(&*entries).get(*position as usize)?;
                    *position += 1;
                }
            }
            None if ffi::PyDict_Next(dict.as_ptr(), position, &raw mut key, &raw mut value) == 0 => return None,
            None => {}
        }
        Some((Bound::from_borrowed_ptr_or_opt(dict.py(), key)?, Bound::from_borrowed_ptr_or_opt(dict.py(), value)?))
    })
}

/// The orders of keys that one object has come in, each as a dict to copy. A model keeps to very few.
#[derive(Default)]
pub struct Layouts([OnceLock<Py<PyDict>>; 4]);

impl Layouts {
    /// A dict of `keys[name]: value`, which takes the values out of `fields`. The keys must be distinct `str`s.
    #[inline(always)]
    pub fn fill<'py, const N: usize>(
        &self,
        py: Python<'py>,
        keys: &[Py<PyAny>],
        fields: &mut SmallVec<[(ConstantId, Bound<'py, PyAny>); N]>,
    ) -> Result<Bound<'py, PyAny>, Aborted> {
        for template in self.0.iter().map_while(OnceLock::get) {
            // SAFETY: the template is a live dict, and no code runs while its entries are borrowed.
            let fits = unsafe { entries(template.as_ptr()).map(|entries| &*entries) }.is_some_and(|entries| {
                entries.len() == fields.len()
                    && entries
                        .iter()
                        .zip(&*fields)
                        .all(|(entry, (name, _))| entry.key == keys[name.0 as usize].as_ptr())
            });
            if fits {
                return copy_and_fill(template.bind(py), fields);
            }
        }
        self.fill_and_remember(py, keys, fields)
    }

    #[inline(never)]
    fn fill_and_remember<'py>(
        &self,
        py: Python<'py>,
        keys: &[Py<PyAny>],
        fields: &[(ConstantId, Bound<'py, PyAny>)],
    ) -> Result<Bound<'py, PyAny>, Aborted> {
        let none = py.None().into_bound(py);
        let build = |is_template: bool| {
            // SAFETY: the result is a new reference or null, and the keys and values are live.
            unsafe {
                let dict = owned(py, ffi::PyDict_New())?;
                for (name, value) in fields {
                    let value = if is_template { &none } else { value };
                    if ffi::PyDict_SetItem(dict.as_ptr(), keys[name.0 as usize].as_ptr(), value.as_ptr()) != 0 {
                        return Err(Aborted);
                    }
                }
                Ok(dict.cast_into_unchecked::<PyDict>())
            }
        };
        let has_layouts = cfg!(not(any(Py_GIL_DISABLED, Py_3_15)));
        if let Some(free) = self.0.iter().find(|slot| has_layouts && slot.get().is_none()) {
            let _ = free.set(build(true)?.unbind());
        }
        Ok(build(false)?.into_any())
    }
}

#[inline(always)]
fn copy_and_fill<'py, const N: usize>(
    template: &Bound<'py, PyDict>,
    fields: &mut SmallVec<[(ConstantId, Bound<'py, PyAny>); N]>,
) -> Result<Bound<'py, PyAny>, Aborted> {
    // SAFETY: nothing else has seen the copy. It has the template's entries, one for each field and each holding
    // `None`, whose release runs no code. Each entry takes over one reference, and `fields` then forgets them all.
    unsafe {
        let dict = owned(template.py(), ffi::PyDict_Copy(template.as_ptr()))?;
        let entries = entries(dict.as_ptr()).map_or(&mut [][..], |entries| &mut *entries);
        assert_eq!(entries.len(), fields.len());
        let mut holds_containers = false;
        for (entry, (_, value)) in entries.iter_mut().zip(&*fields) {
            ffi::Py_DECREF(std::mem::replace(&mut entry.value, value.as_ptr()));
            holds_containers |= ffi::PyType_IS_GC(value.get_type_ptr()) != 0;
        }
        fields.set_len(0);
        // Before 3.14, a dict of scalars is not known to the collector, and `PyDict_SetItem` would have seen to this.
        if holds_containers && ffi::PyObject_GC_IsTracked(dict.as_ptr()) == 0 {
            ffi::PyObject_GC_Track(dict.as_ptr().cast());
        }
        Ok(dict)
    }
}
