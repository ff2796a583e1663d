//! Dicts. On CPython 3.11 to 3.14 with the GIL, the table of a dict whose keys are all `str` is read and written in
//! place. That layout is private, so it is checked at import. Everywhere else the public API does the same work.

use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use smallvec::SmallVec;
use toolwire_core::plan::ConstantId;
use toolwire_core::run::Aborted;

use super::{MAY_KNOW_LAYOUTS, locked, owned};

static IS_TABLE_CHECKED: AtomicBool = AtomicBool::new(false);

#[inline]
fn knows_table() -> bool {
    MAY_KNOW_LAYOUTS && IS_TABLE_CHECKED.load(Ordering::Relaxed)
}

/// The head of `PyDictKeysObject`, as in `pycore_dict.h`. The hash slots follow it, and the entries follow those.
#[repr(C)]
struct Table {
    refcount: ffi::Py_ssize_t,
    log2_slots: u8,
    log2_slot_bytes: u8,
    kind: u8,
    version: u32,
    usable: ffi::Py_ssize_t,
    entries: ffi::Py_ssize_t,
}

/// The kind of a table that has only `str` keys and holds its own values.
const UNICODE_KEYS: u8 = 1;
/// The most keys for which a slot is one byte.
const MOST_KEYS: usize = 85;

/// `PyDictUnicodeEntry`. A deleted entry holds nulls.
#[repr(C)]
struct Entry {
    key: *mut ffi::PyObject,
    value: *mut ffi::PyObject,
}

/// The entries of `dict` in insertion order, valid until any Python code runs.
#[inline]
fn entries(dict: &Bound<'_, PyDict>) -> Option<*const [Entry]> {
    if !knows_table() {
        return None;
    }
    // SAFETY: a live dict has a live table, and this is its layout.
    unsafe {
        let table = (*dict.as_ptr().cast::<ffi::PyDictObject>()).ma_keys.cast::<Table>();
        ((*table).kind == UNICODE_KEYS).then(|| {
            let first = table.add(1).byte_add(1 << (*table).log2_slot_bytes).cast();
            std::ptr::slice_from_raw_parts(first, (*table).entries as usize)
        })
    }
}

/// The first member from `position` on. Like `PyDict_Next`, it is safe, if not exact, on a dict that is being changed.
#[inline(always)]
pub fn next_member<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut isize,
) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    // SAFETY: the dict is live, the index is checked, and both references are taken before any code can run.
    locked(dict, || unsafe {
        let (mut key, mut value) = (std::ptr::null_mut(), std::ptr::null_mut::<ffi::PyObject>());
        match entries(dict) {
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

/// Like `next_member`, with a guess at the key: the entry of `guesses` for the low byte of its hash.
///
/// A member whose guess is `NO_GUESS` is passed over. Where hashes are not at hand, every guess is zero.
#[inline(always)]
pub fn next_guessed<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut isize,
    guesses: &[u8; 256],
) -> Option<(u8, Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let Some(entries) = entries(dict) else {
        let (key, value) = next_member_by_call(dict, position)?;
        return Some((0, key, value));
    };
    // SAFETY: the table is known only with the GIL, and no code runs before both references are taken. Each of its
    // keys is a `str` that knows its hash.
    unsafe {
        loop {
            let Entry { key, value } = *(&*entries).get(*position as usize)?;
            *position += 1;
            if value.is_null() {
                continue;
            }
            let guess = guesses[usize::from((*key.cast::<ffi::PyASCIIObject>()).hash as u8)];
            if guess != NO_GUESS {
                let owned = |object| Bound::from_borrowed_ptr_or_opt(dict.py(), object);
                return Some((guess, owned(key)?, owned(value)?));
            }
        }
    }
}

pub const NO_GUESS: u8 = u8::MAX;

/// Keeps the general way out of a hot loop.
#[cold]
#[inline(never)]
fn next_member_by_call<'py>(
    dict: &Bound<'py, PyDict>,
    position: &mut isize,
) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    next_member(dict, position)
}

/// An object that was built ahead of time, and its hash if it can be a key.
pub struct Constant {
    pub object: Py<PyAny>,
    /// Inverted, as no hash is -1.
    hash: Option<std::num::NonZero<usize>>,
}

impl Constant {
    pub fn new(object: Bound<'_, PyAny>) -> Self {
        // `hash()` caches the hash in the string, which the table needs.
        let hash = object.is_exact_instance_of::<PyString>().then(|| object.hash().ok()).flatten();
        Self { hash: hash.and_then(|hash| std::num::NonZero::new(!hash as usize)), object: object.unbind() }
    }
}

type Fields<'py, const N: usize> = SmallVec<[(ConstantId, Bound<'py, PyAny>); N]>;

/// A dict of `keys[name]: value`, which takes the values out of `fields`. The keys must be distinct strings.
#[inline(always)]
pub fn new_dict<'py, const N: usize>(
    py: Python<'py>,
    keys: &[Constant],
    fields: &mut Fields<'py, N>,
) -> Result<Bound<'py, PyAny>, Aborted> {
    match fields.len() {
        1..=5 if knows_table() => with_table(py, 3, keys, fields),
        _ => new_larger_dict(py, keys, fields),
    }
}

/// Likewise, with room for a few more keys.
pub fn new_open_dict<'py, const N: usize>(
    py: Python<'py>,
    keys: &[Constant],
    fields: &mut Fields<'py, N>,
) -> Result<Bound<'py, PyAny>, Aborted> {
    match fields.len() {
        0 if knows_table() => with_table(py, 3, keys, fields),
        1..8 if knows_table() => with_table(py, 4, keys, fields),
        _ => new_larger_dict(py, keys, fields),
    }
}

/// An empty dict with room for a few keys, which `insert` can then write in place.
#[inline]
pub fn new_empty_dict(py: Python<'_>) -> Result<Bound<'_, PyDict>, Aborted> {
    if !knows_table() {
        return Ok(PyDict::new(py));
    }
    let dict = with_table(py, 3, &[], &mut Fields::<'_, 1>::new())?;
    // SAFETY: it is a dict.
    Ok(unsafe { dict.cast_into_unchecked() })
}

/// Sets a key in a dict that nothing else has seen, and says whether the key is new.
#[inline(always)]
pub fn insert(dict: &Bound<'_, PyDict>, key: Bound<'_, PyAny>, value: Bound<'_, PyAny>) -> Result<bool, Aborted> {
    const EMPTY: u8 = u8::MAX;
    let head = dict.as_ptr().cast::<ffi::PyDictObject>();
    // SAFETY: this is the layout of a live dict's table. One that has room, one-byte slots and only `str` keys is
    // written as CPython would: the key knows its hash, no other key has that hash, and the entry takes both references.
    unsafe {
        let table = (*head).ma_keys.cast::<Table>();
        let has_room = knows_table() && (*table).kind == UNICODE_KEYS && (*table).usable > 0 && (*table).log2_slots < 8;
        if has_room && key.is_exact_instance_of::<PyString>() {
            let hash_of = |key: *mut ffi::PyObject| (*key.cast::<ffi::PyASCIIObject>()).hash;
            let hash =
                if hash_of(key.as_ptr()) == -1 { ffi::PyObject_Hash(key.as_ptr()) } else { hash_of(key.as_ptr()) };
            let (slots, mask) = (table.add(1).cast::<u8>(), (1 << (*table).log2_slots) - 1);
            let first = slots.add(mask + 1).cast::<Entry>();
            let (mut perturb, mut slot) = (hash as usize, hash as usize & mask);
            while *slots.add(slot) != EMPTY && hash_of((*first.add(usize::from(*slots.add(slot)))).key) != hash {
                perturb >>= 5;
                slot = (slot * 5 + 1).wrapping_add(perturb) & mask;
            }
            if *slots.add(slot) == EMPTY {
                let is_container = !cfg!(Py_3_14) && ffi::PyType_IS_GC(value.get_type_ptr()) != 0;
                *slots.add(slot) = (*table).entries as u8;
                first.offset((*table).entries).write(Entry { key: key.into_ptr(), value: value.into_ptr() });
                (*table).entries += 1;
                (*table).usable -= 1;
                (*head).ma_used += 1;
                if is_container && ffi::PyObject_GC_IsTracked(head.cast()) == 0 {
                    ffi::PyObject_GC_Track(head.cast());
                }
                return Ok(true);
            }
        }
        let before = (*head).ma_used;
        if ffi::PyDict_SetItem(head.cast(), key.as_ptr(), value.as_ptr()) != 0 {
            return Err(Aborted);
        }
        Ok((*head).ma_used > before)
    }
}

#[inline(never)]
fn new_larger_dict<'py, const N: usize>(
    py: Python<'py>,
    keys: &[Constant],
    fields: &mut Fields<'py, N>,
) -> Result<Bound<'py, PyAny>, Aborted> {
    if knows_table() && (6..=MOST_KEYS).contains(&fields.len()) {
        return with_table(py, log2_slots_for(fields.len()), keys, fields);
    }
    // SAFETY: the result is a new reference or null, and the keys and values are live.
    unsafe {
        let dict = owned(py, ffi::PyDict_New())?;
        for (name, value) in &*fields {
            if ffi::PyDict_SetItem(dict.as_ptr(), keys[name.0 as usize].object.as_ptr(), value.as_ptr()) != 0 {
                return Err(Aborted);
            }
        }
        Ok(dict)
    }
}

/// The size of the smallest table that holds `len` keys.
fn log2_slots_for(len: usize) -> u8 {
    (len * 3).div_ceil(2).next_power_of_two().ilog2().max(3) as u8
}

/// Writes the table that CPython would arrive at, without its look-ups and resizing.
#[inline(always)]
fn with_table<'py, const N: usize>(
    py: Python<'py>,
    log2_slots: u8,
    keys: &[Constant],
    fields: &mut Fields<'py, N>,
) -> Result<Bound<'py, PyAny>, Aborted> {
    const EMPTY: u8 = u8::MAX;
    let (slot_count, len) = (1 << log2_slots, fields.len());
    let capacity = slot_count * 2 / 3;
    assert!(len <= capacity && capacity <= MOST_KEYS);
    let size = size_of::<Table>() + slot_count + capacity * size_of::<Entry>();
    // SAFETY: the table comes from the allocator that CPython will free it to, and is `size` bytes: a head, the slots,
    // and `capacity` entries, all written before the dict sees it. Each entry gets a new reference to a `str` that
    // knows its hash, and takes over the reference to its value. The new dict's own table is the static empty one.
    unsafe {
        let dict = owned(py, ffi::PyDict_New())?;
        let table = if cfg!(Py_3_13) { ffi::PyMem_Malloc(size) } else { ffi::PyObject_Malloc(size) }.cast::<Table>();
        if table.is_null() {
            ffi::PyErr_NoMemory();
            return Err(Aborted);
        }
        let (usable, entries) = ((capacity - len) as ffi::Py_ssize_t, len as ffi::Py_ssize_t);
        let (kind, log2_slot_bytes) = (UNICODE_KEYS, log2_slots);
        table.write(Table { refcount: 1, log2_slots, log2_slot_bytes, kind, version: 0, usable, entries });
        let slots = table.add(1).cast::<u8>();
        let first = slots.add(slot_count).cast::<Entry>();
        slots.write_bytes(EMPTY, slot_count);
        first.write_bytes(0, capacity);
        let mut holds_containers = false;
        for (position, (name, value)) in fields.iter().enumerate() {
            let key = &keys[name.0 as usize];
            // CPython's order of probing.
            let mut perturb = !key.hash.expect("the name of a field is a string").get();
            let mut slot = perturb & (slot_count - 1);
            while *slots.add(slot) != EMPTY {
                perturb >>= 5;
                slot = (slot * 5 + 1).wrapping_add(perturb) & (slot_count - 1);
            }
            *slots.add(slot) = position as u8;
            first.add(position).write(Entry { key: key.object.clone_ref(py).into_ptr(), value: value.as_ptr() });
            holds_containers |= ffi::PyType_IS_GC(value.get_type_ptr()) != 0;
        }
        fields.set_len(0);
        let head = dict.as_ptr().cast::<ffi::PyDictObject>();
        ((*head).ma_keys, (*head).ma_used) = (table.cast(), entries);
        // Before 3.14, a dict of scalars is not known to the collector, and `PyDict_SetItem` would have seen to this.
        if holds_containers && !cfg!(Py_3_14) {
            ffi::PyObject_GC_Track(head.cast());
        }
        Ok(dict)
    }
}

/// Turns on the use of the table if dicts that CPython builds are just as ours would be, and says whether it did.
pub(super) fn check_table(py: Python<'_>) -> bool {
    // The fewest and the most keys of the smallest and largest tables, and one size between.
    let is_known = [1, 5, 6, 21, 43, MOST_KEYS].into_iter().all(|len| is_as_expected(py, len).unwrap_or(false));
    IS_TABLE_CHECKED.store(is_known, Ordering::Relaxed);
    is_known
}

fn is_as_expected(py: Python<'_>, len: usize) -> PyResult<bool> {
    let keys: Vec<_> = (0..len).map(|n| Constant::new(PyString::new(py, &format!("key {n}")).into_any())).collect();
    let (theirs, empty) = (PyDict::new(py), PyDict::new(py));
    // SAFETY: `ma_keys` is a field of the public header, and these dicts are live.
    let table =
        |dict: &Bound<'_, PyAny>| unsafe { (*dict.as_ptr().cast::<ffi::PyDictObject>()).ma_keys.cast::<Table>() };
    // A table is replaced without being freed, which is right only for the one that empty dicts share.
    let shares_empty_table = table(&theirs) == table(&empty);
    keys.iter().try_for_each(|key| theirs.set_item(&key.object, &key.object))?;
    let (log2_slots, slot_count) = (log2_slots_for(len), 1 << log2_slots_for(len));
    // SAFETY: the table of a dict with a key is larger than this head in any layout, and any bits are a valid head.
    let head = unsafe { table(&theirs).read() };
    let sizes = (head.log2_slots, head.log2_slot_bytes, head.usable as usize, head.entries as usize);
    if !shares_empty_table
        || (head.refcount, head.kind, head.version) != (1, UNICODE_KEYS, 0)
        || sizes != (log2_slots, log2_slots, slot_count * 2 / 3 - len, len)
    {
        return Ok(false);
    }
    let mut fields: Fields<'_, 8> =
        (0..).map(ConstantId).zip(keys.iter().map(|key| key.object.bind(py).clone())).collect();
    let ours = with_table(py, log2_slots, &keys, &mut fields).map_err(|Aborted| PyErr::fetch(py))?;
    // SAFETY: each table has the slots and the entries that its head declares.
    let content = |dict| unsafe {
        std::slice::from_raw_parts(table(dict).add(1).cast::<u8>(), slot_count + len * size_of::<Entry>())
    };
    if content(&ours) != content(&theirs) {
        // CPython may not be able to free it.
        std::mem::forget(ours);
        return Ok(false);
    }
    theirs.eq(ours)
}
