//! Whether a flow has reached a changed file.
//!
//! To load a file is not to show it: a dev server sends every module that is imported, rendered or not. So a file
//! counts only when something that comes from it was seen on the screen.

use std::collections::BTreeSet;

use serde::Serialize;
use uiproof_core::flow::{Action, Flow};
use uiproof_core::text::{excerpt, normalize};

use crate::impact::imports::{Sources, template_of};
use crate::impact::kind::Kind;
use crate::impact::markup::{Mark, Markup};
use crate::impact::pages::{LinkTo, Page, Role};
use crate::impact::route;
use crate::impact::style::changed_classes;
use crate::path::stem_and_suffix;

/// How many marks of one file, and how many views that use one script, are looked for.
const MAX_LEADS: usize = 20;

/// What a flow was seen to do.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FlowCoverage {
    /// The files of the project that it loaded.
    pub loaded: BTreeSet<String>,
    /// The paths of the pages that it was on.
    pub visited: BTreeSet<String>,
    /// The marks that showed.
    pub marks: BTreeSet<Mark>,
    /// Whether React told which file made each element.
    pub is_attributed: bool,
}

/// How a flow is known to reach a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Link {
    /// The flow says so.
    Covers,
    /// The file, or a view that uses it, was on the screen.
    Rendered,
    /// The flow was on the page that the file is, or that uses it.
    Route,
    /// The flow loaded it.
    Loaded,
    /// The file bears on the whole app, or is gone, and the app works.
    App,
    /// The app's own tests pass.
    NativeTests,
}

/// One thing whose sight proves that a file was reached.
#[derive(Debug, Clone)]
enum Sign {
    Shown(Mark),
    /// A page, and those that a router would show in its place.
    Visited(Page, Vec<Page>),
    Loaded(String),
}

/// A changed file, with what would prove it.
#[derive(Debug, Clone)]
pub struct ChangedFile {
    /// Its path.
    pub file: String,
    /// The pages whose imports lead to it, nearest first.
    pub pages: Vec<Page>,
    /// The texts and test ids that the change adds, as far as no other file has them.
    pub added: Vec<Mark>,
    /// If it is a deleted page, the links that still lead to it.
    pub links: Vec<LinkTo>,
    /// `None` if any passing flow of the app will do.
    signs: Option<Vec<Sign>>,
    is_jsx: bool,
}

/// The source files and the pages of an app.
#[derive(Debug, Clone, Copy)]
pub struct Site<'a> {
    /// Its files.
    pub sources: &'a Sources,
    /// Its pages.
    pub pages: &'a [Page],
}

impl Site<'_> {
    fn is_view(&self, file: &str) -> bool {
        Markup::of(file, self.sources.text(file)).has_elements()
            || self.pages.iter().any(|page| page.file == file)
            || template_of(self.sources, file).is_some()
    }

    /// Those of `marks` that only `file` can have put on a screen.
    fn distinct(&self, file: &str, marks: Vec<Mark>) -> Vec<Mark> {
        let others = self.sources.files().filter(|(other, _)| *other != file && Kind::of(other).is_ui());
        let mut marks: Vec<_> = marks.into_iter().take(4 * MAX_LEADS).collect();
        for (_, text) in others {
            marks.retain(|mark| !text.contains(mark.value()));
        }
        marks.truncate(MAX_LEADS);
        marks
    }

    /// The components that `file` defines, and no other file does under the same name.
    fn components(&self, file: &str) -> Vec<Mark> {
        let defined = |text| {
            let definitions = crate::pattern!(r"\b(?:function|const|class)\s+([A-Z][a-z]\w*)").captures_iter(text);
            definitions.filter_map(|found| Some(found.get(1)?.as_str()))
        };
        let mut names: BTreeSet<_> = defined(self.sources.text(file)).take(MAX_LEADS).collect();
        for (_, text) in self.sources.files().filter(|(other, _)| *other != file) {
            if names.iter().any(|name| text.contains(name)) {
                defined(text).for_each(|name| _ = names.remove(name));
            }
        }
        names.into_iter().map(|name| Mark::Component(name.to_owned())).collect()
    }

    /// What shows that the view `file` is on the screen.
    fn signs_of_view(&self, file: &str) -> Vec<Sign> {
        // The script of an HTML page runs whenever the page does.
        let hosts = self.sources.importers(file).chain([file]).filter(|host| host.ends_with(".html"));
        let hosts: Vec<_> = hosts.chain([file]).collect();
        let pages = self.pages.iter().filter(|page| page.role != Role::Declared && hosts.contains(&page.file.as_str()));
        let template = template_of(self.sources, file).unwrap_or_else(|| file.to_owned());
        let marks = self.distinct(&template, Markup::of(&template, self.sources.text(&template)).marks());
        let shown =
            marks.into_iter().chain([Mark::Origin(file.to_owned())]).chain(self.components(file)).map(Sign::Shown);
        let loaded = hosts.iter().filter(|host| host.ends_with(".html")).map(|host| Sign::Loaded((*host).to_owned()));
        let rivals = |page: &Page| self.pages.iter().filter(|other| page.yields_to(other)).cloned().collect();
        shown.chain(pages.map(|page| Sign::Visited(page.clone(), rivals(page)))).chain(loaded).collect()
    }

    fn pages_of(&self, file: &str) -> Vec<Page> {
        let leading = self.sources.leading_to(file, |_| false);
        leading.iter().flat_map(|file| self.pages.iter().filter(move |page| page.file == *file)).cloned().collect()
    }

    /// A file that has no place on a screen: it is deleted, or bears on the whole app.
    pub fn whole_app(&self, file: &str) -> ChangedFile {
        let (added, links) = Default::default();
        ChangedFile { file: file.to_owned(), pages: self.pages_of(file), added, links, signs: None, is_jsx: false }
    }

    /// `file`, which held `before`. `moved` are the marks of deleted files, which are not new where they turn up.
    pub fn subject(&self, file: &str, before: &str, moved: &[Mark]) -> ChangedFile {
        let text = self.sources.text(file);
        let old = Markup::of(file, before).marks();
        let mut new = Markup::of(file, text).marks();
        new.retain(|mark| !old.contains(mark) && !moved.contains(mark));
        let added = self.distinct(file, new);
        let is_style = Kind::of(file) == Kind::Style;
        let classes = if is_style { changed_classes(before, text) } else { Vec::new() };
        // A component that now renders nothing has not become a script, which its users would prove.
        let is_emptied =
            Markup::of(file, before).has_elements() && crate::pattern!(r"(?:return|=>)\s+null\b").is_match(text);
        let signs = if !added.is_empty() || !classes.is_empty() {
            added.iter().cloned().chain(classes).map(Sign::Shown).collect()
        } else if self.is_view(file) || is_emptied {
            self.signs_of_view(file)
        } else {
            let mut users = self.sources.leading_to(file, |user| self.is_view(user));
            users.retain(|user| Kind::of(user) != Kind::Offstage && self.is_view(user));
            // A style sheet applies once it is loaded, and a script that no view uses runs by itself.
            let runs_alone = || {
                let is_loose = |one: &&str| !self.sources.may_be_imported(one);
                users.is_empty() && self.sources.leading_to(file, |_| false).iter().all(is_loose)
            };
            let loaded = (is_style || runs_alone()).then(|| Sign::Loaded(file.to_owned()));
            users.into_iter().take(MAX_LEADS).flat_map(|user| self.signs_of_view(user)).chain(loaded).collect()
        };
        let is_jsx = matches!(stem_and_suffix(file).1, "jsx" | "tsx") && Markup::of(file, text).has_elements();
        ChangedFile {
            file: file.to_owned(),
            pages: self.pages_of(file),
            added,
            links: Vec::new(),
            signs: Some(signs),
            is_jsx,
        }
    }
}

impl ChangedFile {
    /// Whether any passing flow of the app proves it.
    pub fn is_app_wide(&self) -> bool {
        self.signs.is_none()
    }

    /// The marks to look out for.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        let shown = |sign: &Sign| if let Sign::Shown(mark) = sign { Some(mark.clone()) } else { None };
        self.signs.iter().flatten().filter_map(shown).chain([Mark::Origin(self.file.clone())])
    }

    /// The files whose loading matters.
    pub fn sources(&self) -> impl Iterator<Item = &String> {
        let signs = self.signs.iter().flatten();
        signs.filter_map(|sign| if let Sign::Loaded(file) = sign { Some(file) } else { None }).chain([&self.file])
    }

    /// Its pages that `flow` opens.
    pub fn opened_by(&self, flow: &Flow) -> impl Iterator<Item = &Page> {
        let paths = route::opened_paths(flow);
        self.pages.iter().filter(move |page| paths.iter().any(|path| page.shows_at(path)))
    }

    /// Whether `flow` has to do with the file, so that its failure counts against the change.
    pub fn concerns(&self, flow: &Flow, sight: &FlowCoverage) -> bool {
        self.is_app_wide()
            || flow.covers.is_match(&self.file)
            || sight.loaded.contains(&self.file)
            || sight.marks.contains(&Mark::Origin(self.file.clone()))
            || self.opened_by(flow).next().is_some()
            || self.pages.iter().any(|page| sight.visited.iter().any(|path| page.shows_at(path)))
    }

    /// How `flow`, which has passed, proves the file.
    pub fn proof(&self, flow: &Flow, sight: &FlowCoverage) -> Option<Link> {
        if flow.covers.is_match(&self.file) {
            return Some(Link::Covers);
        }
        let Some(signs) = &self.signs else { return Some(Link::App) };
        // Where each module is served and each element names its file, a text that shows may be known to be another's.
        let is_traceable = sight.is_attributed && self.is_jsx && sight.loaded.contains(&self.file);
        if is_traceable && !sight.marks.contains(&Mark::Origin(self.file.clone())) {
            return None;
        }
        let was_on = |page: &Page, rivals: &[Page]| {
            sight.visited.iter().any(|path| page.shows_at(path) && !rivals.iter().any(|rival| rival.shows_at(path)))
        };
        // A text may also come from data, so it counts only where the file can have had a part in it.
        let is_near = self.concerns(flow, sight);
        signs.iter().find_map(|sign| match sign {
            Sign::Shown(mark @ Mark::Origin(_)) => sight.marks.contains(mark).then_some(Link::Rendered),
            Sign::Shown(mark) => {
                (is_near && (sight.marks.contains(mark) || asserts(flow, mark))).then_some(Link::Rendered)
            }
            Sign::Visited(page, rivals) => was_on(page, rivals).then_some(Link::Route),
            Sign::Loaded(file) => sight.loaded.contains(file).then_some(Link::Loaded),
        })
    }

    /// Why no flow proves it, and what to do.
    pub fn gap(&self, was_loaded: bool) -> String {
        let seen = match (self.added.first(), self.pages.first()) {
            _ if self.is_app_wide() => "it bears on the whole app, and no flow of the app has passed".to_owned(),
            (_, None) if !was_loaded => "no flow reaches it, and no page is known to import it".to_owned(),
            (_, Some(page)) if !was_loaded && self.pages.iter().all(|page| page.address().is_none()) => {
                format!("no flow shows it, and its route {} needs a parameter", page.shown_route())
            }
            (Some(mark), _) => format!("no flow shows what was added to it, such as \"{}\"", excerpt(mark.value(), 60)),
            (None, _) if self.marks().any(|mark| matches!(mark, Mark::Class(_))) => {
                "no flow shows an element with a class of its changed rules".to_owned()
            }
            (None, _) => "it is imported, but no flow was seen to put it on the screen".to_owned(),
        };
        format!("{seen}; write a flow that shows it, or name it under `covers` in one that does")
    }
}

/// Whether `flow` itself checks that `mark` shows.
fn asserts(flow: &Flow, mark: &Mark) -> bool {
    flow.steps.iter().any(|step| match (&step.action, mark) {
        (Action::AssertText { expected, .. }, Mark::Text(text)) => normalize(&expected.unbound()).contains(text),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{parsed, sources};
    use crate::impact::pages::of_app;

    /// The proof for a change to `file`, from a flow that loads every module and sees `marks`.
    fn proof(file: &str, before: &str, marks: &[Mark]) -> Option<Link> {
        let sources = sources(&[
            ("index.html", "<script type=module src=/src/App.jsx></script>"),
            (
                "src/App.jsx",
                "import Dialog from './Dialog'; import './Card'; import './Gone'; const Panel = 1; const a = <p>Save {open && <Dialog />}</p>",
            ),
            ("src/Dialog.jsx", "import './sum'; import 'odd/tax'; const d = <p><b>Save</b><i>Are you sure</i></p>"),
            ("src/sum.js", "export default 1"),
            ("src/lib/tax.js", "export default 2"),
            ("src/beacon.js", "send()"),
            ("src/Card.jsx", "function Card() { return <h2>{title}</h2> } function Panel() {}"),
            ("src/Gone.jsx", "export default () => null"),
        ]);
        let pages = of_app(&sources, "", "");
        let flow = parsed("a", "steps: [{action: open, url: /}]");
        let loaded = sources.files().map(|(file, _)| file.to_owned()).collect();
        let is_attributed = marks.iter().any(|mark| matches!(mark, Mark::Origin(_)));
        let sight = FlowCoverage {
            loaded,
            visited: ["/".to_owned()].into(),
            marks: marks.iter().cloned().collect(),
            is_attributed,
        };
        Site { sources: &sources, pages: &pages }.subject(file, before, &[]).proof(&flow, &sight)
    }

    #[test]
    fn a_component_that_is_loaded_and_not_shown_is_not_reached() {
        assert_eq!(proof("src/Dialog.jsx", "", &[]), None);
        assert_eq!(proof("src/Dialog.jsx", "", &[Mark::Text("Save".into())]), None, "App.jsx has this text too");
        assert_eq!(proof("src/Dialog.jsx", "", &[Mark::Text("Are you sure".into())]), Some(Link::Rendered));
    }

    #[test]
    fn a_text_does_not_count_if_react_says_that_another_file_made_it() {
        let marks = [Mark::Text("Are you sure".into()), Mark::Origin("src/App.jsx".into())];
        assert_eq!(proof("src/Dialog.jsx", "", &marks), None);
    }

    #[test]
    fn a_server_component_is_known_by_a_name_that_is_its_alone() {
        let seen = |name: &str| proof("src/Card.jsx", "", &[Mark::Component(name.into())]);
        assert_eq!([seen("Card"), seen("Panel")], [Some(Link::Rendered), None]);
    }

    #[test]
    fn a_component_that_was_emptied_is_not_shown_by_its_users() {
        assert_eq!(
            proof("src/Gone.jsx", "export default () => <p>Hi</p>", &[Mark::Origin("src/App.jsx".into())]),
            None
        );
    }

    #[test]
    fn a_script_that_may_return_null_is_still_a_script() {
        let sources =
            sources(&[("src/App.jsx", "import './a'; <p>Shop</p>"), ("src/a.js", "export default () => null")]);
        let subject = Site { sources: &sources, pages: &[] }.subject("src/a.js", "export default 1", &[]);
        assert!(subject.marks().any(|mark| mark == Mark::Origin("src/App.jsx".into())));
    }

    #[test]
    fn a_route_that_needs_a_parameter_is_named_for_a_reader() {
        let file = "app/blog/[slug]/page.tsx";
        let sources = sources(&[(file, "export default () => <Post />")]);
        let subject = Site { sources: &sources, pages: &of_app(&sources, "", "") }.subject(file, "", &[]);
        assert!(subject.gap(false).contains("its route /blog/… needs a parameter"), "{}", subject.gap(false));
    }

    #[test]
    fn added_text_must_show_even_if_the_component_does() {
        let rendered = [Mark::Origin("src/Dialog.jsx".into())];
        assert_eq!(proof("src/Dialog.jsx", "d = <i>Sure</i>", &rendered), None);
        assert_eq!(proof("src/Dialog.jsx", "d = <i>Are you sure</i>", &rendered), Some(Link::Rendered));
    }

    #[test]
    fn loading_proves_a_script_only_if_no_module_may_import_it() {
        assert_eq!([proof("src/beacon.js", "", &[]), proof("src/lib/tax.js", "", &[])], [Some(Link::Loaded), None]);
    }

    #[test]
    fn a_script_is_reached_through_the_view_that_uses_it() {
        assert_eq!(proof("src/sum.js", "", &[Mark::Origin("src/App.jsx".into())]), None);
        assert_eq!(proof("src/sum.js", "", &[Mark::Origin("src/Dialog.jsx".into())]), Some(Link::Rendered));
    }

    #[test]
    fn an_angular_component_is_shown_by_its_template_and_not_by_any_visit() {
        let sources = sources(&[
            ("src/main.ts", "import './app/cart'"),
            ("src/app/cart.ts", "@Component({ templateUrl: './cart.html' }) export class Cart {}"),
            ("src/app/cart.html", "<h1>Your cart</h1>"),
        ]);
        let subject = Site { sources: &sources, pages: &of_app(&sources, "", "") }.subject("src/app/cart.ts", "", &[]);
        let proof = |marks: &[Mark]| {
            let (visited, marks) = (["/".to_owned()].into(), marks.iter().cloned().collect());
            subject.proof(
                &parsed("a", "steps: [{action: open, url: /}]"),
                &FlowCoverage { visited, marks, ..FlowCoverage::default() },
            )
        };
        assert_eq!([proof(&[]), proof(&[Mark::Text("Your cart".into())])], [None, Some(Link::Rendered)]);
    }

    #[test]
    fn an_added_text_is_not_lost_among_many_that_other_files_have() {
        let shared: String = (0..3 * MAX_LEADS).map(|number| format!("<p>Row {number}</p>")).collect();
        let sources = sources(&[("a.html", &format!("{shared}<p>Its own</p>")), ("b.html", &shared)]);
        let subject = Site { sources: &sources, pages: &[] }.subject("a.html", "", &[]);
        assert_eq!(subject.added, [Mark::Text("Its own".into())]);
    }
}
