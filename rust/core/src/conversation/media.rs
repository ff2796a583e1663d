//! Images, documents and recordings. Providers refuse those whose label is wrong, so the content decides the type.

use std::borrow::Cow;

use data_encoding::{BASE64, BASE64_NOPAD};

use super::{Fitting, Node};

pub(crate) const MEGABYTE: usize = 1 << 20;
const UNKNOWN: &str = "application/octet-stream";
const PDF: &str = "application/pdf";
/// Enough of the content to tell its type.
const HEAD_BYTES: usize = 1536;

/// The usual file extension of each type that some API names that way.
const EXTENSIONS: &[(&str, &str)] = &[
    ("png", "image/png"),
    ("jpeg", "image/jpeg"),
    ("jpg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("pdf", PDF),
    ("doc", "application/msword"),
    ("docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ("xls", "application/vnd.ms-excel"),
    ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    ("csv", "text/csv"),
    ("html", "text/html"),
    ("md", "text/markdown"),
    ("txt", "text/plain"),
    ("wav", "audio/wav"),
    ("mp3", "audio/mpeg"),
    ("mp4", "video/mp4"),
    ("mov", "video/quicktime"),
    ("webm", "video/webm"),
];

#[derive(Debug, Clone)]
pub struct Media<'a> {
    /// In lower case, without parameters. For an address it may be as vague as `image/*`.
    pub media_type: Cow<'a, str>,
    pub source: Source<'a>,
    /// The name of a document.
    pub name: Option<Cow<'a, str>>,
}

#[derive(Debug, Clone)]
pub enum Source<'a> {
    Bytes(&'a [u8]),
    Base64(Cow<'a, str>),
    Url(&'a str),
}

impl<'a> Media<'a> {
    /// Content that is said to be of `media_type`, under the type that it really has.
    pub fn checked(media_type: &'a str, data: &'a [u8]) -> Self {
        let mut media = Self::labelled(media_type, Source::Bytes(data));
        media.media_type = media.real_type().map_or(media.media_type, Cow::Borrowed);
        media
    }

    pub(crate) fn labelled(label: &'a str, source: Source<'a>) -> Self {
        let bare = label.split(';').next().unwrap_or_default().trim();
        let media_type = match bare {
            "" => UNKNOWN.into(),
            _ if bare.bytes().any(|byte| byte.is_ascii_uppercase()) => bare.to_ascii_lowercase().into(),
            _ => bare.into(),
        };
        Self { media_type, source, name: None }
    }

    /// The base64 text under `key`, or the bytes that some SDKs take in its place.
    pub(crate) fn inline(label: &'a str, holder: &'a Node<'a>, key: &'static str) -> Fitting<'a, Self> {
        match holder[key] {
            Node::Text(text) => Ok(Self::labelled(label, Source::Base64(text.into()))),
            Node::Bytes(bytes) => Ok(Self::labelled(label, Source::Bytes(bytes))),
            _ => Err(holder.misfit_at(key, "base64 text")),
        }
    }

    /// A file as OpenAI takes it: a `data:` URL, or a PDF in base64.
    pub(crate) fn file_data(data: &'a str) -> Self {
        if data.contains(':') { Self::at_url(PDF, data) } else { Self::labelled(PDF, Source::Base64(data.into())) }
    }

    /// A `data:` URL, or an address. `label` stands in where the URL does not tell the type.
    pub(crate) fn at_url(label: &'a str, url: &'a str) -> Self {
        let inline = url.strip_prefix("data:").and_then(|rest| rest.split_once(','));
        if let Some((header, data)) = inline.filter(|(header, _)| header.ends_with(";base64")) {
            return Self::labelled(header, Source::Base64(data.into()));
        }
        let path = url.split(['?', '#']).next().unwrap_or_default();
        let is_vague = label.is_empty() || label.ends_with('*');
        let by_extension = path.rsplit_once('.').and_then(|(_, extension)| Self::type_of_extension(extension));
        let by_extension = by_extension.filter(|found| is_vague && found.starts_with(label.trim_end_matches('*')));
        Self::labelled(by_extension.unwrap_or(label), Source::Url(url))
    }

    pub(crate) fn named(self, name: &'a Node<'a>) -> Self {
        Self { name: name.text().map(Cow::Borrowed), ..self }
    }

    pub(crate) fn type_of_extension(extension: &str) -> Option<&'static str> {
        let found = EXTENSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension));
        found.map(|(_, media_type)| *media_type)
    }

    pub(crate) fn extension(&self) -> Option<&'static str> {
        let found = EXTENSIONS.iter().find(|(_, known)| *known == self.media_type);
        found.map(|(extension, _)| *extension)
    }

    /// "image", "audio", "text" and so on.
    pub(crate) fn family(&self) -> &str {
        self.media_type.split('/').next().unwrap_or_default()
    }

    /// Whether it is in one of the image formats that nearly every model reads, or is an image at an address.
    pub(crate) fn is_web_image(&self) -> bool {
        is_web_image(&self.media_type) || (self.media_type == "image/*" && self.url().is_some())
    }

    pub(crate) fn is_pdf(&self) -> bool {
        self.media_type == PDF
    }

    pub(crate) fn url(&self) -> Option<&'a str> {
        match self.source {
            Source::Url(url) => Some(url),
            _ => None,
        }
    }

    /// Whether it is at an address that any provider may fetch, and not in one provider's own store.
    pub(crate) fn is_public(&self) -> bool {
        let place = self.url().and_then(|url| url.strip_prefix("https://").or(url.strip_prefix("http://")));
        place.is_some_and(|place| !place.starts_with("generativelanguage.googleapis.com/"))
    }

    /// The bytes of its content. `None` for an address.
    pub(crate) fn size(&self) -> Option<usize> {
        match &self.source {
            Source::Bytes(bytes) => Some(bytes.len()),
            Source::Base64(text) => Some(text.trim_end_matches('=').len() * 3 / 4),
            Source::Url(_) => None,
        }
    }

    /// Whether it has content, of at most `bytes`.
    pub(crate) fn is_within(&self, bytes: usize) -> bool {
        self.size().is_some_and(|size| (1..=bytes).contains(&size))
    }

    /// The type of its content, where that contradicts the label.
    pub(crate) fn real_type(&self) -> Option<&'static str> {
        let head = match &self.source {
            Source::Bytes(bytes) => Cow::Borrowed(&bytes[..bytes.len().min(HEAD_BYTES)]),
            Source::Base64(text) => {
                let head = &text.as_bytes()[..text.len().min(HEAD_BYTES / 3 * 4)];
                Cow::Owned(decode(head).unwrap_or_default())
            }
            Source::Url(_) => return None,
        };
        // Text and Office files have no telling start, so other labels yield only to a type that has one.
        let is_telling = |media_type: &str| is_web_image(media_type) || media_type == PDF;
        let found = infer::get(&head).map_or(UNKNOWN, |kind| kind.mime_type());
        let is_text = self.family() == "text" && str::from_utf8(&head).is_ok();
        let is_contradicted = is_telling(&self.media_type) || (is_telling(found) && !is_text);
        (is_contradicted && !head.is_empty() && found != self.media_type).then_some(found)
    }

    /// Makes its content standard base64, where Google's SDKs use the URL-safe kind. False if it is no base64 at all.
    pub(crate) fn standardize(&mut self) -> bool {
        if let Source::Bytes(bytes) = self.source {
            self.source = Source::Base64(BASE64.encode(bytes).into());
            return true;
        }
        let Source::Base64(text) = &mut self.source else { return true };
        let digits = text.trim_end_matches('=').as_bytes();
        let is_standard_digit = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'+') | (*byte == b'/');
        // Whole chunks are checked without branches, which lets the compiler use vectors.
        let is_standard = |chunk: &[u8]| chunk.iter().fold(true, |all, byte| all & is_standard_digit(byte));
        if text.len() % 4 == 0 && text.len() - digits.len() <= 2 && digits.chunks(256).all(is_standard) {
            return true;
        }
        decode(text.as_bytes()).map(|bytes| *text = BASE64.encode(&bytes).into()).is_some()
    }

    /// The content of a text file.
    pub(crate) fn text(&self) -> Option<Cow<'a, str>> {
        if self.family() != "text" {
            return None;
        }
        match &self.source {
            Source::Bytes(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
            Source::Base64(text) => String::from_utf8(decode(text.as_bytes())?).ok().map(Cow::Owned),
            Source::Url(_) => None,
        }
    }

    /// Its content in base64, or its address.
    pub(crate) fn into_base64(self) -> Cow<'a, str> {
        match self.source {
            Source::Bytes(bytes) => BASE64.encode(bytes).into(),
            Source::Base64(text) => text,
            Source::Url(url) => url.into(),
        }
    }

    /// Its content as a `data:` URL, or its address.
    pub(crate) fn into_url(self) -> Cow<'a, str> {
        if let Some(url) = self.url() {
            return url.into();
        }
        let header = format!("data:{};base64,", self.media_type);
        (header + &self.into_base64()).into()
    }

    /// What the model reads where it cannot be given the content.
    pub(crate) fn description(&self) -> String {
        let media_type = serde_json::Value::from(&*self.media_type);
        match self.url() {
            Some(url) => format!(r#"{{"media_type": {media_type}, "url": {}}}"#, serde_json::Value::from(url)),
            None => format!(r#"{{"media_type": {media_type}, "size": {}}}"#, self.size().unwrap_or_default()),
        }
    }
}

fn is_web_image(media_type: &str) -> bool {
    matches!(media_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp")
}

/// Takes both alphabets, with or without padding and line breaks.
fn decode(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.iter().filter_map(|&byte| match byte {
        b'=' | b'\n' | b'\r' => None,
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        other => Some(other),
    });
    let mut digits: Vec<u8> = digits.collect();
    // The head of a text with line breaks may end within a group.
    BASE64_NOPAD.decode(&digits).ok().or_else(|| {
        digits.truncate(digits.len() / 4 * 4);
        BASE64_NOPAD.decode(&digits).ok().filter(|_| text.len() == HEAD_BYTES / 3 * 4)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const JPEG: &[u8] = b"\xff\xd8\xff\xe0 and the rest";

    #[test]
    fn content_decides_the_type() {
        assert_eq!(Media::checked("image/png", JPEG).media_type, "image/jpeg");
        assert_eq!(Media::checked("application/octet-stream", JPEG).media_type, "image/jpeg");
        assert_eq!(Media::checked("image/png", b"no image").media_type, UNKNOWN);
    }

    #[test]
    fn text_keeps_its_label_whatever_it_starts_with() {
        assert_eq!(Media::checked("Text/CSV; charset=utf-8", b"GIF,PNG\n1,2").media_type, "text/csv");
    }

    #[test]
    fn url_safe_base64_becomes_standard() {
        let mut media = Media::labelled("image/jpeg", Source::Base64("_9j_4A".into()));
        assert!(media.standardize());
        assert_eq!(media.into_base64(), "/9j/4A==");
        assert!(!Media::labelled("image/png", Source::Base64("no base64!".into())).standardize());
    }

    #[test]
    fn an_extension_only_sharpens_a_vague_label() {
        assert_eq!(Media::at_url("image/*", "https://a.test/b.PNG?c=d.pdf").media_type, "image/png");
        assert_eq!(Media::at_url("image/*", "https://a.test/b.html").media_type, "image/*");
    }
}
