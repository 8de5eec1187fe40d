//! The names of Playwright's devices, so that a wrong one is refused before any browser starts.

use super::template::Template;
use crate::input::{Problems, fold, suggest};

/// Those of the pinned driver. All but the desktops also have a twin whose name ends in `landscape`.
const UPRIGHT: &str = include_str!("devices.txt");

/// Reports a name that no device has. One that comes from the environment is checked when its flow runs.
pub(super) fn known(name: Template, problems: &Problems) -> Option<Template> {
    let turned = UPRIGHT.lines().filter(|name| !name.starts_with("Desktop")).map(|name| format!("{name} landscape"));
    let names: Vec<_> = UPRIGHT.lines().map(str::to_owned).chain(turned).collect();
    let written = name.unbound();
    if !name.is_constant() || names.iter().any(|known| fold(known) == fold(&written)) {
        return Some(name);
    }
    let help = match suggest(&written, names.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "use one of Playwright's, such as iPhone 15, Pixel 7, iPad Mini or Desktop Chrome".to_owned(),
    };
    problems.refuse(name.span(), format!("unknown device `{}`", crate::text::excerpt(&written, 60)), help)
}
