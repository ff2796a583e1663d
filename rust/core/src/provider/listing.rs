//! A list of tools as a client sent it, in any API's envelopes.

use serde_json::{Map, Value, json};

use super::{Provider, apis, providers};
use crate::dialect::Refusal;
use crate::schema::keywords::{self, Role};

pub(super) type Fields = Map<String, Value>;

/// How an API lists tools. Keys that are in camel case here are also read in snake case, as SDKs dump them.
#[derive(Debug)]
pub struct Listing {
    /// The keys that hold a list of tools, or an object with such a list.
    pub(super) holders: &'static [&'static str],
    /// The key under which a request has all its functions in one entry.
    pub group: Option<&'static str>,
    /// The key around the fields of one function.
    pub(super) wrapper: Option<&'static str>,
    /// The JSON Schema of a function with these fields.
    pub(super) schema: fn(&Fields) -> Option<Value>,
    /// Further keys that a function may have. They are kept from a client's definition.
    pub options: &'static [&'static str],
    /// The option that holds example arguments.
    pub(crate) examples: Option<&'static str>,
    pub(super) is_built_in: fn(&Fields) -> bool,
    /// The types of another API's built-in tools that pass through, since some of this API's servers have them too.
    pub(super) borrowed_types: &'static [&'static str],
    /// In a log: the keys around one call, and the keys of its arguments.
    pub(super) call: (&'static [&'static str], &'static [&'static str]),
}

impl Listing {
    pub(super) const PLAIN: Self = Self {
        holders: &["tools"],
        group: None,
        wrapper: None,
        schema: |_| None,
        options: &[],
        examples: None,
        is_built_in: |_| false,
        borrowed_types: &[],
        call: (&[], &[]),
    };
}

#[derive(Debug)]
pub enum Listed {
    Function(Function),
    BuiltIn(BuiltIn),
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub description: Option<String>,
    pub schema: Value,
    /// The keys of its entry that some API has as an option, and ours: `strict`, `custom` and `namespace`.
    pub options: Fields,
}

/// A tool that the provider defines.
#[derive(Debug)]
pub struct BuiltIn {
    pub entry: Fields,
    /// The functions that it holds, as a namespace does.
    pub functions: Vec<Function>,
    /// The other names that the client may be called by for it, each with whether the input is free text.
    pub called: Vec<(String, bool)>,
}

impl BuiltIn {
    /// The functions that stand for it, if it is a custom tool or a namespace and `provider` has no such thing.
    pub fn as_functions(&self, provider: &Provider) -> Option<Vec<Function>> {
        if (provider.listing.is_built_in)(&self.entry) {
            return None;
        }
        match type_of(&self.entry) {
            "custom" => Some(vec![free_text_function(&self.entry)?]),
            "namespace" => namespace_functions(&self.entry),
            _ => None,
        }
    }

    /// Refuses another provider's tool. A kind that nobody knows is let through, as a server may have its own.
    pub fn check(&self, provider: &Provider, path: &str) -> Result<(), Refusal> {
        if provider.listing.borrowed_types.contains(&type_of(&self.entry)) {
            return Ok(());
        }
        let owns = |provider: &Provider| (provider.listing.is_built_in)(&self.entry);
        let Some(owner) = apis().find(|api| owns(api) && !owns(provider)) else { return Ok(()) };
        let kind = self.entry.get("type").and_then(Value::as_str).or(self.entry.keys().next().map(String::as_str));
        Err(Refusal {
            path: vec![path.into()],
            reason: format!("{} is a built-in tool of {}", kind.unwrap_or_default(), owner.name),
            suggestion: "leave it out, or use this provider's own".into(),
        })
    }
}

/// The value of a key that is set, under its name in camel case or in snake case.
pub(super) fn get<'f>(fields: &'f Fields, key: &str) -> Option<&'f Value> {
    fields.iter().find(|(own, value)| is_key(own, key) && !value.is_null()).map(|(_, value)| value)
}

/// Whether `own` is `key`, or is that key of camel case in snake case.
#[inline]
pub(crate) fn is_key(own: &str, key: &str) -> bool {
    if own.as_bytes().first() != key.as_bytes().first() {
        return false;
    }
    let in_snake_case = key.bytes().flat_map(|byte| {
        let gap = byte.is_ascii_uppercase().then_some(b'_');
        gap.into_iter().chain([byte.to_ascii_lowercase()])
    });
    own == key || (own.len() > key.len() && in_snake_case.eq(own.bytes()))
}

/// The name of a namespace's function, for a provider without namespaces.
pub fn qualified_name(namespace: &str, name: &str) -> String {
    format!("{}__{name}", namespace.trim_end_matches('_'))
}

pub(super) fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |mut key, word| {
        let mut characters = word.chars();
        key.extend(characters.next().map(|initial| initial.to_ascii_uppercase()));
        key + characters.as_str()
    })
}

pub(super) fn type_of(fields: &Fields) -> &str {
    fields.get("type").and_then(Value::as_str).unwrap_or_default()
}

/// The tools in a definition, a list of them, or a request that has such a list. An error names the place by `path`.
pub fn listed(value: &Value, path: &str) -> Result<Vec<Listed>, String> {
    let mut tools = Vec::new();
    crate::stack::with_room(|| collect(value, path, &mut tools)).map(|()| tools)
}

fn collect(value: &Value, path: &str, tools: &mut Vec<Listed>) -> Result<(), String> {
    let entry = match value {
        Value::Array(items) => {
            return items
                .iter()
                .enumerate()
                .try_for_each(|(index, item)| collect(item, &format!("{path}[{index}]"), tools));
        }
        Value::Object(entry) => entry,
        _ => return Err(format!("{path} is not a tool definition: expected an object")),
    };
    let listings = || apis().map(|api| api.listing);
    let wrapped = listings().find_map(|own| Some((own, get(entry, own.wrapper?)?.as_object()?)));
    let fields = wrapped.map_or(entry, |(_, fields)| fields);
    let readers = wrapped.map(|(own, _)| own).into_iter().chain(listings().filter(|other| other.wrapper.is_none()));
    let schema = readers.chain(listings()).find_map(|listing| (listing.schema)(fields));
    let held = listings().flat_map(|listing| listing.holders).find_map(|&key| Some((key, get(entry, key)?)));
    let is_function = matches!(type_of(entry), "" | "function") || (type_of(entry) == "custom" && schema.is_some());
    let is_built_in = listings().any(|listing| (listing.is_built_in)(entry));
    match held {
        _ if wrapped.is_some() || (is_function && schema.is_some()) => {
            tools.push(Listed::Function(function(entry, fields, schema, path)?));
        }
        // Gemini lets one entry have functions and built-in tools.
        Some((key, held)) if type_of(entry).is_empty() || !is_built_in => {
            collect(held, &format!("{path}.{key}"), tools)?;
            let others = entry.iter().filter(|(own, _)| !is_key(own, key));
            tools.extend(is_built_in.then(|| built_in(others, Vec::new())));
        }
        Some((key, held)) => tools.push(built_in(entry, listed(held, &format!("{path}.{key}"))?)),
        None if is_built_in || !is_function => tools.push(built_in(entry, Vec::new())),
        None => tools.push(Listed::Function(function(entry, fields, None, path)?)),
    }
    Ok(())
}

fn function(entry: &Fields, fields: &Fields, schema: Option<Value>, path: &str) -> Result<Function, String> {
    let Some(Value::String(name)) = fields.get("name") else {
        return Err(format!(r#"{path} is not a tool definition: expected a string for "name""#));
    };
    let description = match get(fields, "description") {
        None => None,
        Some(Value::String(description)) => Some(description.clone()),
        Some(_) => return Err(format!("{path}: the description of {name} is not a string")),
    };
    let options = || apis().flat_map(|api| api.listing.options);
    let is_stray = |(key, value): &(&String, &Value)| {
        value.get("properties").is_some_and(Value::is_object) && !options().any(|option| is_key(key, option))
    };
    if let (None, Some((key, _))) = (&schema, fields.iter().chain(entry).find(is_stray)) {
        return Err(format!("{path}: {name} has a schema under {key:?}, where no provider reads it"));
    }
    let schema = schema.unwrap_or_else(|| json!({"type": "object", "properties": {}, "additionalProperties": false}));
    if !schema.is_object() {
        return Err(format!("{path}: the schema of {name} is not an object"));
    }
    let mut options: Fields = options().filter_map(|&key| Some((key.to_owned(), get(entry, key)?.clone()))).collect();
    if get(fields, "strict") == Some(&Value::Bool(true)) {
        options.insert("strict".into(), true.into());
    }
    Ok(Function { name: name.clone(), description, schema, options })
}

/// A custom tool as a function of one string, whose description has the grammar if there is one.
fn free_text_function(entry: &Fields) -> Option<Function> {
    let fields = get(entry, "custom").and_then(Value::as_object).unwrap_or(entry);
    let format = get(fields, "format").map(|format| format.get("grammar").unwrap_or(format)).unwrap_or_default();
    let mut schema = json!({"type": "string"});
    if let (Some(syntax), Some(grammar)) = (format["syntax"].as_str(), format["definition"].as_str()) {
        schema["description"] = format!("Text that follows this {syntax} grammar:\n{grammar}").into();
    }
    Some(Function {
        name: get(fields, "name")?.as_str()?.into(),
        description: get(fields, "description").and_then(Value::as_str).map(str::to_owned),
        schema,
        options: Fields::from_iter([("custom".into(), true.into())]),
    })
}

/// The tools of a namespace, each with the namespace's description before its own.
fn namespace_functions(entry: &Fields) -> Option<Vec<Function>> {
    let namespace = get(entry, "name")?.as_str()?;
    let about = get(entry, "description").and_then(Value::as_str).filter(|about| !about.is_empty());
    let mut functions = Vec::new();
    for tool in listed(get(entry, "tools")?, "").ok()? {
        let mut function = match tool {
            Listed::Function(function) => function,
            Listed::BuiltIn(inner) if type_of(&inner.entry) == "custom" => free_text_function(&inner.entry)?,
            Listed::BuiltIn(_) => return None,
        };
        let lines: Vec<_> = about.into_iter().chain(function.description.as_deref()).collect();
        function.description = Some(lines.join("\n")).filter(|text| !text.is_empty());
        function.options.insert("namespace".into(), namespace.into());
        // Only Responses can load a namespace's tools later, and the others would never offer them.
        function.options.shift_remove("defer_loading");
        functions.push(function);
    }
    Some(functions)
}

fn built_in<'f>(entry: impl IntoIterator<Item = (&'f String, &'f Value)>, held: Vec<Listed>) -> Listed {
    let set = entry.into_iter().filter(|(_, value)| !value.is_null());
    let entry: Fields = set.map(|(key, value)| (key.clone(), value.clone())).collect();
    let fields = entry.get(type_of(&entry)).and_then(Value::as_object).unwrap_or(&entry);
    let name = fields.get("name").and_then(Value::as_str).filter(|_| held.is_empty());
    let mut called = Vec::from_iter(name.map(|name| (name.to_owned(), type_of(&entry) == "custom")));
    let mut functions = Vec::new();
    for tool in held {
        match tool {
            Listed::Function(function) => functions.push(function),
            Listed::BuiltIn(inner) => called.extend(inner.called),
        }
    }
    Listed::BuiltIn(BuiltIn { functions, called, entry })
}

/// Whether an object is a tool definition or a request for structured output, and not a JSON Schema.
///
/// `members` has each key, and whether its value is an object. `kind` is the value of `type`, if that is a string.
pub fn is_definition(members: &[(String, bool)], kind: Option<&str>) -> bool {
    let describes_values = |key: &str| {
        matches!(key, "properties" | "items" | "$ref" | "anyOf" | "oneOf" | "allOf" | "enum" | "const" | "$schema")
    };
    let is_json_type = |kind| matches!(kind, "object" | "array" | "string" | "number" | "integer" | "boolean" | "null");
    if kind.is_some_and(is_json_type) || members.iter().any(|(key, _)| describes_values(key)) {
        return false;
    }
    let holders = apis().flat_map(|api| api.listing.holders).copied();
    let mut marks = providers().flat_map(Provider::envelope_keys).chain(holders);
    marks.any(|mark| {
        members.iter().any(|(key, is_object)| {
            is_key(key, mark)
                && match keywords::role(key) {
                    Role::Annotation => !matches!(mark, "description" | "strict"),
                    // OpenAI's `format` is an object, where the keyword is a string.
                    Role::Constraint(_) => *is_object,
                    _ => false,
                }
        })
    })
}

/// In a log of calls: the keys that may wrap a call, and the keys that may hold its arguments.
pub fn call_keys() -> (Vec<&'static str>, Vec<&'static str>) {
    let calls = || apis().map(|api| api.listing.call);
    (calls().flat_map(|call| call.0).copied().collect(), calls().flat_map(|call| call.1).copied().collect())
}
