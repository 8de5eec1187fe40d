//! The `assert_storage` step.

use super::template::Template;
use super::texts::Texts;
use crate::input::{Key, Kind, Shape};

pub(super) const KEYS: Shape = &[
    Key::text("local", "A key of localStorage.").checks(),
    Key::text("session", "A key of sessionStorage.").checks(),
    Key::text("cookie", "The name of a cookie.").checks(),
    Key::text("equals", "The exact value.").or(&["expected", "value"]).checks(),
    Key::text("contains", "A part of the value.").checks(),
    Key::new("exists", Kind::Flag, "`false` if it must be missing.").checks(),
];

/// Where a page keeps a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// `localStorage`.
    Local,
    /// `sessionStorage`.
    Session,
    /// The cookies.
    Cookie,
}

impl Storage {
    /// Its key in a step.
    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Session => "session",
            Self::Cookie => "cookie",
        }
    }
}

/// What must be true of a stored value.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StorageCheck {
    /// Where it is.
    pub storage: Storage,
    /// Its key.
    pub key: Template,
    /// Whether it must be there, or must not.
    pub exists: bool,
    /// Its whole value.
    pub equals: Option<Template>,
    /// A part of its value.
    pub contains: Option<Template>,
}

impl StorageCheck {
    pub(super) fn read(texts: &Texts<'_>) -> Option<Self> {
        let (equals, contains) = (texts.maybe_empty("equals"), texts.one("contains"));
        let exists = texts.fields.flag("exists").unwrap_or(true);
        let storages = [Storage::Local, Storage::Session, Storage::Cookie].into_iter();
        let [storage] = storages.filter(|it| texts.fields.raw(it.name()).is_some()).collect::<Vec<_>>()[..] else {
            return texts.refuse(
                "an `assert_storage` step needs exactly one key to look at",
                "give `local`, `session` or `cookie`",
            );
        };
        if !exists && (equals.is_some() || contains.is_some()) {
            return texts
                .refuse("with `exists: false` there is no value to check", "leave out `equals` and `contains`");
        }
        Some(Self { storage, key: texts.one(storage.name())?, exists, equals, contains })
    }
}
