//! A caller's conversation as the core's tree: dicts, lists and SDK objects, with their strings borrowed.

use num_bigint::BigInt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyMapping, PyString};
use toolwire_core::conversation::{Node, Step};
use toolwire_core::json::Kind;
use toolwire_core::{limits, stack};
use typed_arena::Arena;

use crate::convert::lossy;
use crate::raw;

/// Keeps alive the objects that a tree borrows from.
pub type Held<'py> = Arena<Bound<'py, PyAny>>;

/// Why a value cannot be read, and the steps to it, the last one first.
pub struct Unreadable {
    cause: Cause,
    steps: Vec<Step>,
}

enum Cause {
    Type(String),
    Value(String),
    Raised(PyErr),
}

impl From<Cause> for Box<Unreadable> {
    fn from(cause: Cause) -> Self {
        Box::new(Unreadable { cause, steps: Vec::new() })
    }
}

impl From<PyErr> for Box<Unreadable> {
    fn from(error: PyErr) -> Self {
        Cause::Raised(error).into()
    }
}

impl Unreadable {
    fn within(mut self: Box<Self>, step: Step) -> Box<Self> {
        self.steps.push(step);
        self
    }

    pub fn into_error(mut self) -> PyErr {
        self.steps.reverse();
        let place = path_of(&self.steps);
        match self.cause {
            Cause::Type(problem) => PyTypeError::new_err(format!("{place}: {problem}")),
            Cause::Value(problem) => PyValueError::new_err(format!("{place}: {problem}")),
            Cause::Raised(error) => error,
        }
    }
}

/// As in `conversation[2].content[0]`.
pub fn path_of(steps: &[Step]) -> String {
    const MOST_STEPS: usize = 12;
    let mut path = String::from("conversation");
    for step in steps.iter().take(MOST_STEPS) {
        match step {
            Step::Key(key) => path.extend(std::iter::once('.').chain(key.chars().take(64))),
            Step::Index(index) => path += &format!("[{index}]"),
        }
    }
    if steps.len() > MOST_STEPS {
        path += "...";
    }
    path
}

type Reading<T> = Result<T, Box<Unreadable>>;

pub struct Reader<'a, 'py> {
    held: &'a Held<'py>,
    /// What is left of the limits. Shared references count each time, as each is sent.
    values: usize,
    bytes: usize,
    /// True once a lone surrogate was replaced.
    pub has_mended_text: bool,
}

impl<'a, 'py> Reader<'a, 'py> {
    pub fn new(held: &'a Held<'py>) -> Self {
        Self { held, values: limits::DATA_VALUES, bytes: limits::TEXT_BYTES, has_mended_text: false }
    }

    /// Of a request, only the keys that are `wanted` are read.
    pub fn conversation(&mut self, given: &Bound<'py, PyAny>, wanted: impl Fn(&str) -> bool) -> Reading<Node<'a>> {
        let Ok(request) = given.cast::<PyMapping>() else { return self.node(given.clone(), limits::RESPONSE_NESTING) };
        let chosen = PyDict::new(given.py());
        for key in request.keys()? {
            if raw::text_of(&key).is_some_and(|key| wanted(key.as_str())) {
                chosen.set_item(&key, request.get_item(&key)?)?;
            }
        }
        self.node(chosen.into_any(), limits::RESPONSE_NESTING)
    }

    fn node(&mut self, object: Bound<'py, PyAny>, depth: usize) -> Reading<Node<'a>> {
        self.values = self.values.checked_sub(1).ok_or_else(|| too_much("values", limits::DATA_VALUES))?;
        match raw::kind(&object) {
            Kind::String => self.text(object).map(Node::Text),
            Kind::Null => Ok(Node::Null),
            Kind::Boolean => Ok(Node::Bool(object.is_truthy()?)),
            Kind::Number => self.number(&object),
            _ if depth == 0 || stack::is_low() => {
                Err(Cause::Value("it nests too deeply, or contains itself".into()).into())
            }
            Kind::Array => self.list(&object, depth - 1),
            Kind::Object => self.object(object.cast().map_err(PyErr::from)?, depth - 1),
            Kind::Other => self.other(object, depth),
        }
    }

    fn list(&mut self, list: &Bound<'py, PyAny>, depth: usize) -> Reading<Node<'a>> {
        let mut items = Vec::new();
        while let Some(item) = raw::sequence_item(list, items.len()) {
            items.push(self.node(item, depth).map_err(|error| error.within(Step::Index(items.len())))?);
        }
        Ok(Node::List(items))
    }

    fn object(&mut self, dict: &Bound<'py, PyDict>, depth: usize) -> Reading<Node<'a>> {
        let mut members = Vec::with_capacity(dict.len());
        let mut position = 0;
        while let Some((key, value)) = raw::next_member(dict, &mut position) {
            if raw::kind(&key) != Kind::String {
                return Err(Cause::Type(format!("a key is a string, not {}", key.get_type().name()?)).into());
            }
            let key = self.text(key)?;
            members.push((key, self.node(value, depth).map_err(|error| error.within(Step::Key(key.into())))?));
        }
        Ok(Node::Object(members))
    }

    fn text(&mut self, string: Bound<'py, PyAny>) -> Reading<&'a str> {
        let string: &'a Bound<'py, PyAny> = self.held.alloc(string);
        let Some(text) = raw::text_of(string) else {
            self.has_mended_text = true;
            return self.text(PyString::new(string.py(), &lossy::lossy_string(string)).into_any());
        };
        self.spend(text.as_str().len())?;
        Ok(text.as_str())
    }

    fn spend(&mut self, bytes: usize) -> Reading<()> {
        self.bytes = self.bytes.checked_sub(bytes).ok_or_else(|| too_much("bytes", limits::TEXT_BYTES))?;
        Ok(())
    }

    fn number(&mut self, number: &Bound<'py, PyAny>) -> Reading<Node<'a>> {
        let Ok(integer) = number.cast::<PyInt>() else {
            return Ok(Node::Float(raw::float_value(number).unwrap_or_default()));
        };
        if let Some(small) = raw::integer_value(integer) {
            return Ok(Node::Integer(small));
        }
        let big: BigInt = integer.extract()?;
        // A digit takes less than four bits.
        let digits = (big.bits() < 4 * limits::INTEGER_DIGITS as u64).then(|| big.to_string());
        let digits = digits.filter(|digits| digits.len() <= limits::INTEGER_DIGITS);
        let digits = digits.ok_or_else(|| too_much("digits", limits::INTEGER_DIGITS))?;
        self.text(PyString::new(number.py(), &digits).into_any()).map(Node::Big)
    }

    #[cold]
    fn other(&mut self, object: Bound<'py, PyAny>, depth: usize) -> Reading<Node<'a>> {
        let object: &'a Bound<'py, PyAny> = self.held.alloc(object);
        if let Ok(bytes) = object.cast::<PyBytes>() {
            self.spend(bytes.as_bytes().len())?;
            return Ok(Node::Bytes(bytes.as_bytes()));
        }
        if lossy::is_model(object) {
            return self.node(lossy::dump(object, "json")?, depth - 1);
        }
        if let Ok(mapping) = object.cast::<PyMapping>() {
            let dict = PyDict::new(object.py());
            dict.update(mapping)?;
            return self.object(&dict, depth - 1);
        }
        match raw::float_value(object) {
            Some(float) => Err(Cause::Value(format!("JSON cannot hold {float}")).into()),
            None => Err(Cause::Type(format!("expected JSON data, got {}", object.get_type().name()?)).into()),
        }
    }
}

#[cold]
fn too_much(unit: &str, limit: usize) -> Cause {
    Cause::Value(format!("it goes past the limit of {limit} {unit}"))
}
