//! What a run builds.

use serde_json::{Map, Value};

use crate::issue::Issue;
use crate::json::Str;
use crate::plan::{ClassId, ConstantId, Hook, Parsed, Plan};

/// The host failed, and knows why.
#[derive(Debug, Clone, Copy)]
pub struct Aborted;

pub enum Rejection {
    Aborted,
    /// The host's code found fault with the value. Paths start at that value, and hold declared names.
    Invalid(Vec<Issue>),
}

impl Rejection {
    /// In a direct run: the host leaves the value to the library that it belongs to.
    pub const DECLINED: Self = Self::Invalid(Vec::new());
}

impl From<Aborted> for Rejection {
    fn from(_: Aborted) -> Self {
        Self::Aborted
    }
}

pub trait Output {
    type Value;
    type List: Default;
    type Record: Default;
    /// Whether [`Output::entry`] notices a repeated key.
    const KEEPS_KEYS: bool = true;
    /// Whether hooks are run. Without that, the schema alone decides.
    const IS_HOST: bool = false;
    /// The value, for an output that has only one.
    const NOTHING: Option<Self::Value> = None;

    fn null(&mut self) -> Self::Value;
    fn boolean(&mut self, value: bool) -> Self::Value;
    fn integer(&mut self, value: i64) -> Result<Self::Value, Aborted>;
    fn big_integer(&mut self, digits: &str) -> Result<Self::Value, Aborted>;
    fn float(&mut self, value: f64) -> Result<Self::Value, Aborted>;
    fn string(&mut self, value: Str<'_>) -> Result<Self::Value, Aborted>;
    fn constant(&mut self, id: ConstantId) -> Self::Value;

    fn push(&mut self, list: &mut Self::List, item: Self::Value);
    fn list(&mut self, list: &mut Self::List) -> Result<Self::Value, Aborted>;

    /// Adds a declared key, which the record does not have yet.
    fn field(&mut self, record: &mut Self::Record, name: ConstantId, value: Self::Value);
    /// Sets any other key, and says whether it is new.
    fn entry(&mut self, record: &mut Self::Record, key: Self::Value, value: Self::Value) -> Result<bool, Aborted>;
    fn object(&mut self, record: &mut Self::Record) -> Result<Self::Value, Aborted>;
    /// The values of a record of fields, in declared order.
    fn into_fields(record: Self::Record) -> impl Iterator<Item = Self::Value>;

    /// A key that is no field.
    fn other_key(&mut self, name: Str<'_>) -> Result<Self::Value, Aborted> {
        self.string(name)
    }

    /// The hash of a key, if the input can choose it. A string's cannot be foreseen, but a number's can.
    fn chosen_hash(&mut self, _key: &Self::Value) -> Result<Option<isize>, Aborted> {
        Ok(None)
    }

    /// A float, given its exact digits.
    fn exact_float(&mut self, value: f64, _literal: &str) -> Result<Self::Value, Aborted> {
        self.float(value)
    }

    fn parsed(&mut self, _value: &Parsed, text: Str<'_>, _zones: Option<Hook>) -> Result<Self::Value, Aborted> {
        self.string(text)
    }

    fn construct(&mut self, record: &mut Self::Record, _class: ClassId) -> Result<Self::Value, Rejection> {
        Ok(self.object(record)?)
    }

    /// In a direct run, whatever the function raises declines the value.
    fn call(&mut self, _function: Hook, value: Self::Value, _is_direct: bool) -> Result<Self::Value, Rejection> {
        Ok(value)
    }

    /// Whether `function` rejects a list that has equal items.
    fn refuses_repeats(&self, _function: Hook) -> bool {
        false
    }

    /// Like `call`, for such a function and a list that has not been built.
    fn set(&mut self, _function: Hook, items: &mut Self::List, _is_direct: bool) -> Result<Self::Value, Rejection> {
        Ok(self.list(items)?)
    }

    /// What another library makes of JSON text.
    fn consult(&mut self, _library: Hook, _text: &str) -> Result<Self::Value, Rejection> {
        Ok(self.null())
    }

    /// Finishes the value of a direct run. `text` gives its JSON, for `library` to explain a failure with.
    fn take_steps(
        &mut self,
        _steps: Hook,
        _library: Hook,
        value: Self::Value,
        _text: impl FnOnce() -> Option<String>,
    ) -> Result<Self::Value, Rejection> {
        Ok(value)
    }
}

/// Builds nothing.
pub struct Discard;

impl Output for Discard {
    type Value = ();
    type List = ();
    type Record = ();
    const KEEPS_KEYS: bool = false;
    const NOTHING: Option<()> = Some(());

    #[inline]
    fn null(&mut self) {}

    #[inline]
    fn boolean(&mut self, _: bool) {}

    #[inline]
    fn constant(&mut self, _: ConstantId) {}

    #[inline]
    fn push(&mut self, (): &mut (), (): ()) {}

    #[inline]
    fn integer(&mut self, _: i64) -> Result<(), Aborted> {
        Ok(())
    }

    #[inline]
    fn big_integer(&mut self, _: &str) -> Result<(), Aborted> {
        Ok(())
    }

    #[inline]
    fn float(&mut self, _: f64) -> Result<(), Aborted> {
        Ok(())
    }

    #[inline]
    fn string(&mut self, _: Str<'_>) -> Result<(), Aborted> {
        Ok(())
    }

    #[inline]
    fn list(&mut self, (): &mut ()) -> Result<(), Aborted> {
        Ok(())
    }

    #[inline]
    fn field(&mut self, (): &mut (), _: ConstantId, (): ()) {}

    #[inline]
    fn entry(&mut self, (): &mut (), (): (), (): ()) -> Result<bool, Aborted> {
        Ok(true)
    }

    #[inline]
    fn object(&mut self, (): &mut ()) -> Result<(), Aborted> {
        Ok(())
    }

    #[inline]
    fn into_fields((): ()) -> impl Iterator<Item = ()> {
        [(), ()].into_iter()
    }
}

/// Builds the declared form as a JSON tree.
pub struct Json<'p>(pub &'p Plan);

#[derive(Default)]
pub struct JsonRecord {
    members: Map<String, Value>,
    names: Vec<ConstantId>,
}

impl Output for Json<'_> {
    type Value = Value;
    type List = Vec<Value>;
    type Record = JsonRecord;

    fn null(&mut self) -> Value {
        Value::Null
    }
    fn boolean(&mut self, value: bool) -> Value {
        value.into()
    }
    fn integer(&mut self, value: i64) -> Result<Value, Aborted> {
        Ok(value.into())
    }
    fn big_integer(&mut self, digits: &str) -> Result<Value, Aborted> {
        digits.parse().map(Value::Number).map_err(|_| Aborted)
    }
    fn float(&mut self, value: f64) -> Result<Value, Aborted> {
        Ok(value.into())
    }
    fn exact_float(&mut self, _: f64, literal: &str) -> Result<Value, Aborted> {
        self.big_integer(literal)
    }
    fn string(&mut self, value: Str<'_>) -> Result<Value, Aborted> {
        Ok(value.as_str().into())
    }
    fn constant(&mut self, id: ConstantId) -> Value {
        self.0.constants[id.0 as usize].json.clone()
    }
    fn push(&mut self, list: &mut Vec<Value>, item: Value) {
        list.push(item);
    }
    fn list(&mut self, list: &mut Vec<Value>) -> Result<Value, Aborted> {
        Ok(std::mem::take(list).into())
    }
    fn field(&mut self, record: &mut JsonRecord, name: ConstantId, value: Value) {
        record.names.push(name);
        let key = self.constant(name);
        let _ = self.entry(record, key, value);
    }
    fn entry(&mut self, record: &mut JsonRecord, key: Value, value: Value) -> Result<bool, Aborted> {
        let key = if let Value::String(key) = key { key } else { key.to_string() };
        Ok(record.members.insert(key, value).is_none())
    }
    fn object(&mut self, record: &mut JsonRecord) -> Result<Value, Aborted> {
        Ok(std::mem::take(&mut record.members).into())
    }
    fn into_fields(record: JsonRecord) -> impl Iterator<Item = Value> {
        let mut fields: Vec<_> = record.names.into_iter().zip(record.members.into_values()).collect();
        fields.sort_by_key(|&(name, _)| name);
        fields.into_iter().map(|(_, value)| value)
    }
}
