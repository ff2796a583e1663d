//! The tools of one request, by the names that the model calls them.

use std::sync::OnceLock;

use ahash::AHashMap;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use pyo3::types::PyString;
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::issue::Issue;
use toolwire_core::json::Key;
use toolwire_core::provider::{self, Conversation, Provider};
use toolwire_core::turn;

use super::engine::Engine;
use super::providers;

pub struct Tool {
    pub name: Py<PyString>,
    pub wire_name: Py<PyString>,
    key: Key,
    engine: OnceLock<Py<Engine>>,
    /// Its input is text of any kind, and not JSON.
    pub takes_free_text: bool,
}

/// The name on the wire, the declared name, the validator, and whether the input is free text.
type Entry<'py> = (Bound<'py, PyString>, Py<PyString>, Option<Py<Engine>>, bool);

#[pyclass(frozen, module = "toolwire._native")]
pub struct Table {
    provider: &'static Provider,
    tools: Vec<Tool>,
    positions: AHashMap<Box<str>, usize>,
    pub lax: bool,
    /// Gives the validator for a declared name, where an entry has none.
    compile: Option<Py<PyAny>>,
}

#[pymethods]
impl Table {
    #[new]
    #[pyo3(signature = (provider, entries, lax, compile=None))]
    fn new(
        py: Python<'_>,
        provider: &str,
        entries: Vec<Entry<'_>>,
        lax: bool,
        compile: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (mut tools, mut positions) = (Vec::with_capacity(entries.len()), AHashMap::with_capacity(entries.len()));
        for (wire_name, name, validator, takes_free_text) in entries {
            positions.insert(wire_name.to_str()?.into(), tools.len());
            let engine = validator.map_or_else(OnceLock::new, OnceLock::from);
            tools.push(Tool {
                name,
                key: Key::new(wire_name.to_str()?),
                wire_name: wire_name.unbind(),
                engine,
                takes_free_text,
            });
        }
        Ok(Self { provider: providers::named(py, provider)?, tools, positions, lax, compile })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.tools.iter().try_for_each(|tool| visit.call(tool.engine.get()))?;
        visit.call(&self.compile)
    }
}

impl Table {
    #[inline]
    pub fn conversation(&self) -> PyResult<&'static Conversation> {
        self.provider.conversation.ok_or_else(|| {
            let known = provider::providers().filter(|provider| provider.conversation.is_some());
            let known: Vec<_> = known.map(|provider| provider.name).collect();
            PyValueError::new_err(format!(
                "'{}' has no responses; choose from {}",
                self.provider.name,
                known.join(", ")
            ))
        })
    }

    #[inline]
    pub fn find(&self, wire_name: &str) -> Option<&Tool> {
        // Comparing a few names is quicker than hashing one.
        if self.tools.len() <= 4 {
            return self.tools.iter().find(|tool| tool.key.is(wire_name));
        }
        self.positions.get(wire_name).map(|&position| &self.tools[position])
    }

    #[inline]
    pub fn engine<'a>(&'a self, py: Python<'_>, tool: &'a Tool) -> PyResult<&'a Py<Engine>> {
        if let Some(engine) = tool.engine.get() {
            return Ok(engine);
        }
        let compile = self.compile.as_ref().ok_or_else(|| PyValueError::new_err("the tool has no validator"))?;
        let engine = compile.bind(py).call1((&tool.name,))?.cast_into::<Engine>()?.unbind();
        Ok(tool.engine.get_or_init(|| engine))
    }

    pub fn unknown(&self, py: Python<'_>, name: &str) -> Issue {
        turn::unknown_tool(name, self.tools.iter().filter_map(|tool| tool.wire_name.bind(py).to_str().ok()))
    }
}
