//! Keys that no schema declares. The same few come again and again, so each is made and hashed once.

use pyo3::prelude::*;
use toolwire_core::json::Str;
use toolwire_core::run::Aborted;

use super::new_string;

/// A string that may be shared with earlier keys.
#[inline]
pub fn new_key<'py>(py: Python<'py>, name: Str<'_>) -> Result<Bound<'py, PyAny>, Aborted> {
    #[cfg(not(Py_GIL_DISABLED))]
    if name.is_ascii() && name.as_str().len() <= cache::LONGEST {
        return cache::get(py, name);
    }
    new_string(py, name)
}

#[cfg(not(Py_GIL_DISABLED))]
mod cache {
    use std::cell::Cell;

    use toolwire_core::json::is_same;

    use super::*;
    use crate::raw::text_of;

    pub const LONGEST: usize = 64;
    const SLOTS: usize = 2048;

    /// A key that lands on a taken slot replaces what is there.
    struct Slots([Cell<Option<Py<PyAny>>>; SLOTS]);

    // SAFETY: the slots are used only with the GIL, and nothing releases it in between.
    unsafe impl Sync for Slots {}

    static KEYS: Slots = Slots([const { Cell::new(None) }; SLOTS]);

    /// From the length and the bytes at both ends, which is where keys differ.
    #[inline]
    fn slot_of(name: &[u8]) -> usize {
        let ends = |first: u64, last: u64| first ^ last.rotate_left(29);
        let word = match *name {
            [] => 0,
            [first, .., last] if name.len() < 4 => u64::from_le_bytes([first, name[1], last, 0, 0, 0, 0, 0]),
            [only] => only.into(),
            _ if name.len() < 8 => {
                let half = |bytes: Option<&[u8; 4]>| bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes).into());
                ends(half(name.first_chunk()), half(name.last_chunk()))
            }
            _ => {
                let whole = |bytes: Option<&[u8; 8]>| bytes.map_or(0, |&bytes| u64::from_le_bytes(bytes));
                ends(whole(name.first_chunk()), whole(name.last_chunk()))
            }
        };
        ((word ^ name.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOTS.ilog2())) as usize
    }

    #[inline]
    pub fn get<'py>(py: Python<'py>, name: Str<'_>) -> Result<Bound<'py, PyAny>, Aborted> {
        let slot = &KEYS.0[slot_of(name.as_str().as_bytes())];
        if let Some(known) = slot.take().map(|key| key.into_bound(py))
            && text_of(&known).is_some_and(|text| is_same(text.as_str().as_bytes(), name.as_str().as_bytes()))
        {
            slot.set(Some(known.clone().unbind()));
            return Ok(known);
        }
        let key = new_string(py, name)?;
        slot.set(Some(key.clone().unbind()));
        Ok(key)
    }
}
