//! The one pass over a result. It decides nothing: `toolwire._results` compiles a form for each class at each place.

use pyo3::exceptions::{PyAttributeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use toolwire_core::json::Kind;

use super::answer::{Answer, Piece};
use super::scalars;
use crate::raw;

/// Containers and conversions inside each other.
const DEEPEST: usize = 400;
/// From one iterator, which may have no end.
pub const MOST_ITEMS: usize = 1_000_000;
/// Shared references can stand for far more text than fits in memory.
const LONGEST: usize = 256 << 20;

/// One position in a result: a dict from each class that was found there to its form. `__missing__` compiles one.
#[pyclass(frozen, subclass, extends = PyDict, module = "toolwire._native")]
pub struct Place {
    /// True if a `str`, `int`, `float`, `bool` or `None` is written as it is, without a look-up.
    passes_scalars: bool,
}

#[pymethods]
impl Place {
    #[new]
    fn new(passes_scalars: bool) -> Self {
        Self { passes_scalars }
    }
}

/// A form is a tuple that starts with one of these. `toolwire._results.forms` says what follows.
pub(super) mod tag {
    pub const SCALAR: u8 = 0;
    pub const DATE: u8 = 1;
    pub const ITEMS: u8 = 2;
    pub const ENTRIES: u8 = 3;
    pub const FIELDS: u8 = 4;
    pub const CONVERTED: u8 = 5;
    pub const PLACED: u8 = 6;
    pub const ATTACHED: u8 = 7;
}

/// What the model reads for `value`. An answer that has media goes through `arrange(value, answer)`.
#[pyfunction]
#[pyo3(signature = (place, arrange, value, /))]
pub fn write_result<'py>(place: &Object<'py>, arrange: &Object<'py>, value: &Object<'py>) -> PyResult<Object<'py>> {
    let answer = answer_for(value, place)?;
    if answer.pieces.is_empty() { answer.into_bound_py_any(value.py()) } else { arrange.call1((value, answer)) }
}

/// The answer's pieces are the media in `value`, in order.
#[inline]
fn answer_for<'py>(value: &Object<'py>, place: &Object<'py>) -> PyResult<Answer> {
    let mut writer = Writer { out: String::with_capacity(120), depth: 0, media: Vec::new() };
    writer.value(value, place)?;
    let Writer { out, media, .. } = writer;
    // A string goes without its quotes, unless it is blank: providers refuse a blank text block.
    let is_blank =
        |text: &str| text.chars().all(|character| character.is_whitespace() || ('\x1c'..' ').contains(&character));
    let bare = out.starts_with('"').then(|| serde_json::from_str::<String>(&out).ok()).flatten();
    Ok(match bare.filter(|text| !is_blank(text)) {
        Some(text) => Answer::new(text, false, false, media),
        None => Answer::new(out, true, false, media),
    })
}

struct Writer {
    out: String,
    depth: usize,
    media: Vec<Piece>,
}

pub(super) type Object<'py> = Bound<'py, PyAny>;

/// The form for the class of `value`.
#[inline]
pub(super) fn form_at<'py>(place: &Bound<'py, Place>, value: &Object<'py>) -> PyResult<Object<'py>> {
    let class = value.get_type();
    place.as_super().get_item(&class)?.map_or_else(|| place.as_any().get_item(&class), Ok)
}

impl Writer {
    #[inline]
    fn value<'py>(&mut self, value: &Object<'py>, place: &Object<'py>) -> PyResult<()> {
        let place = place.cast::<Place>()?;
        if place.get().passes_scalars {
            if value.is_exact_instance_of::<PyString>() {
                return scalars::string(value, &mut self.out);
            } else if let Ok(integer) = value.cast_exact::<PyInt>() {
                return scalars::integer(integer, &mut self.out);
            } else if value.is_exact_instance_of::<PyFloat>()
                || value.is_none()
                || value.is_exact_instance_of::<PyBool>()
            {
                return self.scalar(value);
            }
        }
        self.by_form(value, place)
    }

    fn scalar(&mut self, value: &Object<'_>) -> PyResult<()> {
        match raw::kind(value) {
            Kind::String => scalars::string(value, &mut self.out)?,
            Kind::Null => self.out.push_str("null"),
            Kind::Boolean => self.out.push_str(if value.is_truthy()? { "true" } else { "false" }),
            _ => match value.cast::<PyInt>() {
                Ok(integer) => scalars::integer(integer, &mut self.out)?,
                Err(_) => scalars::float(value.cast::<PyFloat>()?.value(), &mut self.out),
            },
        }
        Ok(())
    }

    fn by_form<'py>(&mut self, value: &Object<'py>, place: &Bound<'py, Place>) -> PyResult<()> {
        if self.depth == DEEPEST || toolwire_core::stack::is_low() {
            return Err(PyValueError::new_err("the result contains itself, or is nested too deeply"));
        }
        if self.out.len() > LONGEST {
            return Err(PyValueError::new_err("the result is longer than 256 MiB"));
        }
        let form = form_at(place, value)?;
        self.depth += 1;
        let [tag, parts @ ..] = form.cast::<PyTuple>()?.as_slice() else { return Err(bad_form()) };
        match (raw::integer_value(tag.cast()?).unwrap_or(-1) as u8, parts) {
            (tag::SCALAR, []) => self.scalar(value)?,
            (tag::DATE, []) => scalars::date(value.cast()?, &mut self.out),
            (tag::ITEMS, [positions, rest]) => self.items(value, positions.cast::<PyTuple>()?.as_slice(), rest)?,
            (tag::ENTRIES, [named, rest, keys]) => self.entries(value, named.cast()?, rest, keys)?,
            (tag::FIELDS, [fields, absent, _]) => self.fields(value, fields.cast::<PyTuple>()?.as_slice(), absent)?,
            (tag::CONVERTED, [convert, place, _]) => self.value(&convert.call1((value,))?, place)?,
            (tag::PLACED, []) => self.value(&value.get_item(0)?, &value.get_item(1)?)?,
            (tag::ATTACHED, [media_of]) => {
                let piece: Piece = media_of.call1((value,))?.extract()?;
                let (Piece::Media(_, _, description) | Piece::Text(description)) = &piece;
                self.out.push_str(description);
                self.media.push(piece);
            }
            _ => return Err(bad_form()),
        }
        self.depth -= 1;
        Ok(())
    }

    /// Writes what comes before a member of the container whose first member would be at `start`.
    #[inline]
    fn separate(&mut self, start: usize) {
        if self.out.len() > start {
            self.out.push_str(", ");
        }
    }

    /// A place that is `None` is hidden, here and below.
    fn items<'py>(&mut self, value: &Object<'py>, positions: &[Object<'py>], rest: &Object<'py>) -> PyResult<()> {
        self.out.push('[');
        let start = self.out.len();
        let mut write = |index: usize, item: &Object<'py>| {
            let place = positions.get(index).unwrap_or(rest);
            if place.is_none() {
                return Ok(());
            }
            self.separate(start);
            self.value(item, place)
        };
        if value.is_exact_instance_of::<PyList>() || value.is_exact_instance_of::<PyTuple>() {
            let mut items = (0..).map_while(|index| Some((index, raw::sequence_item(value, index)?)));
            items.try_for_each(|(index, item)| write(index, &item))?;
        } else {
            for (index, item) in value.try_iter()?.enumerate() {
                if index == MOST_ITEMS {
                    return Err(PyValueError::new_err("an iterable in the result has more than a million items"));
                }
                write(index, &item?)?;
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn entries<'py>(
        &mut self,
        value: &Object<'py>,
        named: &Bound<'py, PyDict>,
        rest: &Object<'py>,
        keys: &Object<'py>,
    ) -> PyResult<()> {
        self.out.push('{');
        let start = self.out.len();
        let mut write = |key: &Object<'py>, member: &Object<'py>| {
            let own = if named.is_empty() { None } else { named.get_item(key)? };
            let place = own.as_ref().unwrap_or(rest);
            if place.is_none() {
                return Ok(());
            }
            self.separate(start);
            self.key(key, keys)?;
            self.out.push_str(": ");
            self.value(member, place)
        };
        if let Ok(dict) = value.cast_exact::<PyDict>() {
            let mut position = 0;
            while let Some((key, member)) = raw::next_member(dict, &mut position) {
                write(&key, &member)?;
            }
        } else {
            for pair in value.call_method0(intern!(value.py(), "items"))?.try_iter()? {
                let (key, member): (Object<'py>, Object<'py>) = pair?.extract()?;
                write(&key, &member)?;
            }
        }
        self.out.push('}');
        Ok(())
    }

    /// A key that is no string is its JSON text, in quotes.
    #[inline]
    fn key<'py>(&mut self, key: &Object<'py>, place: &Object<'py>) -> PyResult<()> {
        let start = self.out.len();
        self.value(key, place)?;
        if self.out.as_bytes().get(start) != Some(&b'"') {
            let json = self.out.split_off(start);
            scalars::quoted(&json, &mut self.out);
        }
        Ok(())
    }

    fn fields<'py>(&mut self, value: &Object<'py>, fields: &[Object<'py>], absent: &Object<'py>) -> PyResult<()> {
        self.out.push('{');
        let start = self.out.len();
        for field in fields {
            let [spelling, name, place, is_needed, _] = field.cast::<PyTuple>()?.as_slice() else {
                return Err(bad_form());
            };
            let member = match value.getattr(name.cast::<PyString>()?) {
                Ok(member) if member.is(absent) => continue,
                Err(error) if error.is_instance_of::<PyAttributeError>(value.py()) && !is_needed.is_truthy()? => {
                    continue;
                }
                member => member?,
            };
            self.separate(start);
            self.out.push_str(raw::text_of(spelling).ok_or_else(bad_form)?.as_str());
            self.value(&member, place)?;
        }
        self.out.push('}');
        Ok(())
    }
}

#[cold]
fn bad_form() -> PyErr {
    PyTypeError::new_err("this is no form of a result")
}
