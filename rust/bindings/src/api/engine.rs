//! A compiled plan as a Python object: the native half of `Validator` and of `ToolSpec`.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::dialect;
use toolwire_core::provider::Purpose;
use toolwire_core::run::{Discard, Run};
use toolwire_core::schema::{Document, Options};
use toolwire_core::{Audience, Definition, Error};

use super::{batch, providers};
use crate::convert::compiled::Compiled;
use crate::convert::data::{Data, to_tree};
use crate::convert::documents::{Containers, sent_to_python, to_python};
use crate::convert::schemas::schema_from_python;
use crate::convert::{errors, text};

#[pyclass(frozen, subclass, generic, module = "toolwire._native")]
pub struct Engine {
    pub compiled: Compiled,
    document: Arc<Document>,
    definition: Option<Box<Definition>>,
}

/// Provider, whether it is for structured output, name, description, whether JSON strings are the fallback, and the
/// further keys of a client's definition.
type AudienceArgs<'py> = (String, bool, String, Option<String>, bool, Option<Bound<'py, PyDict>>);

/// With `mends`, the slips of a third party's schema are put right.
fn document(schema: &Bound<'_, PyAny>, options: Options, mends: bool) -> PyResult<Document> {
    let read = if mends && !options.bound { Document::mended } else { Document::new };
    read(schema_from_python(schema)?, options).map_err(|error| errors::bad_schema(schema.py(), error.0))
}

impl Engine {
    pub fn definition(&self) -> PyResult<&Definition> {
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
        audience: Option<AudienceArgs<'_>>,
    ) -> PyResult<Self> {
        let py = schema.py();
        let mut options = Options { formats, bound: hooks.is_some(), ..Options::default() };
        if let Some(resources) = resources {
            options.resources = resources
                .iter()
                .map(|(uri, schema)| Ok((uri.extract()?, schema_from_python(&schema)?)))
                .collect::<PyResult<_>>()?;
        }
        let document = Arc::new(document(schema, options, audience.is_some())?);
        let (plan, definition) = match &audience {
            None => (toolwire_core::compile(&document).map_err(|error| errors::from_core(py, error, ""))?, None),
            Some((target, is_output, name, description, json_strings, options)) => {
                let options =
                    options.as_ref().map(|options| schema_from_python(options)).transpose()?.unwrap_or_default();
                let none = serde_json::Map::new();
                let purpose = if *is_output { Purpose::Output } else { Purpose::Tool };
                let audience = Audience {
                    provider: providers::named(py, target)?,
                    purpose,
                    name,
                    description: description.as_deref(),
                    json_strings: *json_strings,
                    options: options.as_object().unwrap_or(&none),
                };
                let (plan, definition) = toolwire_core::define(&document, &audience)
                    .map_err(|error| errors::from_core(py, error, target))?;
                (plan, Some(Box::new(definition)))
            }
        };
        Ok(Self { compiled: Compiled::new(py, plan, hooks.unwrap_or_default())?, document, definition })
    }

    /// The DTO for parsed data. A `str` is a value here, not JSON text.
    fn validate<'py>(&self, data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.compiled.read_data(data, false).map_err(|issues| errors::invalid(data.py(), issues))
    }

    /// The DTO for JSON text.
    fn validate_json<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = text.py();
        let text = text::required(text)?;
        let outcome = text::read(&text)
            .map_err(|fault| vec![fault.into()])
            .and_then(|text| self.compiled.read_text(py, text, false));
        outcome.map_err(|issues| errors::invalid(py, issues))
    }

    /// Whether `validate` would succeed.
    fn is_valid(&self, data: &Bound<'_, PyAny>) -> PyResult<bool> {
        if !self.compiled.plan.calls_host {
            return Ok(Run::new(&self.compiled.plan, Data::new(), false).muted().root(data, &mut Discard).is_some());
        }
        let is_valid = self.compiled.rebuild(data, false).is_ok();
        PyErr::take(data.py()).map_or(Ok(is_valid), Err)
    }

    /// For each JSON text, whether `validate_json` would succeed.
    ///
    /// Where the schema alone decides, the texts are checked in parallel and without the GIL. A declaration with
    /// classes or validators builds each DTO in turn, on the calling thread.
    ///
    /// Args:
    ///     texts: Each a `str` or bytes-like.
    ///     threads: The most threads to use. By default, one for each core.
    ///
    /// Raises:
    ///     TypeError: `texts` is one text, or holds something that is no text.
    ///     ValueError: `threads` is less than 1.
    #[pyo3(signature = (texts, *, threads=None))]
    fn check_many(&self, texts: &Bound<'_, PyAny>, threads: Option<isize>) -> PyResult<Vec<bool>> {
        batch::check_many(&self.compiled, texts, threads)
    }

    /// The schema as it was when it was compiled.
    fn _declared<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.document.given(), Containers::Plain)
    }

    fn _sent<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        sent_to_python(py, &self.definition()?.sent(), Containers::ReadOnly)
    }

    fn _parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.definition()?.schema, Containers::Plain)
    }

    /// About how many bytes the plan takes, with its patterns.
    fn _plan_bytes(&self) -> usize {
        self.compiled.plan.bytes
    }

    fn _is_verbatim(&self) -> PyResult<bool> {
        Ok(self.definition()?.is_verbatim)
    }

    fn _notes<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Bound<'py, PyTuple>, &str)>> {
        self.definition()?.notes.iter().map(|note| Ok((PyTuple::new(py, &note.path)?, &*note.message))).collect()
    }

    fn _encode<'py>(&self, data: &Bound<'py, PyAny>, validate: bool) -> PyResult<Bound<'py, PyAny>> {
        let py = data.py();
        let definition = self.definition()?;
        let wire = to_tree(data).map_err(Error::Invalid).and_then(|value| definition.encode(&value, validate));
        to_python(py, &wire.map_err(|error| errors::from_core(py, error, ""))?, Containers::Plain)
    }

    fn _decode<'py>(&self, wire: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let tree = to_tree(wire).map_err(|issues| errors::invalid(wire.py(), issues))?;
        to_python(wire.py(), &dialect::decode(&self.compiled.plan, tree), Containers::Plain)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.compiled.traverse(&visit)
    }
}

#[pyfunction]
pub fn neutral_schema<'py>(schema: &Bound<'py, PyAny>, bound: bool) -> PyResult<Bound<'py, PyAny>> {
    to_python(
        schema.py(),
        &document(schema, Options { bound, ..Options::default() }, false)?.neutral(),
        Containers::Plain,
    )
}
