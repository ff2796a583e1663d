//! Takes the steps on a built value, in the order of its library. Nothing else has seen the value, so it is
//! changed in place.

use pyo3::call::PyCallArgs;
use pyo3::exceptions::PySystemError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString};

use super::{Action, Step, Steps, ValidationInfo};
use crate::convert::layout::{Field, Layout, is_absent};
use crate::convert::models::FIELDS_SET_SLOT;
use crate::raw;

/// An exception that a step raised.
pub struct Failure<'py> {
    /// Keys and indices, innermost first.
    path: Vec<Bound<'py, PyAny>>,
    error: Bound<'py, PyAny>,
    from_validator: bool,
}

/// Why a step gave no value. Its exception is the last of the failures.
#[derive(Clone, Copy, PartialEq)]
enum Halt {
    /// The value is invalid. Its siblings are still looked at.
    Invalid,
    /// A validator asks the nearest container to leave the value out.
    Omit,
    /// A validator asks for the nearest default.
    UseDefault,
    /// Nothing more is run.
    Fatal,
}

type Taken<'py> = Result<Bound<'py, PyAny>, Halt>;

/// The field of a model that a value is in.
#[derive(Clone, Copy, Default)]
struct Scope<'a, 'py> {
    data: Option<&'a Bound<'py, PyDict>>,
    field_name: Option<&'a Bound<'py, PyAny>>,
}

struct Walk<'a, 'py> {
    py: Python<'py>,
    steps: &'a Steps,
    hooks: &'a [Py<PyAny>],
    failures: Vec<Failure<'py>>,
}

impl Steps {
    /// The finished value, or all that went wrong.
    pub fn take<'py>(
        &self,
        hooks: &[Py<PyAny>],
        value: Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>, Vec<Failure<'py>>> {
        let mut walk = Walk { py: value.py(), steps: self, hooks, failures: Vec::new() };
        walk.take(self.root.get(), value, Scope::default()).map_err(|_| walk.failures)
    }

    /// The exception that the library would have raised for `text`.
    #[cold]
    pub fn error_of(&self, failures: Vec<Failure<'_>>, text: &Bound<'_, PyAny>) -> PyErr {
        let described = failures.into_iter().map(|mut failure| {
            failure.path.reverse();
            (failure.path, failure.error, failure.from_validator)
        });
        let combined = self.combine.bind(text.py()).call1((described.collect::<Vec<_>>(), text));
        combined.map_or_else(|error| error, PyErr::from_value)
    }
}

impl<'py> Walk<'_, 'py> {
    fn take(&mut self, step: &Step, value: Bound<'py, PyAny>, scope: Scope<'_, 'py>) -> Taken<'py> {
        let py = self.py;
        match &step.0 {
            Action::Read(reader) => self.checked(reader.bind(py).call1((value,))),
            Action::After { inner, function, config } => {
                let value = match inner {
                    Some(inner) => self.take(inner.get(), value, scope)?,
                    None => value,
                };
                match config {
                    Some(config) => self.validate_with_info(function, value, config, scope),
                    None => self.validate(function, (value,)),
                }
            }
            Action::Each { inner, check_length } => {
                let was_shortened = match value.cast::<PyList>() {
                    Ok(list) => self.items(inner.get(), list, scope)?,
                    Err(_) => self.values(inner.get(), &value, scope)?,
                };
                if was_shortened && let Some(check) = check_length {
                    self.checked(check.bind(py).call1((&value,)))?;
                }
                Ok(value)
            }
            Action::UnlessNone(_) if value.is_none() => Ok(value),
            Action::UnlessNone(inner) => self.take(inner.get(), value, scope),
            Action::ByClass(steps) => {
                match steps.iter().find(|(class, _)| class.as_ptr() == value.get_type_ptr().cast()) {
                    Some((_, step)) => self.take(step.get(), value, scope),
                    None => Ok(value),
                }
            }
            Action::Instance(layout) => self.instance(layout.get(), &value).map(|()| value),
            Action::At(position) => {
                let hooks = self.hooks;
                match hooks.get(*position).and_then(|hook| hook.cast_bound::<Step>(py).ok()) {
                    Some(step) => self.take(step.get(), value, scope),
                    None => Ok(value),
                }
            }
        }
    }

    /// True if an item was omitted.
    fn items(&mut self, step: &Step, list: &Bound<'py, PyList>, scope: Scope<'_, 'py>) -> Result<bool, Halt> {
        let py = self.py;
        let length = list.len();
        let mut kept = 0;
        let mut verdict = Ok(());
        for (index, item) in list.iter().enumerate() {
            match self.child(|| PyInt::new(py, index).into_any(), |walk| walk.take(step, item, scope)) {
                Ok(item) => {
                    self.checked(list.set_item(kept, item))?;
                    kept += 1;
                }
                Err(Halt::Omit) => {}
                Err(Halt::Invalid) => verdict = Err(Halt::Invalid),
                Err(halt) => return Err(halt),
            }
        }
        verdict?;
        if kept < length {
            self.checked(list.del_slice(kept, length))?;
        }
        Ok(kept < length)
    }

    /// True if an entry was omitted.
    fn values(&mut self, step: &Step, map: &Bound<'py, PyAny>, scope: Scope<'_, 'py>) -> Result<bool, Halt> {
        let map = map.cast::<PyDict>().map_err(|_| self.unexpected())?;
        let entries: Vec<_> = map.iter().collect();
        let length = entries.len();
        let mut verdict = Ok(());
        for (key, value) in entries {
            match self.child(|| key.clone(), |walk| walk.take(step, value, scope)) {
                Ok(value) => self.checked(map.set_item(key, value))?,
                Err(Halt::Omit) => self.checked(map.del_item(key))?,
                Err(Halt::Invalid) => verdict = Err(Halt::Invalid),
                Err(halt) => return Err(halt),
            }
        }
        verdict.map(|()| map.len() < length)
    }

    fn instance(&mut self, layout: &Layout, instance: &Bound<'py, PyAny>) -> Result<(), Halt> {
        if instance.get_type_ptr() != layout.slots.class.as_ptr().cast() {
            return Err(self.unexpected());
        }
        match &layout.model {
            Some(model) => self.model_fields(layout, model.shares_data, instance)?,
            None => self.struct_fields(layout, instance)?,
        }
        if let Some(post_init) = &layout.post_init {
            self.validate(post_init, (instance,))?;
        }
        Ok(())
    }

    /// Pydantic finishes each field in turn, and goes on after one that is invalid.
    fn model_fields(&mut self, layout: &Layout, shares_data: bool, model: &Bound<'py, PyAny>) -> Result<(), Halt> {
        let py = self.py;
        let built = self.checked(raw::get_dict(model))?;
        // As in Pydantic, `info.data` grows field by field, and then becomes the model's `__dict__`.
        let data = if shares_data { PyDict::new(py) } else { built.clone() };
        let mut verdict = Ok(());
        for (field, name) in layout.fields.iter().zip(&layout.names).filter(|(field, _)| field.waits || shares_data) {
            let name = name.object.bind(py);
            let value = self.checked(built.get_item(name))?.ok_or_else(|| self.unexpected())?;
            match self.field(field, value, Scope { data: Some(&data), field_name: Some(name) }) {
                Ok(value) => self.checked(data.set_item(name, value))?,
                Err(Halt::Omit) => {
                    self.checked(built.del_item(name))?;
                    let fields_set = layout.slots.get(model, FIELDS_SET_SLOT).ok_or_else(|| self.unexpected())?;
                    self.checked(fields_set.call_method1("discard", (name,)))?;
                }
                Err(Halt::Invalid) => verdict = Err(Halt::Invalid),
                Err(halt) => return Err(halt),
            }
        }
        if shares_data {
            self.checked(raw::set_dict(model, &data).map_err(|_| PyErr::fetch(py)))?;
        }
        verdict
    }

    /// msgspec finishes the fields that were given, and then makes the defaults. It stops at the first error.
    fn struct_fields(&mut self, layout: &Layout, instance: &Bound<'py, PyAny>) -> Result<(), Halt> {
        for takes_defaults in [false, true] {
            for (slot, field) in layout.fields.iter().enumerate().filter(|(_, field)| field.waits) {
                let value = layout.slots.get(instance, slot).ok_or_else(|| self.unexpected())?;
                if is_absent(&value) == takes_defaults {
                    let value = self.field(field, value, Scope::default())?;
                    layout.slots.set(instance, slot, value).ok_or_else(|| self.unexpected())?;
                }
            }
        }
        Ok(())
    }

    fn field(&mut self, field: &Field, value: Bound<'py, PyAny>, scope: Scope<'_, 'py>) -> Taken<'py> {
        let py = self.py;
        let earlier = self.failures.len();
        let finish = |walk: &mut Self| {
            if field.waits && is_absent(&value) {
                return walk.checked(field.make_default(py));
            }
            let Some(step) = &field.step else { return Ok(value) };
            match walk.take(step.get(), value, scope) {
                Err(Halt::UseDefault) if !field.is_required(py) => {
                    walk.failures.truncate(earlier);
                    walk.checked(field.make_default(py))
                }
                // Without a default, the field itself counts as missing.
                Err(Halt::UseDefault) => {
                    let signal = walk.failures.pop();
                    walk.failures.truncate(earlier);
                    walk.failures.extend(signal.map(|signal| Failure { path: Vec::new(), ..signal }));
                    Err(Halt::Invalid)
                }
                taken => taken,
            }
        };
        self.child(|| PyString::new(py, &field.key).into_any(), finish)
    }

    /// Runs `finish` on a part of a container, and adds `key` to the paths of its failures.
    #[inline]
    fn child(
        &mut self,
        key: impl FnOnce() -> Bound<'py, PyAny>,
        finish: impl FnOnce(&mut Self) -> Taken<'py>,
    ) -> Taken<'py> {
        let earlier = self.failures.len();
        finish(self).inspect_err(|&halt| self.blame(earlier, halt, &key()))
    }

    #[cold]
    fn blame(&mut self, earlier: usize, halt: Halt, key: &Bound<'py, PyAny>) {
        if halt == Halt::Omit {
            self.failures.truncate(earlier);
        }
        for failure in &mut self.failures[earlier..] {
            failure.path.push(key.clone());
        }
    }

    /// Calls a function of the user's that may find fault with a value.
    #[inline]
    fn validate(&mut self, function: &Py<PyAny>, args: impl PyCallArgs<'py>) -> Taken<'py> {
        function.bind(self.py).call1(args).map_err(|error| self.fail(error, true))
    }

    #[inline(never)]
    fn validate_with_info(
        &mut self,
        function: &Py<PyAny>,
        value: Bound<'py, PyAny>,
        config: &Py<PyDict>,
        scope: Scope<'_, 'py>,
    ) -> Taken<'py> {
        let info = ValidationInfo {
            config: config.clone_ref(self.py),
            data: scope.data.map(|data| data.clone().unbind()),
            field_name: scope.field_name.map(|name| name.clone().unbind()),
        };
        let info = self.checked(Bound::new(self.py, info))?;
        self.validate(function, (value, info))
    }

    #[inline]
    fn checked<T>(&mut self, result: PyResult<T>) -> Result<T, Halt> {
        result.map_err(|error| self.fail(error, false))
    }

    #[cold]
    fn unexpected(&mut self) -> Halt {
        self.fail(PySystemError::new_err("internal error in toolwire: a step does not match its value"), false)
    }

    /// Records an exception, and asks the library's rules how to go on.
    #[cold]
    #[inline(never)]
    fn fail(&mut self, error: PyErr, from_validator: bool) -> Halt {
        let py = self.py;
        // A fast call has not told PyO3 that the thread is attached, so it would put off freeing the exception.
        Python::attach(|_| {
            let error = error.into_value(py).into_bound(py).into_any();
            let verdict = self.steps.judge.bind(py).call1((&error, from_validator));
            let verdict = verdict.and_then(|verdict| verdict.extract::<String>());
            let halt = match verdict.as_deref() {
                Ok("invalid") => Halt::Invalid,
                Ok("omit") => Halt::Omit,
                Ok("default") => Halt::UseDefault,
                _ => Halt::Fatal,
            };
            // The judge itself may have been interrupted.
            let error = verdict.map_or_else(|own| own.into_value(py).into_bound(py).into_any(), |_| error);
            self.failures.push(Failure { path: Vec::new(), error, from_validator });
            halt
        })
    }
}
