//! Which addresses belong to the app.

use url::{Host, Url};

/// Whether `url` is on the same site as one of `origins`: on its host, whatever the port, or on a sibling domain.
pub(crate) fn is_same_site(origins: &[String], url: &str) -> bool {
    let url = url.trim_start_matches("blob:");
    is_within(origins, url)
        || site(url).is_some_and(|own| origins.iter().any(|origin| site(origin).as_ref() == Some(&own)))
}

/// Whether `url` has exactly one of `origins`.
pub fn is_within(origins: &[String], url: &str) -> bool {
    origins.iter().any(|origin| url.strip_prefix(origin).is_some_and(|rest| rest.starts_with('/')))
}

/// The domain that one owner registers. `a.vercel.app` and `b.vercel.app` have two.
fn site(url: &str) -> Option<String> {
    const THIS_MACHINE: &str = "localhost";
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))?;
    Some(match url.host()? {
        Host::Domain(name) if name.rsplit('.').next() == Some(THIS_MACHINE) => THIS_MACHINE.to_owned(),
        Host::Domain(name) => psl::domain_str(name).unwrap_or(name).to_owned(),
        Host::Ipv4(ip) if ip == std::net::Ipv4Addr::LOCALHOST || ip.is_unspecified() => THIS_MACHINE.to_owned(),
        Host::Ipv6(ip) if ip.is_loopback() => THIS_MACHINE.to_owned(),
        address => address.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_port_or_a_sibling_domain_is_the_apps_own() {
        for (origin, url, is_own) in [
            ("http://localhost:5173", "http://localhost:8000/api", true),
            ("http://127.0.0.1:5173", "ws://api.localhost:8000/", true),
            ("http://localhost:5173", "http://[::1]:8000/api", true),
            ("https://app.shop.co.uk", "https://api.shop.co.uk/orders", true),
            ("https://shop.test", "blob:https://cdn.shop.test/1", true),
            ("http://10.0.0.5:3000", "http://10.0.0.5:4000/api", true),
            ("app://main", "app://main/index.html", true),
            ("https://shop.co.uk", "https://ads.co.uk/a", false),
            ("https://shop.vercel.app", "https://other.vercel.app/a", false),
            ("https://shop.test", "https://shop.test.example/a", false),
            ("http://10.0.0.5:3000", "http://11.0.0.5:3000/api", false),
            ("http://localhost:5173", "https://ads.example/localhost", false),
            ("http://localhost:5173", "about:blank", false),
        ] {
            assert_eq!(is_same_site(&[origin.to_owned()], url), is_own, "{url} for {origin}");
        }
    }
}
