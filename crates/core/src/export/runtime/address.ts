import { escapeRegExp } from "../../../../probe/page/normalize.js";

/** The address that `written` means for an app at `base`. A path lies below the base's own path. */
export function addressOf(base: string, written: string) {
  written = written.trim();
  if (/^([a-z][a-z0-9+.-]*:\/\/|about:|data:)/i.test(written)) return new URL(written).href;
  const basePath = new URL(base).pathname.replace(/\/$/, "");
  const isWhole = (rest: string) => /^([/?#]|$)/.test(rest);
  const rest = written.slice(basePath.length);
  const below = written.startsWith(basePath) && isWhole(rest) ? rest : written;
  return new URL(base + (isWhole(below) ? "" : "/") + below).href;
}

/** `*`, `:id` and `[id]` are any one segment. The query and the fragment count only where `expected` has one. */
export function isAddress(expected: string, url: string, base: string) {
  const [, path, query, fragment] = /^([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/s.exec(expected.trim())!;
  const actual = new URL(url);
  const glob = (pattern: string, any: string) => pattern.split("*").map(escapeRegExp).join(any);
  const decode = (part: string) => new URLSearchParams(`x=${part.replace(/[+&]/g, encodeURIComponent)}`).get("x")!;
  const segments = (path: string) => path.split("/").filter(Boolean).map(decode);
  const segment = (part: string) =>
    part === "**" ? "(/[^/]+)*" : /^(:.*|\[.*\]|\{.*\})$/.test(part) ? "/[^/]+" : `/${glob(part, "[^/]*")}`;
  const isPath = (pattern: string, path: string) =>
    new RegExp(`^${segments(pattern).map(segment).join("")}$`).test(["", ...segments(path)].join("/"));
  const hasParameter = ([name, value]: [string, string]) =>
    actual.searchParams.getAll(name).some((found) => new RegExp(`^${glob(value, ".*")}$`, "s").test(found));
  const hasPath = path.includes("://")
    ? new URL(path).origin === actual.origin && isPath(new URL(path).pathname, actual.pathname)
    : path
      ? isPath(path, actual.pathname) || isPath(`${new URL(base).pathname}/${path}`, actual.pathname)
      : (query ?? fragment) !== undefined;
  const hasFragment = fragment === undefined || isPath(fragment, actual.hash.slice(1));
  return hasPath && hasFragment && [...new URLSearchParams(query)].every(hasParameter);
}

export function isLogin(url: string) {
  const { pathname, hash } = new URL(url);
  const last = `${pathname}/${hash.slice(1).split("?")[0]}`.split("/").filter(Boolean).at(-1) ?? "";
  return /^(login|signin|logon|wplogin|connexion|anmelden)(\.|$)/i.test(last.replace(/[-_]/g, ""));
}
