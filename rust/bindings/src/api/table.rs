//! The tools of one request, by the names that the model calls them.

mod request;
mod result_template;
mod text;

use std::sync::OnceLock;

use ahash::AHashMap;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString};
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::issue::Issue;
use toolwire_core::json::Key;
use toolwire_core::provider::{self, Conversation, Provider};
use toolwire_core::turn;

use super::engine::Engine;
use super::{providers, reply};
use crate::results::Place;
use result_template::ResultTemplate;

pub struct Tool {
    pub name: Py<PyString>,
    pub wire_name: Py<PyString>,
    key: Key,
    engine: OnceLock<Py<Engine>>,
    /// This provider sends its input as text of any kind, and not as JSON.
    pub takes_free_text: bool,
    /// It was declared to take free text. A provider without such tools sends `{"input": text}`, which its plan unwraps.
    pub is_custom: bool,
    pub namespace: Option<Py<PyString>>,
    /// The rules for its results, from the first reply on.
    pub result_place: OnceLock<Py<Place>>,
}

/// The name on the wire, the declared name, the validator, and whether the input is free text.
type Entry<'py> = (Bound<'py, PyString>, Py<PyString>, Option<Py<Engine>>, bool);
/// For an entry that needs it: its position, its namespace, and whether it was declared to take free text.
type Origin = (usize, Option<Py<PyString>>, bool);
/// A namespace and a name in it.
type FullName = (Option<String>, String);

#[pyclass(frozen, module = "toolwire._native")]
pub struct Table {
    pub provider: &'static Provider,
    tools: Vec<Tool>,
    positions: AHashMap<Box<str>, usize>,
    by_declared_name: OnceLock<AHashMap<FullName, usize>>,
    pub lax: bool,
    /// Gives the validator for a declared name, where an entry has none.
    compile: Option<Py<PyAny>>,
    result_template: PyOnceLock<ResultTemplate>,
}

#[pymethods]
impl Table {
    #[new]
    #[pyo3(signature = (provider, entries, lax, compile=None, origins=Vec::new()))]
    fn new(
        py: Python<'_>,
        provider: &str,
        entries: Vec<Entry<'_>>,
        lax: bool,
        compile: Option<Py<PyAny>>,
        origins: Vec<Origin>,
    ) -> PyResult<Self> {
        let mut tools = Vec::with_capacity(entries.len());
        let mut positions = AHashMap::with_capacity(entries.len());
        for (wire_name, name, validator, takes_free_text) in entries {
            positions.insert(wire_name.to_str()?.into(), tools.len());
            let engine = validator.map_or_else(OnceLock::new, OnceLock::from);
            tools.push(Tool {
                name,
                key: Key::new(wire_name.to_str()?),
                wire_name: wire_name.unbind(),
                engine,
                takes_free_text,
                is_custom: takes_free_text,
                namespace: None,
                result_place: OnceLock::new(),
            });
        }
        for (position, namespace, is_custom) in origins {
            let tool = tools.get_mut(position).ok_or_else(|| PyValueError::new_err("no such entry"))?;
            tool.namespace = namespace;
            tool.is_custom = is_custom;
        }
        if positions.len() < tools.len() {
            hide_shared_names(py, &mut tools, &mut positions)?;
        }
        Ok(Self {
            provider: providers::named(py, provider)?,
            tools,
            positions,
            by_declared_name: OnceLock::new(),
            lax,
            compile,
            result_template: PyOnceLock::new(),
        })
    }

    fn request<'py>(
        table: &Bound<'py, Self>,
        has_tools: bool,
        conversation: &Bound<'py, PyAny>,
        source: Option<request::Source<'py>>,
        choice: Option<&str>,
        parallel: Option<bool>,
    ) -> PyResult<request::Drafted<'py>> {
        request::request(table, has_tools, conversation, source, choice, parallel)
    }

    /// The provider's messages for `(call, result)` pairs.
    #[pyo3(signature = (pairs, /))]
    fn reply<'py>(&self, pairs: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        reply::reply_to_pairs(self, pairs)
    }

    fn write_text(&self, py: Python<'_>, turn: &super::turn::Turn, format: &str) -> PyResult<String> {
        text::write(py, self, turn, format)
    }

    fn grammar<'py>(
        &self,
        py: Python<'py>,
        format: &str,
        choice: &str,
        parallel: bool,
        in_reasoning: bool,
        special_tokens: Vec<(String, Option<u32>)>,
    ) -> PyResult<text::Grammar<'py>> {
        text::grammar(py, self, format, choice, parallel, in_reasoning, special_tokens)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        for tool in &self.tools {
            visit.call(tool.engine.get())?;
            visit.call(tool.result_place.get())?;
        }
        visit.call(&self.compile)
    }
}

/// Where tools in namespaces share a name, the name alone finds none of them, only a tool outside any namespace.
fn hide_shared_names(py: Python<'_>, tools: &mut [Tool], positions: &mut AHashMap<Box<str>, usize>) -> PyResult<()> {
    let mut counts = AHashMap::<Box<str>, usize>::new();
    for tool in tools.iter() {
        *counts.entry(tool.wire_name.to_str(py)?.into()).or_default() += 1;
    }
    positions.clear();
    for (position, tool) in tools.iter_mut().enumerate() {
        let mut name = tool.wire_name.to_str(py)?.to_owned();
        if let Some(namespace) = tool.namespace.as_ref().filter(|_| counts[&*name] > 1) {
            name = format!("{}.{name}", namespace.to_str(py)?);
            tool.key = Key::new(&name);
        }
        positions.insert(name.into(), position);
    }
    Ok(())
}

impl Table {
    #[inline]
    pub fn conversation(&self) -> PyResult<&'static Conversation> {
        self.provider.conversation.ok_or_else(|| self.lack_of_responses())
    }

    #[cold]
    fn lack_of_responses(&self) -> PyErr {
        let known = provider::providers().filter(|provider| provider.conversation.is_some());
        let known: Vec<_> = known.map(|provider| provider.name).collect();
        PyValueError::new_err(format!("'{}' has no responses; choose from {}", self.provider.name, known.join(", ")))
    }

    /// `None` where the provider's results have no usual form.
    #[inline]
    pub fn result_template(&self, py: Python<'_>) -> Option<&ResultTemplate> {
        let usual = self.provider.conversation?.usual_result.as_ref()?;
        Some(self.result_template.get_or_init(py, || ResultTemplate::new(py, usual)))
    }

    #[inline(never)]
    pub fn find(&self, wire_name: &str) -> Option<&Tool> {
        // Comparing a few names is quicker than hashing one.
        if self.tools.len() <= 4 {
            for tool in &self.tools {
                if tool.key.is(wire_name) {
                    return Some(tool);
                }
            }
            return None;
        }
        self.find_by_hash(wire_name)
    }

    #[inline(never)]
    fn find_by_hash(&self, wire_name: &str) -> Option<&Tool> {
        self.positions.get(wire_name).map(|&position| &self.tools[position])
    }

    /// The tool that a call names, with the namespace or toolset that it came with.
    #[inline(always)]
    pub fn find_called(&self, py: Python<'_>, namespace: Option<&str>, wire_name: &str) -> Option<&Tool> {
        match namespace {
            None => self.find(wire_name),
            Some(namespace) => self.find_in_namespace(py, namespace, wire_name),
        }
    }

    #[inline(never)]
    fn find_in_namespace(&self, py: Python<'_>, namespace: &str, wire_name: &str) -> Option<&Tool> {
        // Responses gives a function that a tool search has loaded a namespace of its own name.
        let is_loaded = namespace == wire_name && self.provider.conversation?.sends_text;
        self.find_declared(py, Some(namespace), wire_name).or_else(|| self.find(wire_name).filter(|_| is_loaded))
    }

    /// The tool that was declared with this name in this namespace.
    pub fn find_declared(&self, py: Python<'_>, namespace: Option<&str>, name: &str) -> Option<&Tool> {
        let positions = self.by_declared_name.get_or_init(|| {
            let text = |string: &Py<PyString>| string.bind(py).to_string_lossy().into_owned();
            let names = self.tools.iter().map(|tool| (tool.namespace.as_ref().map(text), text(&tool.name)));
            names.zip(0..).collect()
        });
        positions.get(&(namespace.map(str::to_owned), name.to_owned())).map(|&position| &self.tools[position])
    }

    #[inline(always)]
    pub fn engine<'a>(&'a self, py: Python<'_>, tool: &'a Tool) -> PyResult<&'a Py<Engine>> {
        match tool.engine.get() {
            Some(engine) => Ok(engine),
            None => self.compile_engine(py, tool),
        }
    }

    #[cold]
    fn compile_engine<'a>(&'a self, py: Python<'_>, tool: &'a Tool) -> PyResult<&'a Py<Engine>> {
        let compile = self.compile.as_ref().ok_or_else(|| PyValueError::new_err("the tool has no validator"))?;
        let engine = compile.bind(py).call1((&tool.name,))?.cast_into::<Engine>()?.unbind();
        Ok(tool.engine.get_or_init(|| engine))
    }

    pub fn unknown(&self, py: Python<'_>, name: &str) -> Issue {
        turn::unknown_tool(name, self.tools.iter().filter_map(|tool| tool.wire_name.bind(py).to_str().ok()))
    }
}
