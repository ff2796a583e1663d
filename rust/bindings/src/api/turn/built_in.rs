//! The calls of Responses' built-in tools, which the client has to answer. Their arguments are their whole items.

use pyo3::prelude::*;
use pyo3::types::PyString;
use toolwire_core::issue::Issue;
use toolwire_core::provider::built_in_calls;
use toolwire_core::turn::{self, Ending, Evidence};

use super::{Call, Ids, Turn};
use crate::api::table::Table;

const NAME_IS_TAKEN: &str = "A function has the name of this built-in call, so it was not run.";

impl Turn {
    /// Puts those of `read` among the other calls, in the order of the items.
    #[inline]
    pub fn with_built_in_calls<P>(self, py: Python<'_>, table: &Table, read: &turn::Turn<P>) -> PyResult<Self> {
        if read.has_built_in_calls {
            self.add_built_in_calls(py, table, read.ending)?;
        }
        Ok(self)
    }

    #[cold]
    fn add_built_in_calls(&self, py: Python<'_>, table: &Table, ending: Ending) -> PyResult<()> {
        let items = self.own_messages(py)?.unwrap_or_default();
        let functions = self.own_calls(py)?;
        let mut ids = Ids::new("", functions.len() + items.len());
        for function in &functions {
            ids.next(py, Some(function.get().id(py)?.clone_ref(py)))?;
        }
        for found in built_in_calls(&items) {
            let id = ids.next(py, Some(PyString::new(py, found.id).unbind()))?;
            let mut call = Call::of_data(PyString::new(py, found.name), found.item, id)?;
            call.api = Some(self.conversation);
            call.is_built_in = true;
            // That function would be run with arguments that it has not judged.
            let clash = || table.find_declared(py, None, found.name).map(|_| Issue::new("ambiguous", NAME_IS_TAKEN));
            if let Some(issue) = ending.objection(found.state, || Evidence::Data).or_else(clash) {
                call.hold_back(py, issue);
            }
            self.calls.bind(py).insert(found.position, call)?;
        }
        Ok(())
    }
}
