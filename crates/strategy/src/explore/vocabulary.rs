//! What the words on a page mean to an explorer. They are English, with the commonest of a few other languages.

use super::prelude::*;

macro_rules! vocabulary {
    ($($(#[$doc:meta])* $name:ident: $($part:literal)+;)*) => {$(
        $(#[$doc])*
        pub(super) fn $name(text: &str) -> bool {
            pattern!(concat!("(?:^| )(?:", $($part,)+ ")(?:$| )")).is_match(&words(text))
        }
    )*};
}

vocabulary! {
    /// A button that makes something new.
    creates: "add|plus icon|create|new|post|comment|reply|upload|insert|ajouter|créer|hinzufügen|erstellen|anlegen|añadir|agregar|crear";
    saves: "save|update|apply|change|rename|set|enregistrer|speichern|guardar|salvar";
    submits: "submit|ok|go|done|sign up|register|book|request|calculate|generate|send|invite|subscribe";
    goes_on: "next|continue|weiter|suivant|siguiente";
    /// A page or a button that still waits for a last word.
    confirms: "confirm|continue|next|finish|publish";
    /// A button that leaves a form without sending it.
    backs_out: "cancel|back|close|preview|previous|dismiss|undo|reopen|edit";
    searches: "search|find|filter|query|q|rechercher|suche|suchen|buscar";
    edits: "edit|pencil|pen icon|rename|modifier|bearbeiten|editar";
    is_settings: "settings?|preferences?|prefs|profile|account|options|config|configuration|appearance|notifications"
        "|paramètres|einstellungen|ajustes";
    /// A button that settles something for other people's data.
    decides: "approve|reject|accept|decline|publish|unpublish|cancel|confirm|lock|unlock|close|resolve|stop|run|start"
        "|fork|sync|import|restore|revert|use|sign in|log in|login|sign up|register|language";
    /// A button that may do nothing that a page could show, or nothing in the present state.
    may_be_idle: "pause|mute|undo|redo|back|previous|prev|next|first|last|top|close"
        "|dismiss|cancel|all|home|upload|attach|browse|choose|select|drop|scroll|skip|today|focus|zoom|ok|got it"
        "|chevrons?|caret|angle|search icon"
        "|zurück|weiter|abbrechen|schließen|alle|annuler|fermer|retour|cancelar|cerrar";
    /// A button that takes nothing away, and commits nobody to anything.
    is_mild: "(?:un)?(?:star|watch|follow|like|pin|mark|mute|flag)|favou?rite|bookmark|(?:up|down)?vote|toggle|done|complete"
        "|refresh|reload|retry|export|download|duplicate|clone|copy|sort|show|hide|preview|check|test|recalculate";
    /// An icon whose button takes nothing away. A cross, a minus or a tick may well.
    is_mild_icon: "pencil|pen|edit|plus|add|eye|search|filter|funnel|sort|sliders|settings|gear|cog|menu|bars|hamburger|list|grid"
        "|ellipsis|dots|more|kebab|chevrons?|caret|angle|expand|panel|sidebar|info|help|question|bell|user|calendar"
        "|sun|moon|star|heart|bookmark|pin|thumbs";
    /// An icon that takes back what a mild one in the same name promises, as in `user-x`.
    is_harsh_icon: "x|xmark|times|minus|slash|off|check|lock|key|shield";
    /// A link or a button that shows more of a list.
    pages_on: "next|older|more|weiter|nächste|mehr|suivante?|siguiente|›|»|→";
    /// A search that takes something other than a name.
    names_a_key: "number|no|nr|id|code|reference|ref|sku|isbn|date|nummer|numéro|número";
    /// A button whose effect may hold for one item at a time, so that runs side by side would undo each other.
    is_exclusive: "start|timer|pin|default|primary|current|activate|feature";
    /// A button that needs a device or a permission which a browser under test lacks.
    needs_device: "copy|paste|clipboard|print|play|fullscreen|full screen|speak|listen|record|camera|scan|locate|install"
        "|drucken|kopieren|imprimer|copier|imprimir|copiar";
    /// A form whose data goes to staff, so that its sender never sees it again.
    is_one_way: "feedback|contact|support|waitlist|wait list|request|report|suggestion|survey|application|account|sign up"
        "|register|subscribe|invite|invitation|rsvp|enquiry|inquiry";
    /// A message that says that what was sent will not show yet.
    defers: "thanks?|thank you|reviewed|(?:under|for|in|awaiting|will) review|moderation|moderated|approval|approved|pending|queued|received|shortly|soon"
        "|drafts?|scheduled|processing|check your";
    refusal: "required|invalid|must|not valid|not allowed|too (?:short|long|many|small|large|early|late)|at least|at most"
        "|already|taken|please (?:enter|fill|choose|select|provide|pick|use|check)|enter an?|can ?not be|can t be|should"
        "|needs?|missing|incorrect|unknown|no such|does not exist|doesn t exist|not found|only|limit|exceeds?"
        "|obligatoire|erforderlich|ungültig|obligatorio";
    succeeds: "saved|added|created|updated|posted|applied|stored|done|success|successful|successfully|ok"
        "|enregistré|gespeichert|guardado";
    breakdown: "went wrong|server error|unexpected error|internal error|an error (?:has )?occurred|exception"
        "|(?:could not|couldn t|failed to|unable to) (?:save|load|create|add|update|fetch)|(?:save|update) failed";
    promises_mail: "check your (?:e ?mail|inbox)|(?:e ?mail|invitation|invite|link) (?:has been |was )?sent|we (?:have |ve )?sent";
    invites: "invite|invitation|sign up|register|subscribe";
    is_telemetry: "analytics|telemetry|metrics|track|collect|beacon|ping|heartbeat|logs?|csp|preview|markup|validate";
    /// A field that names an account or a place, or that decides who may do what.
    is_delicate: "user ?name|login|handle|slug|e ?mail|url|path|key|domain|host|port|language|lang|locale|role|owner|plan"
        "|private|public|visibility|visible|hide|hidden|protect|protected|template|mirror|locked|access|active|maintenance"
        "|branch|trust|signing|code|pin";
    is_help: "help|docs|documentation|faq|blog|guide|manual|support";
    is_filler: "a|an|the|and|or|to|of|in|on|at|for|with|from|by|it|its|is|are|be|my|their|her|his|our|your|that|this|then"
        "|see|sees|check|view|open|opens|opening|show|shows|list|page|who|can|wants?|new|all|some|id|api|up|search|find"
        "|add|adds|adding|create|creates|creating|save|submit|update|edit|make|appears?|here|text|keywords?|type|filter|query";
}

/// The words of `text` that name things, in lower case and without a plural's ending.
pub fn topics(text: &str) -> Vec<String> {
    let words = words(text);
    let names = words.split(' ').filter(|word| !is_filler(word) && word.chars().all(char::is_alphabetic));
    let stems = names.map(|word| word.strip_suffix('s').filter(|stem| !stem.ends_with('s')).unwrap_or(word));
    stems.filter(|stem| stem.len() >= 3).unique().map(str::to_owned).collect()
}

/// Whether `text` names one of `wanted`.
pub(super) fn is_about(text: &str, wanted: &[String]) -> bool {
    // Plurals of other languages add a letter or two.
    let extends = |long: &str, stem: &str| {
        stem.len() >= 4 && long.strip_prefix(stem).is_some_and(|end| ["e", "n", "en"].contains(&end))
    };
    topics(text).iter().any(|topic| wanted.iter().any(|one| one == topic || extends(one, topic) || extends(topic, one)))
}

/// Whether the `label` of a search names no kind of thing, and whether it asks for numbers or codes alone.
pub(super) fn search_terms(label: &str) -> (bool, bool) {
    let is_name = |topic: &String| ["title", "name"].contains(&topic.as_str());
    let topics = topics(label);
    (topics.iter().all(|topic| is_name(topic) || names_a_key(topic)), names_a_key(label) && !topics.iter().any(is_name))
}

/// Whether `name` has a price in it. Only on a button is that a sign of paying.
pub(super) fn names_a_price(name: &str) -> bool {
    pattern!(r"(?i)[$€£¥] ?\d|\d ?(?:[$€£]|usd|eur\b|gbp|chf)|(?:/|per )(?:mo|month|year|yr)\b").is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_by_name_or_by_code_takes_names() {
        let terms = ["Search by name or SKU", "Find by SKU", "Search people by name"].map(search_terms);
        assert_eq!(terms, [(true, false), (true, true), (false, false)]);
    }

    #[test]
    fn topics_are_the_things_that_a_text_names() {
        assert_eq!(topics("add a note and see it in the list of Notes"), ["note"]);
        assert_eq!(topics("/api/v1/shippingAddress/7"), ["shipping", "address"]);
        assert!(topics("Search…").is_empty());
    }

    #[test]
    fn a_refusal_is_not_a_breakdown() {
        assert!(refusal("Title can't be blank") && !breakdown("Title can't be blank"));
        assert!(breakdown("Oops! Something went wrong.") && !refusal("Oops! Something went wrong."));
        assert!(defers("It is awaiting review") && !defers("Review added"));
        assert!(is_about("Rezepte durchsuchen", &topics("Rezept")) && !is_about("Notebooks", &topics("note")));
        assert!(!creates("Address") && creates("+ Add"));
    }
}
