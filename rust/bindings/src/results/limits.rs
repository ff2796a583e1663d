//! The bounds on a result. Shared references let a small object stand for far more than fits in memory.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Containers and conversions inside each other.
const DEEPEST: usize = 400;
/// From one iterator, which may have no end.
pub const MOST_ITEMS: usize = 1_000_000;
/// In all containers together.
pub const MOST_VALUES: usize = 16_000_000;
/// Bytes of text and media together.
pub const LONGEST: usize = 256 << 20;

/// What one pass has used so far.
#[derive(Default)]
pub struct Budget {
    depth: usize,
    values: usize,
}

impl Budget {
    #[inline]
    pub fn enter(&mut self) -> PyResult<()> {
        if self.depth == DEEPEST || toolwire_core::stack::is_low() {
            return Err(refusal("the result contains itself, or is nested too deeply"));
        }
        self.depth += 1;
        Ok(())
    }

    #[inline]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    #[inline]
    pub fn count(&mut self, values: usize) -> PyResult<()> {
        self.values += values;
        if self.values > MOST_VALUES {
            return Err(refusal("the result has more than 16 million values"));
        }
        Ok(())
    }
}

#[inline]
pub fn check_length(bytes: usize) -> PyResult<()> {
    if bytes > LONGEST {
        return Err(refusal("the result is longer than 256 MiB"));
    }
    Ok(())
}

#[cold]
pub fn refusal(reason: &'static str) -> PyErr {
    PyValueError::new_err(reason)
}
