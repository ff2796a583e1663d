//! Picks the members that a reader wants out of a dict, mostly without looking at the text of any key.
//!
//! A key in a dict knows its hash, which rules out nearly all others. The keys of an SDK's objects are also interned,
//! so one that is wanted is the very object that is kept here.

use std::any::Any;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use toolwire_core::turn::Keys;

use crate::raw;

/// A reader's keys as Python's strings.
pub struct Selection {
    keys: &'static Keys,
    names: Box<[Py<PyString>]>,
    /// By the low byte of a hash, the position of a name that has it.
    guesses: [u8; 256],
}

impl Selection {
    /// It is made once for each set of keys.
    #[inline]
    pub fn of(py: Python<'_>, keys: &'static Keys) -> &'static Self {
        let prepared = keys.prepared.get().map_or_else(|| Self::prepare(py, keys), Box::as_ref);
        prepared.downcast_ref().expect("nothing else is kept there")
    }

    /// Python is called before the lock is taken, because a thread that waits for that would hold up the interpreter.
    #[cold]
    fn prepare(py: Python<'_>, keys: &'static Keys) -> &'static (dyn Any + Send + Sync) {
        let selection = Self::new(py, keys);
        keys.prepared.get_or_init(|| Box::new(selection)).as_ref()
    }

    fn new(py: Python<'_>, keys: &'static Keys) -> Self {
        let names: Box<[_]> = keys.names.iter().map(|name| PyString::intern(py, name).unbind()).collect();
        let mut guesses = [raw::NO_GUESS; 256];
        for (position, name) in (0..).zip(&names) {
            let hash = name.bind(py).hash().expect("a string has a hash");
            guesses[usize::from(hash as u8)] = position;
        }
        Self { keys, names, guesses }
    }

    #[inline]
    pub fn name<'py>(&self, py: Python<'py>, position: usize) -> &Bound<'py, PyString> {
        self.names[position].bind(py)
    }

    /// The first wanted member from `position` on, with the position of its key among the names.
    #[inline(always)]
    pub fn next_in<'py>(&self, dict: &Bound<'py, PyDict>, position: &mut isize) -> Option<(usize, Bound<'py, PyAny>)> {
        loop {
            let (guess, key, value) = raw::next_guessed(dict, position, &self.guesses)?;
            let guess = usize::from(guess);
            if self.names[guess].is(&key) {
                return Some((guess, value));
            }
            if let Some(found) = self.position_by_text(&key) {
                return Some((found, value));
            }
        }
    }

    #[inline(never)]
    fn position_by_text(&self, key: &Bound<'_, PyAny>) -> Option<usize> {
        self.keys.position(raw::text_of(key)?.as_str().as_bytes())
    }
}
