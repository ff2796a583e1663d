//! A plan with the Python objects that it builds from, and the ways to run it.

use std::sync::LazyLock;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use pyo3::{PyTraverseError, PyVisit};
use serde_json::Value;
use toolwire_core::issue::Issue;
use toolwire_core::json::Str;
use toolwire_core::plan::{self, Constant, Plan};
use toolwire_core::run::{Discard, Run, run_text};

use super::builder::{Builder, Class, Prebuilt};
use super::data::Data;
use super::documents::{Containers, to_python};
use super::layout::Layout;
use super::text;
use crate::raw;

/// A built value, or the issues with the input. If a Python exception is set, that comes first.
pub type Outcome<'py> = Result<Bound<'py, PyAny>, Vec<Issue>>;

/// Reads any JSON.
pub static UNCONSTRAINED: LazyLock<Compiled> =
    LazyLock::new(|| Compiled { plan: Plan::unconstrained(), prebuilt: Prebuilt::default() });

pub struct Compiled {
    pub plan: Plan,
    pub prebuilt: Prebuilt,
}

impl Compiled {
    pub fn new(py: Python<'_>, plan: Plan, hooks: Vec<Py<PyAny>>) -> PyResult<Self> {
        let hooks = hooks.into_boxed_slice();
        let constant =
            |constant: &Constant| match (constant.hook.and_then(|hook| hooks.get(hook.0 as usize)), &constant.json) {
                (Some(member), _) => Ok(member.bind(py).clone()),
                (None, Value::String(text)) => Ok(PyString::intern(py, text).into_any()),
                (None, other) => to_python(py, other, Containers::Plain),
            };
        let constants =
            plan.constants.iter().map(|each| constant(each).map(raw::Constant::new)).collect::<PyResult<_>>()?;
        let class = |class: &plan::Class| {
            let Ok(layout) = hooks[class.hook.0 as usize].cast_bound::<Layout>(py) else {
                return Class::Called(class.hook);
            };
            let names = class.names.clone().map(|name| plan.constants[name as usize].json.as_str().unwrap_or_default());
            let positions = names.map(|name| layout.get().position(name)).collect();
            Class::Laid { layout: layout.clone().unbind(), first: class.names.start, positions }
        };
        let classes = plan.classes.iter().map(class).collect();
        Ok(Self { plan, prebuilt: Prebuilt { constants, hooks, classes } })
    }

    #[inline]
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
            Ok(value) => Ok(value),
            Err(_) if text.as_str().trim_ascii().is_empty() => self.read_text(py, Str::new("{}"), lax),
            Err(issues) => Err(issues),
        }
    }

    /// `value` is a `str`, `bytes` or parsed data.
    #[inline(always)]
    pub fn read_any<'py>(&self, value: &Bound<'py, PyAny>, lax: bool) -> Outcome<'py> {
        if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
            match text::read(value) {
                Ok(text) => self.read_arguments(value.py(), text, lax),
                Err(fault) => Err(vec![fault.into()]),
            }
        } else {
            self.read_data(value, lax)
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
    pub fn rebuild<'py>(&self, data: &Bound<'py, PyAny>, lax: bool) -> Outcome<'py> {
        let mut run = Run::new(&self.plan, Data::new(), lax);
        run.root(data, &mut self.builder(data.py())).ok_or_else(|| run.take_issues())
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        for class in &self.prebuilt.classes {
            if let Class::Laid { layout, .. } = class {
                visit.call(layout)?;
            }
        }
        let constants = self.prebuilt.constants.iter().map(|constant| &constant.object);
        self.prebuilt.hooks.iter().chain(constants).try_for_each(|object| visit.call(object))
    }
}
