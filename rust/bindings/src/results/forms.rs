//! What Python tells the two passes: how the instances of each class are written at each place of a result.

use std::collections::HashSet;

use pyo3::exceptions::{PyAttributeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit};

use super::{Object, scalars};
use crate::raw;

/// Classes may be made without end, so a place that has seen this many forgets them.
const MOST_CLASSES: usize = 256;

/// One position in a result. Wherever a place is optional, `None` means that the value there is hidden.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Place {
    /// Gives the form of a class, when that is first found here.
    compile: Py<PyAny>,
    forms: Py<PyDict>,
    /// The forms of `dict` and `list` once more, or `None` before their first use. Finding them here takes no hashing.
    /// Forms lead back to places, and the collector can break such a cycle at a list.
    usual_forms: Py<PyList>,
    /// True if a `str`, `int`, `float`, `bool` or `None` is written as it is, without a look-up.
    pub passes_scalars: bool,
    /// True if a value is written otherwise here than by its class alone, as inside a Pydantic model.
    /// A redacted copy then holds what is written, and not the value.
    pub has_own_rules: bool,
}

#[pymethods]
impl Place {
    #[new]
    #[pyo3(signature = (compile, *, passes_scalars=true, has_own_rules=false))]
    fn new(py: Python<'_>, compile: Py<PyAny>, passes_scalars: bool, has_own_rules: bool) -> PyResult<Self> {
        let forms = PyDict::new(py).unbind();
        let usual_forms = PyList::new(py, [py.None(), py.None()])?.unbind();
        Ok(Self { compile, forms, usual_forms, passes_scalars, has_own_rules })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.compile)?;
        visit.call(&self.usual_forms)?;
        visit.call(&self.forms)
    }
}

impl Place {
    #[inline]
    pub fn form_of<'py>(&self, value: &Object<'py>) -> PyResult<Bound<'py, Form>> {
        let position = if value.is_exact_instance_of::<PyDict>() {
            0
        } else if value.is_exact_instance_of::<PyList>() {
            1
        } else {
            return self.form_by_class(value);
        };
        let usual_forms = self.usual_forms.bind(value.py());
        if let Some(form) = raw::sequence_item(usual_forms, position).filter(|form| !form.is_none()) {
            return Ok(form.cast_into_exact()?);
        }
        let form = self.form_by_class(value)?;
        usual_forms.set_item(position, &form)?;
        Ok(form)
    }

    #[inline(never)]
    fn form_by_class<'py>(&self, value: &Object<'py>) -> PyResult<Bound<'py, Form>> {
        let py = value.py();
        let class = value.get_type();
        let forms = self.forms.bind(py);
        if let Some(form) = forms.get_item(&class)? {
            return Ok(form.cast_into_exact()?);
        }
        let form = self.compile.bind(py).call1((&class,))?;
        if forms.len() >= MOST_CLASSES {
            forms.clear();
        }
        forms.set_item(class, &form)?;
        Ok(form.cast_into_exact()?)
    }

    /// Whether `value` is written as it is.
    #[inline]
    pub fn passes(&self, value: &Object<'_>) -> bool {
        self.passes_scalars
            && (value.is_exact_instance_of::<PyString>()
                || value.is_exact_instance_of::<PyInt>()
                || value.is_exact_instance_of::<PyFloat>()
                || value.is_exact_instance_of::<PyBool>()
                || value.is_none())
    }
}

/// A value, and the place whose rules it is written with. A conversion may put one anywhere in what it returns.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Placed {
    #[pyo3(get)]
    pub value: Py<PyAny>,
    pub place: Option<Py<Place>>,
}

#[pymethods]
impl Placed {
    #[new]
    fn new(value: Py<PyAny>, place: Option<Py<Place>>) -> Self {
        Self { value, place }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.value)?;
        visit.call(&self.place)
    }
}

/// One attribute that a record shows.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Attribute {
    pub key: String,
    /// The key and its colon, as JSON text.
    pub spelling: String,
    name: Py<PyString>,
    pub place: Py<Place>,
    /// True if an object without it is an error.
    is_required: bool,
}

#[pymethods]
impl Attribute {
    #[new]
    fn new(py: Python<'_>, key: String, name: &str, place: Py<Place>, is_required: bool) -> Self {
        let mut spelling = String::new();
        scalars::quoted(&key, &mut spelling);
        spelling.push_str(": ");
        Self { key, spelling, name: PyString::intern(py, name).unbind(), place, is_required }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.place)
    }
}

impl Attribute {
    #[inline]
    pub fn read<'py>(&self, record: &Object<'py>) -> PyResult<Option<Object<'py>>> {
        let py = record.py();
        match record.getattr(self.name.bind(py)) {
            Err(error) if !self.is_required && error.is_instance_of::<PyAttributeError>(py) => Ok(None),
            member => member.map(Some),
        }
    }
}

/// An array, from an iterable.
pub struct Items {
    positions: Vec<Option<Py<Place>>>,
    rest: Option<Py<Place>>,
}

impl Items {
    #[inline]
    pub fn place(&self, index: usize) -> Option<&Place> {
        self.positions.get(index).unwrap_or(&self.rest).as_ref().map(Py::get)
    }
}

/// An object, from a mapping.
pub struct Entries {
    /// For the keys that are no strings.
    pub keys: Py<Place>,
    /// From some keys to their places.
    named: Py<PyDict>,
    rest: Option<Py<Place>>,
    /// For each field that the annotation requires, the keys that may hold it.
    required: Vec<Py<PyTuple>>,
}

impl Entries {
    #[inline]
    pub fn place<'py>(&self, mapping: &Object<'py>, key: &Object<'py>) -> PyResult<Option<Bound<'py, Place>>> {
        let py = key.py();
        let named = self.named.bind(py);
        if !named.is_empty()
            && let Some(place) = named.get_item(key)?
        {
            return Ok(place.cast_into_exact().ok());
        }
        if self.rest.is_none() {
            self.check_required(mapping)?;
        }
        Ok(self.rest.as_ref().map(|rest| rest.bind(py).clone()))
    }

    /// A mapping with unknown keys in place of required ones is some other thing, such as an error.
    /// To drop its keys would lose what it says.
    #[cold]
    fn check_required(&self, mapping: &Object<'_>) -> PyResult<()> {
        'fields: for keys in &self.required {
            let keys = keys.bind(mapping.py());
            for key in keys.as_slice() {
                if mapping.contains(key)? {
                    continue 'fields;
                }
            }
            let name = keys.get_item(0)?;
            return Err(PyTypeError::new_err(format!("the result lacks the field '{name}' of its annotation")));
        }
        Ok(())
    }
}

/// An object, from attributes. A hidden one is not listed, so it is never read.
pub struct Fields {
    pub shown: Vec<Py<Attribute>>,
    /// True if the object has more than is shown.
    pub withholds: bool,
}

/// Whatever `convert` makes of the value, written at `place`.
pub struct Converted {
    pub convert: Py<PyAny>,
    pub place: Py<Place>,
    pub loss: Loss,
    /// A redaction that has copied what `convert` made gives `rebuild(value, copy)` in place of that copy.
    pub rebuild: Option<Py<PyAny>>,
}

/// How a redaction learns whether a conversion leaves something out.
pub enum Loss {
    /// It never does.
    Never,
    /// It does if something is left out of what it returns.
    Within,
    /// This function of the value says so, without converting it.
    If(Py<PyAny>),
    /// It does unless this function finds all of the value in what it was converted to.
    Unless(Py<PyAny>),
}

pub enum Kind {
    Scalar,
    Date,
    Absent,
    Refused(Py<PyType>, String),
    Items(Items),
    Entries(Entries),
    Fields(Fields),
    Converted(Converted),
    Placed,
    Attached(Py<PyAny>),
}

/// How the instances of one class are written at one place.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Form(pub Kind);

#[pymethods]
impl Form {
    /// A `str`, `int`, `float`, `bool` or `None`, or an instance of a subclass.
    #[classattr]
    const SCALAR: Self = Self(Kind::Scalar);
    #[classattr]
    const DATE: Self = Self(Kind::Date);
    /// A sentinel, such as msgspec's `UNSET`. Its container leaves it out.
    #[classattr]
    const ABSENT: Self = Self(Kind::Absent);
    #[classattr]
    const PLACED: Self = Self(Kind::Placed);

    /// Writing it raises `error`. Python code may still be given it.
    #[staticmethod]
    fn refused(error: Py<PyType>, reason: String) -> Self {
        Self(Kind::Refused(error, reason))
    }

    #[staticmethod]
    fn items(positions: Vec<Option<Py<Place>>>, rest: Option<Py<Place>>) -> Self {
        Self(Kind::Items(Items { positions, rest }))
    }

    #[staticmethod]
    #[pyo3(signature = (keys, named, rest, required=Vec::new()))]
    fn entries(keys: Py<Place>, named: Py<PyDict>, rest: Option<Py<Place>>, required: Vec<Py<PyTuple>>) -> Self {
        Self(Kind::Entries(Entries { keys, named, rest, required }))
    }

    #[staticmethod]
    #[pyo3(signature = (shown, *, withholds))]
    fn fields(shown: Vec<Py<Attribute>>, withholds: bool) -> PyResult<Self> {
        let mut keys = HashSet::new();
        if let Some(repeated) = shown.iter().map(|field| &field.get().key).find(|key| !keys.insert(*key)) {
            return Err(PyValueError::new_err(format!("two fields in the result are both written as '{repeated}'")));
        }
        Ok(Self(Kind::Fields(Fields { shown, withholds })))
    }

    /// A value without parts, which `convert` spells as a scalar.
    #[staticmethod]
    fn spelled(convert: Py<PyAny>, place: Py<Place>) -> Self {
        Self(Kind::Converted(Converted { convert, place, loss: Loss::Never, rebuild: None }))
    }

    #[staticmethod]
    #[pyo3(signature = (convert, place, *, withholds=None, keeps=None, rebuild=None))]
    fn converted(
        convert: Py<PyAny>,
        place: Py<Place>,
        withholds: Option<Py<PyAny>>,
        keeps: Option<Py<PyAny>>,
        rebuild: Option<Py<PyAny>>,
    ) -> Self {
        let loss = withholds.map(Loss::If).or(keeps.map(Loss::Unless)).unwrap_or(Loss::Within);
        Self(Kind::Converted(Converted { convert, place, loss, rebuild }))
    }

    /// Media. `describe` gives its type, its data, and the JSON text that stands in its place.
    #[staticmethod]
    fn attached(describe: Py<PyAny>) -> Self {
        Self(Kind::Attached(describe))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        match &self.0 {
            Kind::Items(items) => items.positions.iter().chain([&items.rest]).try_for_each(|place| visit.call(place)),
            Kind::Entries(entries) => {
                visit.call(&entries.keys)?;
                visit.call(&entries.named)?;
                visit.call(&entries.rest)
            }
            Kind::Fields(fields) => fields.shown.iter().try_for_each(|field| visit.call(field)),
            Kind::Converted(converted) => {
                visit.call(&converted.convert)?;
                visit.call(&converted.place)?;
                visit.call(&converted.rebuild)?;
                match &converted.loss {
                    Loss::If(function) | Loss::Unless(function) => visit.call(function),
                    Loss::Never | Loss::Within => Ok(()),
                }
            }
            Kind::Attached(describe) => visit.call(describe),
            Kind::Scalar | Kind::Date | Kind::Absent | Kind::Refused(..) | Kind::Placed => Ok(()),
        }
    }
}
