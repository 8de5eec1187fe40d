// What an icon shows, as far as its markup says.

/** What may be an icon. */
export const ICONS = 'svg, i, img, [class*="icon" i], [data-icon], [icon], ion-icon, sl-icon, wa-icon';

const SETS =
  "tabler-icon|icon-tabler|lucide|feather|octicon|anticon|glyphicon|heroicons?(?:-[osm])?|hero|el-icon|" +
  "i-[a-z]+|fa|bi|mdi|ri|ti|pi|bx[sl]?|la|ph|uil|icon";
const ICON_CLASS = new RegExp(`^(?:${SETS})-([a-z][a-z\\d-]*)$`);
/** Classes of an icon set that size, turn or style an icon. */
const MODIFIER = new RegExp(
  "^(solid|regular|light|thin|bold|fill|duotone|brands|sharp|fw|xs|sm|md|lg|xl|small|large|spin|pulse|inverse|border|" +
    "white|only|left|right|btn|button|icon|tabler|wrap|wrapper|container|(rotate|flip|pull|stack|size|w)-.*)$",
);

/** `TrashOutlined` and `trash-2` are "trash". @param {string} written */
function plainName(written) {
  const words = written.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  const style = /^(icons?|ic|svg|alt|o|fill(ed)?|line|outlined?|solid|rounded|sharp|)$/;
  const name = words.split(/[^a-z]+/).filter((word) => !style.test(word));
  return name.length <= 4 ? name.join(" ") : "";
}

/** What one element that matches `ICONS` shows, or nothing. @param {Element} icon */
export function iconName(icon) {
  const attribute = (/** @type {string} */ name) => icon.getAttribute(name) ?? "";
  const classes = [...icon.classList];
  const inSet = classes.flatMap((name) => ICON_CLASS.exec(name)?.[1] ?? []).filter((name) => !MODIFIER.test(name));
  const use = icon.localName === "svg" ? icon.querySelector("use") : null;
  const sprite = use?.getAttribute("href") ?? use?.getAttribute("xlink:href") ?? "";
  const written = [
    ...["data-icon", "data-lucide", "data-feather", "icon"].map((name) => attribute(name).split(":").at(-1)),
    icon.localName.endsWith("-icon") ? attribute("name") : "",
    /^(\w+)Icon$/.exec(attribute("data-testid"))?.[1],
    inSet.at(-1),
    // Semantic UI writes `<i class="trash icon">`.
    icon.localName === "i" && classes.at(-1) === "icon" ? classes.join(" ") : "",
    /#([\w-]+)$/.exec(sprite)?.[1],
    /(?:^|\/)([a-z_-]+)\d*\.(svg|png|gif)(\?|$)/i.exec(
      attribute("src").startsWith("data:") ? "" : attribute("src"),
    )?.[1],
  ];
  return written.map((name) => plainName(name ?? "")).find(Boolean) ?? "";
}

/** What the first visible icon of a control shows, or nothing. @param {Element} control */
export function iconOf(control) {
  const inner = [...(control.shadowRoot ?? control).querySelectorAll(ICONS)].slice(0, 4);
  const shown = inner.filter((icon) => icon.checkVisibility() || !control.checkVisibility());
  return [...shown, control].map(iconName).find(Boolean) ?? "";
}
