//! Puts a value into a command, a query or a script so that it stays text there.

/// The language of the text that a value goes into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// No language: the value goes in as it is.
    Plain,
    /// A POSIX shell command.
    Shell,
    /// An SQLite query.
    Sql,
    /// JavaScript.
    Script,
    /// A CSS selector or a JSONPath, where a value is escaped only inside quotes.
    Selector,
}

impl Dialect {
    /// Appends `value` to `code`, quoted for the place where `code` ends.
    pub fn append(self, code: &mut String, value: &str) {
        let backslashed = |special: &str| -> String {
            value.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
        };
        let is_number = !value.starts_with('0') && value.parse::<u64>().is_ok() || value == "0";
        let quoted = match (self, self.open_quote(code)) {
            (Self::Plain, _) | (Self::Selector, None) => value.to_owned(),
            (Self::Sql | Self::Script, None) if is_number => value.to_owned(),
            (Self::Shell, None) => shell_word(value),
            (Self::Shell, Some('\'')) => value.replace('\'', r"'\''"),
            (Self::Shell, Some(_)) => backslashed("\\\"$`"),
            (Self::Sql, None) => format!("'{}'", value.replace('\'', "''")),
            (Self::Sql, Some(quote)) => value.replace(quote, &format!("{quote}{quote}")),
            (Self::Script, None) => serde_json::Value::from(value).to_string(),
            (Self::Script, Some(_)) => backslashed("\\\"'`$").replace('\n', "\\n").replace('\r', "\\r"),
            (Self::Selector, Some(quote)) => backslashed(&format!("\\{quote}")),
        };
        code.push_str(&quoted);
    }

    /// The quote that is still open at the end of `code`.
    fn open_quote(self, code: &str) -> Option<char> {
        if self == Self::Plain {
            return None;
        }
        let (mut open, mut chars) = (None, code.chars());
        while let Some(c) = chars.next() {
            let escapes = self != Self::Sql && !(self == Self::Shell && open == Some('\''));
            match c {
                '\\' if escapes => drop(chars.next()),
                _ if open == Some(c) => open = None,
                '\'' | '"' if open.is_none() => open = Some(c),
                '`' if open.is_none() && self == Self::Script => open = Some(c),
                _ => {}
            }
        }
        open
    }
}

/// `text` as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./:@".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn put(dialect: Dialect, code: &str, value: &str) -> String {
        let mut code = code.to_owned();
        dialect.append(&mut code, value);
        code
    }

    #[test]
    fn a_value_is_quoted_for_its_place() {
        assert_eq!(put(Dialect::Shell, "echo ", "a'; rm x"), r"echo 'a'\''; rm x'");
        assert_eq!(put(Dialect::Shell, "echo \"", "$(x)\""), r#"echo "\$(x)\""#);
        assert_eq!(put(Dialect::Sql, "name = '", "O'Hara"), "name = 'O''Hara");
        assert_eq!(put(Dialect::Sql, "name = ", "007"), "name = '007'");
        assert_eq!(put(Dialect::Sql, "limit ", "7"), "limit 7");
        assert_eq!(put(Dialect::Script, "f(", "a\")"), r#"f("a\")""#);
        assert_eq!(put(Dialect::Selector, "li:has-text('", "it's"), r"li:has-text('it\'s");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_value_opens_or_closes_a_quote(value in r#"[a'"`\\$ \n]{0,12}"#, code in "x ['\"]?") {
            for dialect in [Dialect::Shell, Dialect::Sql, Dialect::Script] {
                prop_assert_eq!(dialect.open_quote(&put(dialect, &code, &value)), dialect.open_quote(&code));
            }
        }
    }
}
