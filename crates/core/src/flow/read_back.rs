//! The `read_back` step: where the data comes from, and what must be true of it.

use serde_json::Value as Json;
use serde_json_path::JsonPath;

use super::texts::Texts;
use crate::flow::template::Template;
use crate::input::{Key, Kind, Shape};

const PATH: Key = Key::text("path", "A JSONPath (RFC 9535) into the data.").required();

pub(super) const CHECK: Shape = &[
    PATH,
    Key::new("equals", Kind::Any, "Every value at the path equals this.").checks(),
    Key::text("contains", "One value equals or contains this.").checks(),
    Key::new("count", Kind::Number, "The number of values.").checks(),
    Key::new("exists", Kind::Flag, "Whether there is a value other than null.").checks(),
    Key::text("count_of", "A selector with one visible match for each value.").checks(),
    Key::text("text_of", "A selector whose matches show the values, in order. Numbers may be formatted.").checks(),
];

const SHOWN: Shape = &[
    Key::text("id", "A name for the reading.").required(),
    PATH,
    Key::text("what", "How a judge finds it on the screen.").required(),
    Key::new("count", Kind::Flag, "The screen shows the number of values.").checks(),
    Key::new("scale", Kind::Number, "The screen shows the number times this: 0.01 for cents.").checks(),
];

const SQLITE: Shape = &[
    Key::text("file", "The database, relative to the project. It is opened read-only.").required(),
    Key::text("query", "The SQL. Its rows become a list of objects.").required(),
];

pub(super) const KEYS: Shape = &[
    Key::text("http", "An address to GET, with the page's cookies.").or(&["url"]).checks(),
    Key::new("headers", Kind::Any, "More headers for `http`."),
    Key::text("command", "A shell command that prints JSON.").checks(),
    Key::new("sqlite", Kind::Object(SQLITE), "A query of an SQLite file.").checks(),
    Key::new("expect", Kind::List(CHECK), "What must be true of the data.").or(&["expected"]).checks(),
    Key::new("shown", Kind::List(SHOWN), "Values for a judge to read off the screen.").checks(),
];

/// Reads the data behind the screen, and checks it.
#[derive(Debug, Clone)]
pub struct ReadBack {
    /// Where the data comes from.
    pub source: DataSource,
    /// What must be true of it.
    pub expect: Vec<DataCheck>,
    /// The values that a judge is to read off the screen.
    pub shown: Vec<Shown>,
}

/// Where a read-back's JSON comes from.
#[derive(Debug, Clone)]
pub enum DataSource {
    /// A GET with the page's cookies.
    Http {
        /// The address.
        url: Template,
        /// More headers, by name.
        headers: Vec<(String, Template)>,
    },
    /// A shell command's output.
    Command(Template),
    /// The rows of a query.
    Sqlite {
        /// The database.
        file: Template,
        /// The query.
        query: Template,
    },
}

/// One claim about the values at a path.
#[derive(Debug, Clone)]
pub struct DataCheck {
    /// A JSONPath.
    pub path: Template,
    /// What must be true of its values.
    pub claim: Claim,
}

/// What must be true of the values at a path.
#[derive(Debug, Clone)]
pub enum Claim {
    /// There are some, and each is this.
    Equals(Literal),
    /// One of them is this, or has it in it.
    Contains(Template),
    /// There are so many.
    Count(usize),
    /// There is one that is not null, or there is none.
    Exists(bool),
    /// There are as many as this selector has visible matches.
    CountOf(Template),
    /// The visible matches of this selector show them.
    TextOf(Template),
}

/// A value that a flow compares data with.
#[derive(Debug, Clone)]
pub enum Literal {
    /// A scalar as written. It is read as the type of the data that it meets.
    Scalar(Template),
    /// Null, a list or a mapping.
    Json(Json),
}

/// A value that a judge is to read off the screen.
#[derive(Debug, Clone)]
pub struct Shown {
    /// Names the reading.
    pub id: String,
    /// Where the true value is in the data.
    pub path: Template,
    /// How the judge finds it.
    pub what: String,
    /// Whether the screen shows how many values there are.
    pub count: bool,
    /// What a number is multiplied by before it is shown.
    pub scale: Option<f64>,
}

impl ReadBack {
    pub(super) fn read(texts: &Texts<'_>) -> Option<Self> {
        let Texts { fields, scope } = texts;
        let (expect, readings) = (claims(texts), fields.objects("shown"));
        let mut shown: Vec<Shown> = Vec::new();
        for fields in &readings {
            let Some(value) = Shown::read(&Texts { fields, scope }) else { continue };
            if shown.iter().any(|earlier| earlier.id == value.id) {
                let message = format!("two values have the id `{}`", value.id);
                fields.problems.refuse::<()>(fields.span, message, "rename one of them");
            }
            shown.push(value);
        }
        if fields.list("expect").is_empty() && fields.list("shown").is_empty() {
            fields.problems.refuse::<()>(
                fields.span,
                "this `read_back` checks nothing",
                "add `expect`, as in [{path: $.total, equals: 7}]",
            );
        }
        Some(Self { source: source(texts)?, expect, shown })
    }
}

impl Shown {
    fn read(texts: &Texts<'_>) -> Option<Self> {
        let fields = texts.fields;
        let factor = |text: &str| text.parse().ok().filter(|factor: &f64| factor.is_normal());
        let (count, scale) =
            (fields.flag("count").unwrap_or(false), fields.parsed("scale", "a number, as in 0.01", factor));
        Some(Self { path: path(texts)?, id: fields.text("id")?, what: fields.text("what")?, count, scale })
    }
}

fn source(texts: &Texts<'_>) -> Option<DataSource> {
    let Texts { fields, scope } = texts;
    match ["http", "command", "sqlite"].map(|name| fields.raw(name).is_some()) {
        [true, false, false] => Some(DataSource::Http { headers: texts.headers("headers"), url: texts.one("http")? }),
        [false, true, false] => Some(DataSource::Command(texts.one("command")?)),
        [false, false, true] => {
            let texts = Texts { fields: &fields.object("sqlite")?, scope };
            Some(DataSource::Sqlite { file: texts.one("file")?, query: texts.one("query")? })
        }
        _ => fields.problems.refuse(
            fields.span,
            "a `read_back` needs exactly one source",
            "give `http`, `command` or `sqlite`",
        ),
    }
}

/// Why a text is no JSONPath.
#[derive(Debug, thiserror::Error)]
pub enum PathError {
    /// It has more brackets in brackets than this.
    #[error("it is nested deeper than the limit of {0}")]
    TooDeep(usize),
    /// It does not follow RFC 9535.
    #[error(transparent)]
    Syntax(#[from] serde_json_path::ParseError),
}

/// Reads a JSONPath. The parser takes twice as long for each filter in a filter, so their depth is limited.
pub fn json_path(text: &str) -> Result<JsonPath, PathError> {
    const MAX_DEPTH: usize = 8;
    let (mut depth, mut quote, mut chars) = (0_usize, None, text.chars());
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => drop(chars.next()),
            (Some(open), _) => quote = Some(open).filter(|open| *open != c),
            (None, '\'' | '"') => quote = Some(c),
            (None, '[' | '(') if depth == MAX_DEPTH => return Err(PathError::TooDeep(MAX_DEPTH)),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(JsonPath::parse(text)?)
}

fn path(texts: &Texts<'_>) -> Option<Template> {
    let path = texts.one("path")?;
    match json_path(&path.unbound()) {
        Err(error) if path.is_constant() => {
            let message = format!("not a valid JSONPath: {error}");
            texts.fields.problems.refuse(path.span(), message, "a path starts with `$`, as in $.orders[0].name")
        }
        _ => Some(path),
    }
}

/// The claims under `expect`.
pub(super) fn claims(Texts { fields, scope }: &Texts<'_>) -> Vec<DataCheck> {
    fields.objects("expect").iter().filter_map(|fields| data_checks(&Texts { fields, scope })).flatten().collect()
}

fn data_checks(texts: &Texts<'_>) -> Option<Vec<DataCheck>> {
    let fields = texts.fields;
    let equals = fields.raw("equals").and_then(|node| match node.text() {
        Some(text) if !node.is_null() || text.is_empty() => texts.maybe_empty("equals").map(Literal::Scalar),
        _ => Some(Literal::Json(node.to_json())),
    });
    let claims = [
        equals.map(Claim::Equals),
        texts.one("contains").map(Claim::Contains),
        fields.count("count").map(Claim::Count),
        fields.flag("exists").map(Claim::Exists),
        texts.one("count_of").map(Claim::CountOf),
        texts.one("text_of").map(Claim::TextOf),
    ];
    let path = path(texts)?;
    if CHECK[1..].iter().all(|key| fields.raw(key.name).is_none()) {
        let help = "add one of: equals, contains, count, exists, count_of, text_of";
        return fields.problems.refuse(path.span(), "nothing is expected of this path", help);
    }
    Some(claims.into_iter().flatten().map(|claim| DataCheck { path: path.clone(), claim }).collect())
}
