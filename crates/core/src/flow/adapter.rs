//! An adapter: a named config that also knows how to reach a state, how to read data back, and a library of flows.

use std::sync::Arc;

use super::STATE;
use super::manifest::{self, Includes};
use super::{ALLOW, Action, DataSource, Flow, Step};
use crate::flow::template::{Part, Scope};
use crate::input::{Diagnostic, Fields, Key, Kind, Node, Parsed, Problems, Shape, Source, read_yaml};
use crate::project::config::{self, Config};

const READ_BACK: Shape =
    &[Key::new("headers", Kind::Any, "Sent with every `http` read-back of the app's own origins.").required()];

pub(crate) const KEYS: Shape = &[
    Key::text("seed", "A shell command that fills the app's store, once the app is up.").checks(),
    Key::new("reach", Kind::Steps, "Steps that lead to the state in which every flow starts.")
        .or(&["reach_state"])
        .checks(),
    Key::new("read_back", Kind::Object(READ_BACK), "How read-backs are authorized.").checks(),
    Key::new("flows", Kind::Any, "Flows by name: each is a flow, or the path of one."),
    Key::text("description", "What the adapter is for.").or(&["name"]),
];

/// A checked adapter file.
#[derive(Debug, Clone)]
pub struct Adapter {
    /// The project's config, with each key that the adapter has replaced.
    pub config: Config,
    /// A shell command that fills the app's store.
    pub seed: Option<String>,
    pub(super) reach: Vec<Node>,
    headers: Vec<(Node, Node)>,
    flows: Vec<(Node, Node)>,
    source: Arc<Source>,
}

impl Adapter {
    /// Reads an adapter on top of the project's config file.
    pub fn parse(source: &Arc<Source>, config: Option<&Arc<Source>>) -> Parsed<Self> {
        let (root, base) = match (read_yaml(source), config.map(read_yaml).transpose()) {
            (Ok(root), Ok(base)) => (root, base.filter(|base| !base.is_null())),
            (Err(problem), _) | (_, Err(problem)) => return problem.into(),
        };
        let problems = Problems::default();
        let base =
            base.as_ref().and_then(|base| Fields::read(base, "the config", &[config::KEYS, STATE, ALLOW], &problems));
        let adapter = Fields::read(&root, "an adapter", &[KEYS, config::KEYS, STATE, ALLOW], &problems).map(|fields| {
            let entries = |node: Option<&Node>, name: &str| {
                let refuse = |node: &Node| {
                    problems.refuse(
                        &node.span,
                        format!("`{name}` must be a mapping"),
                        "write `name: value` pairs below it",
                    )
                };
                node.and_then(|node| node.entries().or_else(|| refuse(node))).unwrap_or_default().to_vec()
            };
            // An app of the adapter's own must not be passed over for the one that the developer has running.
            let start = fields.object("app").and_then(|app| app.text("start"));
            let has_own_address = start.is_some_and(|start| start.contains("{port}"));
            let mut adapter = Self {
                seed: fields.text("seed"),
                reach: fields.list("reach").to_vec(),
                headers: entries(fields.object("read_back").and_then(|auth| auth.node("headers")), "headers"),
                flows: entries(fields.node("flows"), "flows"),
                source: Arc::clone(source),
                config: Config::read(&fields.over(base, has_own_address.then_some("base_url"))),
            };
            // A reset would undo the seed.
            adapter.config.reset.take_if(|_| adapter.seed.is_some());
            adapter
        });
        problems.finish(adapter)
    }

    /// The names in its library.
    pub fn flow_names(&self) -> impl Iterator<Item = &str> {
        self.flows.iter().filter_map(|(name, _)| name.text())
    }

    /// The flow that the library lists as `name`, under the id `id`.
    pub fn listed_flow(&self, name: &str, id: &str, includes: &dyn Includes) -> Option<Parsed<Flow>> {
        let (_, entry) = self.flows.iter().find(|(key, _)| key.text() == Some(name))?;
        Some(match entry.text().map(|path| includes.load(path)) {
            Some(Ok(source)) => self.flow(id, &source, includes),
            Some(Err(problem)) if problem.location.is_none() => problem.at(&entry.span).into(),
            Some(Err(problem)) => problem.into(),
            None => manifest::read(id, &self.source, entry, &self.config, Some(self), includes),
        })
    }

    /// The flow in `source`, with this adapter's way to its first state and its read-back headers.
    pub fn flow(&self, id: &str, source: &Arc<Source>, includes: &dyn Includes) -> Parsed<Flow> {
        let read = |root| manifest::read(id, source, &root, &self.config, Some(self), includes);
        read_yaml(source).map_or_else(Parsed::from, read)
    }

    /// Adds the headers to the read-backs that stay with the app. A step's own header wins.
    pub(super) fn authorize(&self, steps: &mut [Step], scope: &Scope<'_>) {
        let base_url = self.config.base_url.as_ref().map(|base| base.unbound());
        let homes: Vec<_> =
            self.config.origins.iter().chain(&base_url).map(|home| home.trim_end_matches('/')).collect();
        for step in steps {
            let Action::ReadBack(read_back) = &mut step.action else { continue };
            let DataSource::Http { url, headers } = &mut read_back.source else { continue };
            let written = url.unbound();
            let is_home = match url.parts().first() {
                Some(Part::Run(name)) => *name == "base_url",
                Some(Part::Literal(_) | Part::Value(_)) if !written.contains("://") => true,
                _ => homes.iter().any(|home| written.starts_with(&format!("{home}/"))),
            };
            for (name, value) in self.headers.iter().filter(|_| is_home) {
                let name = name.text().unwrap_or_default();
                if value.text().is_none() {
                    scope.problems.report(&value.span, Diagnostic::error(format!("the header `{name}` must be text")));
                } else if !headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)) {
                    headers.push((name.to_owned(), scope.template(value)));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::NoIncludes;

    const ADAPTER: &str = "
base_url: http://localhost:4000
reach: [{action: open, url: /pin}]
read_back: {headers: {Authorization: 'Bearer ${TOKEN}'}}
flows:
  gone: nowhere.yaml
  rooms:
    stages:
      - name: list
        rubric: Rooms
        steps:
          - {action: read_back, http: /api, expect: [{path: $.n, exists: true}]}
          - {action: read_back, http: '{base_url}/api', headers: {authorization: own}, expect: [{path: $.n, exists: true}]}
          - {action: read_back, http: 'http://localhost:4000.test/', expect: [{path: $.n, exists: true}]}
";

    #[test]
    fn an_adapter_lies_over_the_config_and_leads_into_its_flows() {
        let config = Source::new("_config.yaml", "base_url: http://localhost:3000\nworkers: 3");
        let adapter = Adapter::parse(&Source::new("toys.yaml", ADAPTER), Some(&config)).value.unwrap();
        assert_eq!(adapter.config.workers, Some(3));
        assert_eq!(adapter.config.base_url.as_ref().unwrap().unbound(), "http://localhost:4000");

        let own_app = Adapter::parse(&Source::new("a.yaml", "app: {start: 'serve {port}'}"), Some(&config));
        assert!(own_app.value.unwrap().config.base_url.is_none());

        let flow = adapter.listed_flow("rooms", "toys/rooms", &NoIncludes).unwrap().value.unwrap();
        assert_eq!(
            (flow.steps[0].action.title(), &flow.stages[..]),
            ("open \"/pin\"".into(), &["reach state".into(), "list".into()][..])
        );
        let headers = flow.steps[1..4].iter().map(|step| {
            let Action::ReadBack(read_back) = &step.action else { unreachable!() };
            let DataSource::Http { headers, .. } = &read_back.source else { unreachable!() };
            headers.iter().map(|(_, value)| value.unbound()).collect::<String>()
        });
        assert_eq!(headers.collect::<Vec<_>>(), ["Bearer ${TOKEN}", "own", ""]);
        assert_eq!(flow.env[0].0, "TOKEN");

        let gone = adapter.listed_flow("gone", "toys/gone", &NoIncludes).unwrap();
        assert_eq!(gone.problems[0].location.as_ref().unwrap().line, 6);
    }
}
