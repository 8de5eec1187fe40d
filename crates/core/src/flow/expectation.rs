//! What a probe check or an `assert` step expects of the elements that a selector matches.

use std::fmt;

use crate::input::{alternatives, fold};

const NAMES: [&str; 18] = [
    "visible",
    "absent",
    "hidden",
    "exists",
    "enabled",
    "disabled",
    "checked",
    "unchecked",
    "focused",
    "text-contains",
    "text-equals",
    "value",
    "count",
    "text-differs",
    "invalid",
    "in-view",
    "attribute",
    "style",
];

/// What is expected of the elements that a selector matches.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expectation {
    /// A person could see one of them.
    Visible,
    /// There is none, or none shows.
    Absent,
    /// There is one, and none shows. Unlike `Absent`, a mistyped selector does not satisfy it.
    Hidden,
    /// There is one, shown or not.
    Exists,
    /// Those that show can be used.
    Enabled,
    /// Those that show cannot be used.
    Disabled,
    /// Those that show are checked.
    Checked,
    /// Those that show are not checked.
    Unchecked,
    /// One of them has the focus.
    Focused,
    /// One of them shows this text, in this letter case.
    TextContains(String),
    /// One of them shows this text and no more.
    TextEquals(String),
    /// One of them is a field with this value.
    Value(String),
    /// So many of them show.
    Count(usize),
    /// One of them is visible, and none that is shows exactly this text.
    TextDiffers(String),
    /// Those that show are fields that the page or the browser refuses.
    Invalid,
    /// One of them is visible without scrolling.
    InView,
    /// Those that show have this attribute, with this value if one is given.
    Attribute(String, Option<String>),
    /// Those that show have this computed value for this CSS property.
    Style(String, String),
}

/// Why a text is no [`Expectation`]. Its message says what would do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum UnknownExpectation {
    /// None has this name.
    #[error("{}", alternatives(.0, NAMES))]
    Name(String),
    /// The one of this name takes a text.
    #[error("give the text, as in {0}:Saved")]
    NoText(String),
    /// `count` takes a number.
    #[error("write a whole number, as in count:3")]
    NoNumber,
    /// It takes a name and a value, as in this example.
    #[error("give a name and a value, as in {0}")]
    NoPair(&'static str),
}

impl Expectation {
    /// Reads `visible`, `text-contains:Saved` and the like.
    pub fn parse(text: &str) -> Result<Self, UnknownExpectation> {
        let (name, argument) = text.split_once(':').map_or((text, None), |(name, rest)| (name, Some(rest.trim())));
        Ok(match (fold(name).as_str(), argument) {
            ("visible", None) => Self::Visible,
            ("absent", None) => Self::Absent,
            ("hidden", None) => Self::Hidden,
            ("exists", None) => Self::Exists,
            ("enabled", None) => Self::Enabled,
            ("disabled", None) => Self::Disabled,
            ("checked", None) => Self::Checked,
            ("unchecked", None) => Self::Unchecked,
            ("focused", None) => Self::Focused,
            ("textcontains", Some(text)) if !text.is_empty() => Self::TextContains(text.to_owned()),
            ("textequals", Some(text)) => Self::TextEquals(text.to_owned()),
            ("value", Some(text)) => Self::Value(text.to_owned()),
            ("textdiffers", Some(text)) if !text.is_empty() => Self::TextDiffers(text.to_owned()),
            ("invalid", None) => Self::Invalid,
            ("inview", None) => Self::InView,
            ("attribute", pair) => {
                let (name, value) =
                    name_and_value(pair, &['=']).ok_or(UnknownExpectation::NoPair("attribute:aria-expanded=true"))?;
                Self::Attribute(name, value)
            }
            ("style", pair) => match name_and_value(pair, &['=', ':']) {
                Some((name, Some(value))) if !value.is_empty() => Self::Style(name, value),
                _ => return Err(UnknownExpectation::NoPair("style:font-weight=700")),
            },
            ("count", count) => Self::Count(count.and_then(|n| n.parse().ok()).ok_or(UnknownExpectation::NoNumber)?),
            ("textcontains" | "textequals" | "textdiffers" | "value", _) => {
                return Err(UnknownExpectation::NoText(name.to_owned()));
            }
            _ => return Err(UnknownExpectation::Name(name.to_owned())),
        })
    }

    /// Whether an empty page would satisfy it, so that the page must have settled before it counts.
    pub fn is_negative(&self) -> bool {
        matches!(self, Self::Absent | Self::Hidden | Self::Count(0))
    }

    /// Whether it could hold for a moment while the page is still at work.
    pub fn needs_settled_page(&self) -> bool {
        self.is_negative() || matches!(self, Self::Count(_) | Self::TextDiffers(_))
    }
}

fn name_and_value(pair: Option<&str>, marks: &[char]) -> Option<(String, Option<String>)> {
    let (name, value) =
        pair?.split_once(marks).map_or((pair?, None), |(name, value)| (name.trim(), Some(value.trim())));
    (!name.is_empty() && !name.contains(char::is_whitespace)).then(|| (name.to_owned(), value.map(str::to_owned)))
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Visible => f.write_str("visible"),
            Self::Absent => f.write_str("absent"),
            Self::Hidden => f.write_str("hidden"),
            Self::Exists => f.write_str("exists"),
            Self::Enabled => f.write_str("enabled"),
            Self::Disabled => f.write_str("disabled"),
            Self::Checked => f.write_str("checked"),
            Self::Unchecked => f.write_str("unchecked"),
            Self::Focused => f.write_str("focused"),
            Self::TextContains(text) => write!(f, "text-contains:{text}"),
            Self::TextEquals(text) => write!(f, "text-equals:{text}"),
            Self::Value(text) => write!(f, "value:{text}"),
            Self::Count(count) => write!(f, "count:{count}"),
            Self::TextDiffers(text) => write!(f, "text-differs:{text}"),
            Self::Invalid => f.write_str("invalid"),
            Self::InView => f.write_str("in-view"),
            Self::Attribute(name, None) => write!(f, "attribute:{name}"),
            Self::Attribute(name, Some(value)) => write!(f, "attribute:{name}={value}"),
            Self::Style(name, value) => write!(f, "style:{name}={value}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_check_that_anything_would_satisfy_is_refused() {
        assert!(Expectation::parse("text-contains:").is_err());
        assert!(Expectation::parse("visible:false").is_err());
        assert_eq!(Expectation::parse("visibel").unwrap_err().to_string(), "did you mean `visible`?");
    }

    #[test]
    fn the_text_may_have_colons() {
        assert_eq!(Expectation::parse("Text-Contains: at 12:30"), Ok(Expectation::TextContains("at 12:30".into())));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_read_is_displayed_the_same(name in prop::sample::select(&NAMES[..]), argument in "(:[1-9](=[a:]{0,3})?)?") {
            let written = format!("{name}{argument}");
            if let Ok(read) = Expectation::parse(&written) {
                prop_assert_eq!(read.to_string(), written);
            }
        }
    }
}
