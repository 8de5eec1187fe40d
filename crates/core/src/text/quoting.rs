//! Puts a value into a command, a query or a script so that it stays text there.

/// The language of the text that a value goes into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
        let open = self.open_at_end(code);
        let is_quote = |c: &char| matches!(c, '\'' | '"') || *c == '`' && self == Self::Script;
        let mut quoted = match (self, open.last().copied().filter(is_quote)) {
            _ if matches!(open.last(), Some('#' | '*')) => String::new(),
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
        // Between backticks, the shell takes one round of escapes away before it reads the command.
        if self == Self::Shell && open.contains(&'`') {
            quoted = quoted.replace('\\', r"\\").replace('`', r"\`").replace('$', r"\$");
            if open.starts_with(&['"']) {
                quoted = quoted.replace('"', "\\\"");
            }
        }
        code.push_str(&quoted);
    }

    /// What is still open at the end of `code`, the innermost last: quotes, `(` or `{` for code within, `#` for a
    /// comment to the end of its line, and `*` for one that ends with `*/`.
    pub(crate) fn open_at_end(self, code: &str) -> Vec<char> {
        let (mut open, mut chars, mut before) = (Vec::new(), code.chars().peekable(), ' ');
        while let Some(c) = chars.next().filter(|_| self != Self::Plain) {
            let (within, next) = (open.last().copied(), chars.peek().copied());
            match (self, within, c, next) {
                (_, Some('#'), '\n', _) => drop(open.pop()),
                (_, Some('*'), '*', Some('/')) => drop((open.pop(), chars.next())),
                (_, Some('#' | '*'), ..) => {}
                (_, Some('\'' | '"' | '`'), c, _) if within == Some(c) => drop(open.pop()),
                (Self::Sql, Some('\'' | '"'), ..) | (Self::Shell, Some('\''), ..) => {}
                (_, _, '\\', _) if self != Self::Sql => drop(chars.next()),
                (Self::Shell, _, '$', Some('(')) | (Self::Script, Some('`'), '$', Some('{')) => {
                    open.extend(chars.next())
                }
                (Self::Shell, _, '`', _) => open.push(c),
                (_, Some('\'' | '"'), ..) | (Self::Script, Some('`'), ..) => {}
                (_, _, '\'' | '"', _) | (Self::Script, _, '`', _) | (_, Some('('), '(', _) | (_, Some('{'), '{', _) => {
                    open.push(c)
                }
                (_, Some('('), ')', _) | (_, Some('{'), '}', _) => drop(open.pop()),
                (Self::Shell, _, '#', _) if before.is_whitespace() => open.push('#'),
                (Self::Script, _, '/', Some('/')) | (Self::Sql, _, '-', Some('-')) => open.push('#'),
                (Self::Script | Self::Sql, _, '/', Some('*')) => open.extend(chars.next()),
                _ => {}
            }
            before = c;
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

    #[test]
    fn a_comment_opens_no_quote_and_code_in_a_quote_is_code() {
        for (dialect, code, added) in [
            (Dialect::Shell, "# Ada's\necho a#", "'a;b'"),
            (Dialect::Shell, "echo \"$(f (x) ", "'a;b'"),
            (Dialect::Shell, "echo \"$(f) ", "a;b"),
            (Dialect::Shell, "echo # ", ""),
            (Dialect::Script, "// it's\n/* \" */ f(", "\"a;b\""),
            (Dialect::Script, "`${f({}, ", "\"a;b\""),
            (Dialect::Script, "'http://", "a;b"),
            (Dialect::Sql, "-- it's\nselect ", "'a;b'"),
        ] {
            assert_eq!(put(dialect, code, "a;b"), format!("{code}{added}"));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_value_opens_or_closes_a_quote(value in r#"[a'"`\\$ \n]{0,12}"#, code in "x ['\"]?") {
            for dialect in [Dialect::Shell, Dialect::Sql, Dialect::Script] {
                prop_assert_eq!(dialect.open_at_end(&put(dialect, &code, &value)), dialect.open_at_end(&code));
            }
        }
    }
}
