//! `assert_request`: whether the page has sent a request, how often, and with which body.

use uiproof_core::flow::RequestCheck;
use uiproof_core::text::counted;

use super::unless_held;
use crate::prelude::*;

/// Fails unless `wanted`, as in `POST /api/orders`, was sent `count` times, or at all. Gives the latest.
pub fn check<'a>(
    wanted: &str,
    count: Option<usize>,
    activity: &'a Activity,
    rules: &RuleContext,
) -> Checked<Option<&'a Request>> {
    let (method, url) = RequestCheck::split(wanted);
    let is_it = |request: &&Request| {
        method.is_none_or(|method| method == request.method) && address::matches(url, &request.url, &rules.base_url)
    };
    let sent: Vec<_> = activity.requests.iter().filter(|it| !rules.is_excused(it.began)).filter(is_it).collect();
    let holds = count.map_or(!sent.is_empty(), |count| count == sent.len());
    let others = activity.requests.iter().rev().filter(|it| it.resource == Resource::Data || it.is_write());
    let others: Vec<_> = others.take(4).map(|request| rules.describe(request)).collect();
    let seen = match sent.len() {
        0 if !others.is_empty() => format!("it was not sent; the latest requests are {}", others.join("; ")),
        times => format!("it was sent {}", counted(times, "time")),
    };
    let outcome = match count {
        Some(_) if holds && activity.dropped > 0 => Outcome::Unobserved(format!("{seen}, but the log overflowed")),
        _ => Outcome::of(holds, seen),
    };
    let expected = count.map_or_else(|| wanted.to_owned(), |count| format!("{wanted}, {}", counted(count, "time")));
    unless_held(&outcome, Rule::CheckFailed, "the requests are not as expected", expected)
        .map(|()| sent.last().copied())
}

/// The body of `request` as data: JSON, or the fields of a form. A name that a form repeats has a list.
pub fn body(request: &Request) -> Checked<Json> {
    let Some(body) = request.body.as_deref() else {
        let finding = Finding::new(Rule::CheckFailed, "the request has no body to check");
        return Err(finding.actual("it sent none, or one with a file in it, or one over 1 MiB").into());
    };
    if let Ok(json) = serde_json::from_str(body) {
        return Ok(json);
    }
    let fields: Vec<(String, String)> = match body.lines().next().filter(|line| line.starts_with("--")) {
        Some(boundary) => body.split(boundary).filter_map(form_part).collect(),
        None if body.contains('=') && !body.contains(char::is_whitespace) => {
            url::form_urlencoded::parse(body.as_bytes()).into_owned().collect()
        }
        None => return Ok(body.into()),
    };
    let value_of = |name: &String| match fields.iter().filter(|(other, _)| other == name).collect::<Vec<_>>()[..] {
        [(_, value)] => Json::from(value.as_str()),
        ref all => all.iter().map(|(_, value)| value.as_str()).collect(),
    };
    Ok(fields.iter().map(|(name, _)| (name.clone(), value_of(name))).collect())
}

fn form_part(part: &str) -> Option<(String, String)> {
    let (head, value) = part.split_once("\r\n\r\n")?;
    Some((head.split_once(" name=\"")?.1.split('"').next()?.to_owned(), value.strip_suffix("\r\n")?.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{rules, sent};
    use serde_json::json;

    #[test]
    fn requests_are_counted_by_method_and_address() {
        let requests = vec![sent("POST", 201), sent("GET", 200), sent("POST", 500)];
        for (wanted, count, dropped, rule) in [
            ("post /a", None, 0, None),
            ("POST /a", Some(2), 0, None),
            ("/a", Some(3), 0, None),
            ("DELETE /a", Some(0), 0, None),
            ("POST /a", Some(1), 0, Some(Rule::CheckFailed)),
            ("POST /b", None, 0, Some(Rule::CheckFailed)),
            ("DELETE /a", Some(0), 1, Some(Rule::Uncertain)),
        ] {
            let activity = Activity { requests: requests.clone(), dropped, ..Activity::default() };
            assert_eq!(check(wanted, count, &activity, &rules()).err().map(|it| it.rule), rule, "{wanted} {count:?}");
        }
    }

    #[test]
    fn a_body_is_json_or_a_form() {
        let read = |text: &str| body(&Request { body: Some(text.into()), ..sent("POST", 200) }).unwrap();
        assert_eq!(read(r#"{"n": 1}"#), json!({"n": 1}));
        assert_eq!(read("item=a+cup&tag=x&tag=y"), json!({"item": "a cup", "tag": ["x", "y"]}));
        assert_eq!(
            read("--b\r\nContent-Disposition: form-data; name=\"item\"\r\n\r\na cup\r\n--b--\r\n"),
            json!({"item": "a cup"})
        );
        assert_eq!(read("just words"), "just words");
        assert!(body(&sent("POST", 200)).is_err());
    }
}
