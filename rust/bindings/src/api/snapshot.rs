//! The state of Python objects at one moment, by which a cache notices that they have changed.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use pyo3::{PyTraverseError, PyVisit};

use crate::raw;

struct Attribute {
    owner: Py<PyAny>,
    name: Py<PyString>,
    value: Py<PyAny>,
}

struct Container {
    object: Py<PyAny>,
    /// Its items; of a dict, each key and then its value.
    items: Vec<Py<PyAny>>,
}

/// Values are compared by identity, so a check runs no `__eq__`.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Snapshot {
    attributes: Vec<Attribute>,
    containers: Vec<Container>,
}

#[pymethods]
impl Snapshot {
    /// `attributes` are pairs of an object and a name. `containers` are dicts and other collections.
    #[new]
    fn new(
        attributes: Vec<(Bound<'_, PyAny>, Bound<'_, PyString>)>,
        containers: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let attributes = attributes.into_iter().map(|(owner, name)| {
            let value = owner.getattr(&name)?.unbind();
            Ok(Attribute { owner: owner.unbind(), name: name.unbind(), value })
        });
        let containers = containers.into_iter().map(|object| {
            let mut items = Vec::new();
            for_each_item(&object, |item| items.push(item.unbind()))?;
            Ok(Container { object: object.unbind(), items })
        });
        Ok(Self { attributes: attributes.collect::<PyResult<_>>()?, containers: containers.collect::<PyResult<_>>()? })
    }

    /// Whether every attribute and every item is still the same object.
    pub fn is_current(&self, py: Python<'_>) -> bool {
        self.attributes.iter().all(|attribute| attribute.is_current(py))
            && self.containers.iter().all(|container| container.is_current(py))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        for attribute in &self.attributes {
            visit.call(&attribute.owner)?;
            visit.call(&attribute.value)?;
        }
        for container in &self.containers {
            visit.call(&container.object)?;
            container.items.iter().try_for_each(|item| visit.call(item))?;
        }
        Ok(())
    }
}

impl Attribute {
    fn is_current(&self, py: Python<'_>) -> bool {
        self.owner.bind(py).getattr(self.name.bind(py)).is_ok_and(|value| value.is(&self.value))
    }
}

impl Container {
    fn is_current(&self, py: Python<'_>) -> bool {
        let mut before = self.items.iter();
        let mut is_same = true;
        let read = for_each_item(self.object.bind(py), |item| {
            is_same &= before.next().is_some_and(|known| item.is(known));
        });
        read.is_ok() && is_same && before.next().is_none()
    }
}

fn for_each_item<'py>(container: &Bound<'py, PyAny>, mut take: impl FnMut(Bound<'py, PyAny>)) -> PyResult<()> {
    if let Ok(dict) = container.cast::<PyDict>() {
        let mut position = 0;
        while let Some((key, value)) = raw::next_member(dict, &mut position) {
            take(key);
            take(value);
        }
        return Ok(());
    }
    for item in container.try_iter()? {
        take(item?);
    }
    Ok(())
}
