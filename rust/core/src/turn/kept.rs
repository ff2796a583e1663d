//! The parts of a stream that its model's own message needs, such as signatures, kept as the JSON that they came in.

/// A log of fragments. Keeping one is a copy of its text: nothing is parsed until the message is asked for.
#[derive(Debug, Clone)]
pub struct Kept {
    /// The JSON of all fragments, one after another.
    json: String,
    entries: Vec<Entry>,
    /// True for Gemini's Live API, whose server keeps the history itself.
    pub is_live: bool,
    /// The key under which a Chat server sends reasoning.
    pub reasoning_key: &'static str,
    /// The item of Responses that is arriving, and its id. The server knows by those which items belong together.
    pub(crate) item: Option<(Item, String)>,
}

/// What an item holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Item {
    Reasoning,
    Text,
    /// By its position among the turn's calls.
    Call(usize),
}

impl Default for Kept {
    fn default() -> Self {
        Self {
            json: String::new(),
            entries: Vec::new(),
            is_live: false,
            reasoning_key: "reasoning_content",
            item: None,
        }
    }
}

/// A piece of an event, and where in the turn it came.
#[derive(Debug, Clone, Copy)]
pub struct Fragment<'a> {
    pub json: &'a str,
    /// The index of its block or item.
    pub index: Option<u64>,
    /// The lengths of the turn's text, reasoning and calls before the fragment's own content was taken.
    pub text: usize,
    pub reasoning: usize,
    pub calls: usize,
}

#[derive(Debug, Clone)]
struct Entry {
    /// Where the fragment's JSON is in the log.
    span: std::ops::Range<usize>,
    /// The fragment, without its JSON.
    place: Fragment<'static>,
}

impl Kept {
    /// The id of the item that is arriving, if it is this one.
    #[inline]
    pub(crate) fn id_of(&self, wanted: Item) -> Option<&str> {
        self.item.as_ref().filter(|(item, _)| *item == wanted).map(|(_, id)| id.as_str())
    }

    /// Adds a fragment, and gives the memory that it takes.
    pub fn push(&mut self, fragment: Fragment<'_>) -> usize {
        let Fragment { json, index, text, reasoning, calls } = fragment;
        if self.entries.is_empty() {
            // Most streams need no more.
            self.json.reserve(500);
        }
        let start = self.json.len();
        self.json.push_str(json);
        let place = Fragment { json: "", index, text, reasoning, calls };
        self.entries.push(Entry { span: start..self.json.len(), place });
        json.len() + size_of::<Entry>()
    }

    pub fn get(&self, position: usize) -> Option<Fragment<'_>> {
        self.entries.get(position).map(|entry| self.fragment(entry))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Fragment<'_>> {
        self.entries.iter().map(|entry| self.fragment(entry))
    }

    fn fragment(&self, entry: &Entry) -> Fragment<'_> {
        Fragment { json: &self.json[entry.span.clone()], ..entry.place }
    }
}
