//! The message or block that answers most calls, with its keys made beforehand.

use pyo3::prelude::*;
use pyo3::types::PyString;
use smallvec::SmallVec;
use toolwire_core::json::Str;
use toolwire_core::plan::ConstantId;
use toolwire_core::provider::UsualResult;
use toolwire_core::run::Aborted;

use crate::raw;

pub struct ResultTemplate {
    keys: [raw::Constant; 3],
    tag: Py<PyAny>,
}

impl ResultTemplate {
    #[cold]
    pub fn new(py: Python<'_>, usual: &UsualResult) -> Self {
        let word = |word| PyString::intern(py, word).into_any();
        let keys = [usual.tag.0, usual.id_key, usual.text_key].map(|key| raw::Constant::new(word(key)));
        Self { keys, tag: word(usual.tag.1).unbind() }
    }

    #[inline]
    pub fn fill<'py>(&self, id: &Bound<'py, PyString>, text: &str) -> Result<Bound<'py, PyAny>, Aborted> {
        let py = id.py();
        let mut members = SmallVec::from_buf([
            (ConstantId(0), self.tag.bind(py).clone()),
            (ConstantId(1), id.clone().into_any()),
            (ConstantId(2), raw::new_string(py, Str::new(text))?),
        ]);
        raw::new_dict(py, &self.keys, &mut members)
    }
}
