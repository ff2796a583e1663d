//! What goes to a provider, before the host builds it from its own objects.

use std::borrow::Cow;

use serde_json::Value;

/// JSON data that borrows its large parts.
#[derive(Debug, Clone)]
pub enum Sent<'a> {
    Json(&'a Value),
    Text(Cow<'a, str>),
    /// The data that this JSON text stands for.
    Parsed(&'a str),
    Bytes(&'a [u8]),
    List(Vec<Sent<'a>>),
    Object(Vec<(&'a str, Sent<'a>)>),
    /// As the value of a key, leaves that key out.
    Omitted,
}

/// An object with these keys. A value that is `None` leaves its key out.
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => { Sent::Object(vec![$(($key, Sent::from($value))),*]) };
}
pub(super) use object;

impl<'a> From<&'a str> for Sent<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Sent<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Sent<'_> {
    fn from(flag: bool) -> Self {
        Self::Json(if flag { &Value::Bool(true) } else { &Value::Bool(false) })
    }
}

impl<'a> From<Vec<Sent<'a>>> for Sent<'a> {
    fn from(items: Vec<Sent<'a>>) -> Self {
        Self::List(items)
    }
}

impl<'a, T: Into<Sent<'a>>> From<Option<T>> for Sent<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Omitted, T::into)
    }
}

/// The result of one call.
#[derive(Debug, Clone, Copy)]
pub struct Answer<'a> {
    pub id: Option<&'a str>,
    /// As the model called it.
    pub name: &'a str,
    /// What the call asks to have repeated, as JSON.
    pub echo: Option<&'a str>,
    /// True if the tool takes free text, and not JSON.
    pub is_for_free_text: bool,
    /// The whole result, with media described by type and size.
    pub text: &'a str,
    pub is_json: bool,
    pub failed: bool,
    /// Empty unless the result has media.
    pub parts: &'a [Part<'a>],
}

#[derive(Debug, Clone, Copy)]
pub enum Part<'a> {
    Text(&'a str),
    Media(Media<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct Media<'a> {
    /// In lower case, without parameters.
    pub media_type: &'a str,
    pub data: &'a [u8],
    /// What the model reads where a result cannot hold the data.
    pub description: &'a str,
}

impl Media<'_> {
    pub(super) fn base64(self) -> String {
        data_encoding::BASE64.encode(self.data)
    }

    /// Whether it is in one of the image formats that every model reads.
    pub(super) fn is_web_image(self) -> bool {
        matches!(self.media_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp")
    }
}

impl<'a> Answer<'a> {
    /// The id, where a result must have the key even if the call had none.
    pub(super) fn id_or_null(self) -> Sent<'a> {
        self.id.map_or(Sent::Json(&Value::Null), Sent::from)
    }

    /// The text, for an API whose results have no flag for failure.
    pub(super) fn flagged_text(self) -> Sent<'a> {
        if self.failed { format!("Error: {}", self.text).into() } else { self.text.into() }
    }

    /// The parts as an API's blocks. `None` if it can hold none of the media, so that `text` says it all.
    pub(super) fn blocks(
        self,
        text: impl Fn(&'a str) -> Sent<'a>,
        mut media: impl FnMut(Media<'a>) -> Option<Sent<'a>>,
    ) -> Option<Sent<'a>> {
        let mut holds_media = false;
        let blocks = self.parts.iter().map(|part| match *part {
            Part::Text(part) => text(part),
            Part::Media(part) => media(part).inspect(|_| holds_media = true).unwrap_or_else(|| text(part.description)),
        });
        let blocks = blocks.collect();
        holds_media.then_some(Sent::List(blocks))
    }
}
