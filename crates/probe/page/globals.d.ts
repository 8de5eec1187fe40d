/** The sources of the regular expressions in `uiproof_core::text::phrase`. They are put in front of the page scripts. */
declare const PHRASE_PATTERNS: { joined: string; clauseEnd: string; negated: string; opposed: string };
