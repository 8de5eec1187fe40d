//! Puts probes into the scripts and handlers that stand in a page.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256, Sha384, Sha512};

use super::anchors::Mapping;
use super::{Found, Placer, Probed, Script, align};
use crate::impact::units::with_deep_stack;
use crate::pattern;

fn hashes(script: &str) -> [String; 3] {
    // The parser of HTML has changed the line endings by the time that a script is hashed.
    let script = script.replace("\r\n", "\n");
    [Sha256::digest(&script).to_vec(), Sha384::digest(&script).to_vec(), Sha512::digest(&script).to_vec()]
        .map(|hash| BASE64_STANDARD.encode(hash))
}

impl Placer<'_> {
    /// Puts probes into a page, and takes out the `integrity` that would refuse a script with probes.
    pub fn document(&self, address: &str, html: &str) -> Probed {
        let mut probed = Probed::default();
        let inline = pattern!(r#"(?is)<script\b[^>]*>(.*?)</script|\son[a-z]+\s*=\s*(?:"([^"]*)"|'([^']*)')"#);
        let (mut text, mut copied) = (String::new(), 0);
        with_deep_stack(|| {
            for found in inline.captures_iter(html) {
                let Some(code) = found.iter().skip(1).flatten().next() else { continue };
                if let Some(with_probes) = self.inline(Script { address, text: code.as_str(), map: None }, &mut probed)
                {
                    probed.rehashed.extend(hashes(code.as_str()).into_iter().zip(hashes(&with_probes)));
                    text.extend([&html[copied..code.start()], &with_probes]);
                    copied = code.end();
                }
            }
        });
        text += &html[copied..];
        let text = probed.rehashed.iter().fold(text, |text, (old, new)| text.replace(old, new));
        let integrity = pattern!(r#"(?i)(<(?:script|link)\b[^>]*?\s)integrity(\s*=\s*["']?sha\d)"#);
        let text = integrity.replace_all(&text, "${1}data-integrity$2");
        probed.text = (text != html).then(|| text.into_owned());
        probed
    }

    fn inline(&self, script: Script, probed: &mut Probed) -> Option<String> {
        let found = self.scripted().filter_map(|change| {
            let own = &change.after;
            let rendered =
                own.tree.scripts.iter().filter_map(|part| align::rendered(script.text, &own.text, part.clone()));
            Some(Found {
                change,
                mappings: rendered.max_by_key(|pairs| pairs.len())?.into_iter().map(Mapping::unnamed).collect(),
            })
        });
        // The page has the function that probes call, and an attribute could not hold the prelude's quotes.
        Placer { prelude: "", ..*self }.insert(script, &found.collect::<Vec<_>>(), probed)
    }
}
