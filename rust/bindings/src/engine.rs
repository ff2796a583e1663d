//! A compiled plan as a Python object: the native half of `Validator` and of `ToolSpec`.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use serde_json::Value;
use toolwire_core::dialect::{self, Provider, Purpose};
use toolwire_core::issue::Issue;
use toolwire_core::json::Str;
use toolwire_core::plan::{Constant, Plan};
use toolwire_core::run::{Discard, Json, Run, run_text};
use toolwire_core::schema::{Document, Options};
use toolwire_core::{Audience, Definition, Error};

use crate::builder::{Builder, Prebuilt};
use crate::data::Data;
use crate::documents::{Containers, sent_to_python, to_python};
use crate::schemas::schema_from_python;
use crate::stream::Stream;
use crate::{batch, errors, raw, text};

/// A built value, or the issues with the input. If a Python exception is set, that comes first.
pub type Outcome<'py> = Result<Bound<'py, PyAny>, Vec<Issue>>;

#[pyclass(frozen, subclass, generic, module = "toolwire._native")]
pub struct Engine {
    pub plan: Plan,
    prebuilt: Prebuilt,
    document: Option<Arc<Document>>,
    definition: Option<Box<Definition>>,
}

/// Provider, whether it is for structured output, name, description, and whether JSON strings are the fallback.
type AudienceArgs = (String, bool, String, Option<String>, bool);

fn provider(name: &str) -> PyResult<&'static Provider> {
    dialect::providers()
        .iter()
        .find(|provider| provider.name == name)
        .ok_or_else(|| PyValueError::new_err(format!("unknown provider {name:?}")))
}

fn document(schema: &Bound<'_, PyAny>, options: Options) -> PyResult<Document> {
    Document::new(schema_from_python(schema)?, options).map_err(|error| errors::bad_schema(schema.py(), error.0))
}

impl Engine {
    pub fn unconstrained() -> Self {
        Self { plan: Plan::unconstrained(), prebuilt: Prebuilt::default(), document: None, definition: None }
    }

    #[inline(always)]
    pub fn builder<'py>(&self, py: Python<'py>) -> Builder<'_, 'py> {
        Builder { py, prebuilt: &self.prebuilt }
    }

    #[inline(always)]
    pub fn read_span<'py>(
        &self,
        py: Python<'py>,
        text: Str<'_>,
        span: std::ops::Range<usize>,
        lax: bool,
    ) -> Outcome<'py> {
        run_text(&self.plan, text, span, lax, &mut self.builder(py))
    }

    #[inline(never)]
    pub fn read_text<'py>(&self, py: Python<'py>, text: Str<'_>, lax: bool) -> Outcome<'py> {
        self.read_span(py, text, 0..text.as_str().len(), lax)
    }

    /// Text as providers send arguments, where blank means none.
    #[inline(always)]
    pub fn read_arguments<'py>(&self, py: Python<'py>, text: Str<'_>, lax: bool) -> Outcome<'py> {
        match self.read_span(py, text, 0..text.as_str().len(), lax) {
            Err(_) if text.as_str().trim_ascii().is_empty() => self.read_text(py, Str::ascii("{}"), lax),
            outcome => outcome,
        }
    }

    /// Data that needs no decoding comes back as the same object.
    #[inline(always)]
    pub fn read_data<'py>(&self, data: &Bound<'py, PyAny>, lax: bool) -> Outcome<'py> {
        if !self.plan.always_builds {
            let mut check = Run::new(&self.plan, Data::new(), lax);
            match check.root(data, &mut Discard) {
                Some(()) if !check.decoded() => return Ok(data.clone()),
                None if !self.plan.calls_host => return Err(check.take_issues()),
                _ => {}
            }
        }
        self.rebuild(data, lax)
    }

    #[inline(never)]
    fn rebuild<'py>(&self, data: &Bound<'py, PyAny>, lax: bool) -> Outcome<'py> {
        let mut run = Run::new(&self.plan, Data::new(), lax);
        run.root(data, &mut self.builder(data.py())).ok_or_else(|| run.take_issues())
    }

    fn definition(&self) -> PyResult<&Definition> {
        self.definition.as_deref().ok_or_else(|| PyValueError::new_err("this validator is for no provider"))
    }
}

#[pymethods]
impl Engine {
    /// `hooks` is `None` for a JSON Schema, and for a Python declaration the objects that its bindings point to.
    #[new]
    fn new(
        schema: &Bound<'_, PyAny>,
        hooks: Option<Vec<Py<PyAny>>>,
        formats: bool,
        resources: Option<&Bound<'_, PyDict>>,
        audience: Option<AudienceArgs>,
    ) -> PyResult<Self> {
        let py = schema.py();
        let mut options = Options { formats, bound: hooks.is_some(), ..Options::default() };
        if let Some(resources) = resources {
            options.resources = resources
                .iter()
                .map(|(uri, schema)| Ok((uri.extract()?, schema_from_python(&schema)?)))
                .collect::<PyResult<_>>()?;
        }
        let document = Arc::new(document(schema, options)?);
        let (plan, definition) = match &audience {
            None => (toolwire_core::compile(&document).map_err(|error| errors::from_core(py, error, ""))?, None),
            Some((target, is_output, name, description, json_strings)) => {
                let purpose = if *is_output { Purpose::Output } else { Purpose::Tool };
                let audience = Audience {
                    provider: provider(target)?,
                    purpose,
                    name,
                    description: description.as_deref(),
                    json_strings: *json_strings,
                };
                let (plan, definition) = toolwire_core::define(&document, &audience)
                    .map_err(|error| errors::from_core(py, error, target))?;
                (plan, Some(Box::new(definition)))
            }
        };
        let hooks = hooks.unwrap_or_default().into_boxed_slice();
        let constant =
            |constant: &Constant| match (constant.hook.and_then(|hook| hooks.get(hook.0 as usize)), &constant.json) {
                (Some(member), _) => Ok(member.bind(py).clone()),
                (None, Value::String(text)) => Ok(PyString::intern(py, text).into_any()),
                (None, other) => to_python(py, other, Containers::Plain),
            };
        let constants =
            plan.constants.iter().map(|each| constant(each).map(raw::Constant::new)).collect::<PyResult<_>>()?;
        Ok(Self { plan, prebuilt: Prebuilt { constants, hooks }, document: Some(document), definition })
    }

    /// The DTO for parsed data. A `str` is a value here, not JSON text.
    fn validate<'py>(&self, data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.read_data(data, false).map_err(|issues| errors::invalid(data.py(), issues))
    }

    /// The DTO for JSON text.
    fn validate_json<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, text) = (text.py(), text::required(text)?);
        let outcome =
            text::read(&text).map_err(|fault| vec![fault.into()]).and_then(|text| self.read_text(py, text, false));
        outcome.map_err(|issues| errors::invalid(py, issues))
    }

    /// Whether `validate` would succeed.
    fn is_valid(&self, data: &Bound<'_, PyAny>) -> PyResult<bool> {
        if !self.plan.calls_host {
            return Ok(Run::new(&self.plan, Data::new(), false).muted().root(data, &mut Discard).is_some());
        }
        let is_valid = self.rebuild(data, false).is_ok();
        PyErr::take(data.py()).map_or(Ok(is_valid), Err)
    }

    /// Validates text that arrives in pieces.
    fn stream(this: Py<Self>) -> Stream {
        Stream::new(this)
    }

    /// Whether each text is valid by the schema alone. Runs on `threads` threads, or all cores, without the GIL.
    #[pyo3(signature = (texts, *, threads=None))]
    fn check_many(&self, texts: &Bound<'_, PyAny>, threads: Option<isize>) -> PyResult<Vec<bool>> {
        batch::check_many(&self.plan, texts, threads)
    }

    /// The schema as it was when it was compiled.
    fn _declared<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.document.as_ref().map(|document| to_python(py, document.declared(), Containers::Plain)).transpose()
    }

    fn _sent<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        sent_to_python(py, &self.definition()?.sent())
    }

    fn _parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.definition()?.schema, Containers::Plain)
    }

    fn _notes<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Bound<'py, PyTuple>, &str)>> {
        self.definition()?.notes.iter().map(|note| Ok((PyTuple::new(py, &note.path)?, &*note.message))).collect()
    }

    fn _encode<'py>(&self, data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, any) = (data.py(), Plan::unconstrained());
        let mut run = Run::new(&any, Data::new(), false);
        let definition = self.definition()?;
        let wire = run
            .root(data, &mut Json(&any))
            .ok_or_else(|| Error::Invalid(run.take_issues()))
            .and_then(|value| definition.encode(&value));
        to_python(py, &wire.map_err(|error| errors::from_core(py, error, ""))?, Containers::Plain)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        let constants = self.prebuilt.constants.iter().map(|constant| &constant.object);
        self.prebuilt.hooks.iter().chain(constants).try_for_each(|object| visit.call(object))
    }
}

/// A dict that leads to its engine without an attribute look-up.
#[pyclass(frozen, subclass, extends = PyDict, module = "toolwire._native")]
pub struct Spec {
    #[pyo3(get)]
    pub validator: Py<Engine>,
    first_reads: raw::Prefetch<6>,
}

impl Spec {
    #[inline(always)]
    pub fn engine(&self) -> &Engine {
        self.first_reads.start([5, 7, 1, 1, 1, 1]);
        self.validator.get()
    }
}

#[pymethods]
impl Spec {
    #[new]
    fn new(validator: Py<Engine>) -> Self {
        let engine = validator.get();
        let own = std::ptr::from_ref(engine).addr();
        let key = |position| {
            engine.prebuilt.constants.get(position).map_or(own, |key: &raw::Constant| key.object.as_ptr().addr())
        };
        let addresses = [own, engine.plan.first_read(), key(0), key(1), key(2), key(3)];
        Self { validator, first_reads: raw::Prefetch(addresses) }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.validator)
    }
}

#[pyfunction]
pub fn neutral_schema<'py>(schema: &Bound<'py, PyAny>, bound: bool) -> PyResult<Bound<'py, PyAny>> {
    to_python(schema.py(), &document(schema, Options { bound, ..Options::default() })?.neutral(), Containers::Plain)
}

/// Refuses a list of tools that breaks the provider's limits for one request.
#[pyfunction]
pub fn check_request(py: Python<'_>, target: &str, specs: Vec<Bound<'_, Spec>>) -> PyResult<()> {
    let usage =
        specs.iter().map(|spec| Ok(spec.get().validator.get().definition()?.usage)).collect::<PyResult<Vec<_>>>()?;
    dialect::check_request(provider(target)?, &usage).map_err(|refusal| errors::from_core(py, refusal.into(), target))
}
