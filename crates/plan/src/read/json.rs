//! The objects in a pasted JSON plan.
//!
//! A JSON parser would refuse a plan that is cut short or has a client's marks between its lines. This reads only
//! braces and `"key": value` pairs, and passes over whatever stands between them.

use super::paste;

pub struct Object {
    pub depth: usize,
    /// The position of the object that holds this one.
    pub parent: Option<usize>,
    fields: Vec<(String, String)>,
}

impl Object {
    pub fn text(&self, key: &str) -> Option<&str> {
        // A line that was wrapped at a space may have lost it.
        let is_key = |name: &str| name.split(' ').flat_map(str::bytes).eq(key.split(' ').flat_map(str::bytes));
        self.fields.iter().find(|(name, _)| is_key(name)).map(|(_, value)| value.as_str())
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.text(key)?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Some tools write every number with a point.
    pub fn count(&self, key: &str) -> Option<u32> {
        self.number(key).map(|number| number as u32)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(_, value)| value.as_str())
    }
}

/// One plan's objects, each before those inside it.
#[derive(Default)]
pub struct Document {
    pub objects: Vec<Object>,
    pub is_closed: bool,
    /// The text from its end to the next plan; of a lone plan, also the text before it.
    pub around: String,
}

pub fn find_documents(lines: &[String]) -> Vec<Document> {
    let mut text = paste::unframed_lines(lines).concat();
    if text.contains("\"\"Node Type\"\"") {
        text = text.replace("\"\"", "\"");
    }
    // Python prints the plan that its driver has parsed.
    if text.contains("'Node Type':") {
        let in_double_quotes = |string: &regex::Captures| match string.get(1) {
            Some(inner) => format!("\"{}\"", inner.as_str().replace('"', "\\\"")),
            None => string[0].to_owned(),
        };
        let string = regex!(r#""(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'"#);
        text = string.replace_all(&text, in_double_quotes).replace(": True", ": true");
    }
    let opening = regex!(r#"\{\s*"(?:Node ?Type|ID)"\s*:|"Plan"\s*:\s*\{"#);
    let mut documents = Vec::new();
    let mut next = opening.find(&text);
    while let Some(start) = next.map(|found| found.start()) {
        let (mut document, length) = read_document(&text[start..]);
        next = opening.find_at(&text, start + length);
        let before = if documents.is_empty() && next.is_none() { &text[..start] } else { "" };
        document.around = [before, &text[start + length..next.map_or(text.len(), |found| found.start())]].concat();
        documents.push(document);
    }
    documents
}

/// Reads until the first object closes; returns the bytes read too.
fn read_document(text: &str) -> (Document, usize) {
    let token = regex!(
        r#"(?x) [{}]
        | "((?:[^"\\]|\\.)*)" (?:\s*:\s* (?:"((?:[^"\\]|\\.)*)" | ([\w.+-]+) \s* (?:,|(\}))))?
        | ".*  # a string that the text ends in"#
    );
    let mut document = Document::default();
    let mut open: Vec<usize> = Vec::new();
    for found in token.captures_iter(text) {
        if let (Some(key), Some(value), Some(&object)) = (found.get(1), found.get(2).or(found.get(3)), open.last()) {
            document.objects[object].fields.push((key.as_str().to_owned(), value.as_str().to_owned()));
        }
        if &found[0] == "{" {
            document.objects.push(Object { depth: open.len(), parent: open.last().copied(), fields: Vec::new() });
            open.push(document.objects.len() - 1);
        } else if (&found[0] == "}" || found.get(4).is_some()) && open.pop().is_some() && open.is_empty() {
            document.is_closed = true;
            return (document, found.get_match().end());
        }
    }
    (document, text.len())
}
