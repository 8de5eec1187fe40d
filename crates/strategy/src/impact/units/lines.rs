//! Offsets in a text, and their lines and columns.

pub(super) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, starts: std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    /// From 1.
    pub fn number(&self, at: usize) -> u32 {
        self.starts.partition_point(|&start| start <= at) as u32
    }

    /// In bytes, from 0.
    pub fn column(&self, at: usize) -> usize {
        at - self.starts[self.number(at) as usize - 1]
    }

    /// The offsets of positions as a source map has them: from 0, with columns in UTF-16. One outside the text has
    /// none. They are taken in order, so that the one line of a minified script is read only once.
    pub fn offsets(&self, positions: &[(u32, u32)]) -> Vec<Option<usize>> {
        let mut order: Vec<_> = (0..positions.len()).collect();
        order.sort_by_key(|&index| positions[index]);
        let (mut offsets, mut reached, mut at) = (vec![None; positions.len()], None, 0);
        for index in order {
            let (line, column) = positions[index];
            let Some(&start) = self.starts.get(line as usize) else { break };
            let mut passed = match reached {
                Some((same, passed)) if same == line => passed,
                _ => {
                    at = start;
                    0
                }
            };
            for next in self.text[at..].chars().take_while(|&next| next != '\n') {
                if passed >= column {
                    break;
                }
                (passed, at) = (passed + next.len_utf16() as u32, at + next.len_utf8());
            }
            reached = Some((line, passed));
            offsets[index] = (passed == column).then_some(at);
        }
        offsets
    }
}

/// Without a byte order mark, and with the line endings of Unix.
pub(super) fn normalized(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
