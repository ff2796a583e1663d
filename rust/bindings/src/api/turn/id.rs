//! The id of a call: the provider's own where that is usable, and else one that is made.

use std::sync::OnceLock;

use ahash::AHashSet;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::raw;

pub enum Id {
    Given(Py<PyString>),
    Made(Box<Made>),
}

/// An id is made when it is first asked for, because it depends on the arguments.
pub struct Made {
    /// The provider's id, where an earlier call of the turn has the same.
    pub repeated: Option<Py<PyString>>,
    /// The id of the response.
    pub seed: String,
    pub position: usize,
    pub text: OnceLock<Py<PyString>>,
}

impl Id {
    /// What the provider sent, usable or not.
    #[inline]
    pub fn given(&self) -> Option<&Py<PyString>> {
        match self {
            Self::Given(given) => Some(given),
            Self::Made(made) => made.repeated.as_ref(),
        }
    }

    pub fn is_given(&self) -> bool {
        matches!(self, Self::Given(_))
    }

    /// Makes `text` the id, unless the provider's own is.
    pub fn fix(&self, text: Py<PyString>) {
        if let Self::Made(made) = self {
            made.text.get_or_init(|| text);
        }
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        match self {
            Self::Given(given) => Self::Given(given.clone_ref(py)),
            Self::Made(made) => Self::Made(Box::new(Made {
                repeated: made.repeated.as_ref().map(|repeated| repeated.clone_ref(py)),
                seed: made.seed.clone(),
                position: made.position,
                text: made.text.get().map_or_else(OnceLock::new, |text| text.clone_ref(py).into()),
            })),
        }
    }
}

/// Gives the calls of one turn their ids, in order.
pub struct Ids<'a> {
    seed: &'a str,
    position: usize,
    /// `None` in a turn of one call.
    seen: Option<AHashSet<Box<str>>>,
}

impl<'a> Ids<'a> {
    /// `seed` is the id of the response.
    #[inline]
    pub fn new(seed: &'a str, calls: usize) -> Self {
        Self { seed, position: 0, seen: (calls > 1).then(|| new_set(calls)) }
    }

    #[inline]
    pub fn next(&mut self, py: Python<'_>, given: Option<Py<PyString>>) -> PyResult<Id> {
        let position = self.position;
        self.position += 1;
        let Some(given) = given else { return Ok(self.made(position, None)) };
        let text = raw::to_str(py, &given)?;
        if text.is_empty() {
            return Ok(self.made(position, None));
        }
        if self.seen.as_mut().is_none_or(|seen| is_new(seen, text)) {
            return Ok(Id::Given(given));
        }
        Ok(self.made(position, Some(given)))
    }

    #[cold]
    fn made(&self, position: usize, repeated: Option<Py<PyString>>) -> Id {
        // Each call has a copy, so a long one is cut.
        let seed = self.seed.chars().take(128).collect();
        Id::Made(Box::new(Made { repeated, seed, position, text: OnceLock::new() }))
    }
}

// Most turns have one call, and their way is shorter with these two kept out of it.
#[inline(never)]
fn new_set(capacity: usize) -> AHashSet<Box<str>> {
    AHashSet::with_capacity(capacity)
}

#[inline(never)]
fn is_new(seen: &mut AHashSet<Box<str>>, id: &str) -> bool {
    seen.insert(id.into())
}
