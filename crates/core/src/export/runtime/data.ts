import type { Request } from "@playwright/test";
import * as processes from "node:child_process";
import * as fs from "node:fs";
import * as paths from "node:path";
import * as util from "node:util";
import { escapeRegExp } from "../../../../probe/page/normalize.js";
import { addressOf, isAddress } from "./address";
import { elementsOf } from "./elements";
import { demand, plain, redact, says } from "./text";
import { Ui } from "./ui";

type Source =
  { http: string; headers: Record<string, string> } | { command: string } | { sqlite: string; query: string };
type Claim = { path: string } & (
  | { equals: string }
  | { equalsJson: string }
  | { contains: string }
  | { count: number }
  | { exists: boolean }
  | { countOf: string }
  | { textOf: string }
);

const valuesAt = (data: unknown, path: string): unknown[] => jsonP3.query(path, data as null).values();

async function readData(ui: Ui, source: Source): Promise<unknown> {
  const options = { cwd: ui.root, timeout: ui.terms.timeout ?? 10_000, encoding: "utf8", maxBuffer: 32 << 20 } as const;
  if ("command" in source) return JSON.parse(processes.execSync(source.command, options));
  if ("http" in source) {
    let url = new URL(addressOf(ui.baseUrl, source.http));
    // Redirects are followed only within the origin, so the headers never reach another.
    for (let hops = 0; ; hops++) {
      const headers = { accept: "application/json, */*", ...source.headers };
      const response = await ui.page.request.get(url.href, { headers, maxRedirects: 0, timeout: options.timeout });
      if (response.ok()) return response.json();
      const next = new URL(response.headers().location ?? "about:blank", url);
      demand(next.origin === url.origin && hops < 10, `GET ${url} returned ${response.status()}`);
      url = next;
    }
  }
  const file = paths.resolve(ui.root, source.sqlite);
  demand(fs.existsSync(file), `there is no database ${source.sqlite}`);
  // Node has SQLite from 22.13 on; before that, the `sqlite3` program is needed.
  const sqlite = process.getBuiltinModule?.("node:sqlite");
  if (!sqlite) {
    const rows = processes.execFileSync("sqlite3", ["-readonly", "-json", file, ` ${source.query}`], options);
    return JSON.parse(rows.trim() || "[]");
  }
  const database = new sqlite.DatabaseSync(file, { readOnly: true });
  try {
    return JSON.parse(JSON.stringify(database.prepare(source.query).all()));
  } finally {
    database.close();
  }
}

/** Whether `text` shows `value`: exactly, or rounded to two decimals or more, in any common format. */
function showsNumber(text: string, value: number) {
  const numbers = text.matchAll(/\d{1,3}(?:[ ']\d{3})+\b(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+/g);
  return [...numbers].some(({ 0: written, index }) => {
    const before = text.slice(0, index).replace(/[$€£¥₹]+$/, "");
    const hasMinus = /(?<![\p{L}\p{N}])-$/u.test(before);
    const inBrackets = before.endsWith("(") && text[index + written.length] === ")";
    const fits = (point: string) => {
      const [whole, fraction = "", more] = written.split(point);
      const isValid =
        more === undefined && /^(\d*|[1-9]\d{0,2}(\D\d{2,3})*\D\d{3})$/.test(whole) && /^\d*$/.test(fraction);
      const error = Math.abs(Number(`0${whole.replace(/\D/g, "")}.${fraction}0`) - Math.abs(value));
      return isValid && error <= (fraction.length >= 2 ? 0.500001 * 10 ** -fraction.length : 1e-9);
    };
    return (value < 0 ? hasMinus || inBrackets : !hasMinus || value === 0) && [".", ","].some(fits);
  });
}

function showsValue(text: string, value: unknown) {
  // Money often comes as a string.
  const isAmount = typeof value === "string" && /^-?([1-9]\d{0,14}|\d{0,12}\.\d+)$/.test(value);
  if (typeof value === "number" || isAmount) return showsNumber(plain(text), Number(value));
  if (typeof value === "object") return false;
  const [words, letter] = [plain(String(value)), "(?=[\\0-\\u2e7f])[\\p{L}\\p{N}]"];
  const boundary = `(?!(?<=${letter})${letter})`;
  return words ? new RegExp(boundary + escapeRegExp(words) + boundary, "iu").test(plain(text)) : !plain(text);
}

async function claimHolds(ui: Ui, data: unknown, claim: Claim) {
  const { path } = claim;
  const [values, selectsMany] = [valuesAt(data, path), /[*?,]|\.\.|:.*\]$/.test(path)];
  const only = values.length === 1 && !selectsMany ? values[0] : undefined;
  const items = Array.isArray(only) ? only : values;
  if (!values.length) {
    // A mistyped path must not count as "none": what it selects from has to be there.
    const countsNothing = "exists" in claim || (selectsMany && ("count" in claim || "countOf" in claim));
    const container = path.slice(0, (/\[[*?]|\.[*.]/.exec(path) ?? /[.[][^.[]*$/.exec(path))?.index);
    if (!countsNothing || !valuesAt(data, container).some((found) => found && typeof found === "object")) return false;
  }
  // A scalar as written is read as the type of the data that it meets. A float cannot tell large ids apart.
  const isWritten = (value: unknown, written: string) =>
    typeof value === "number"
      ? Math.abs(value) <= Number.MAX_SAFE_INTEGER && written.trim() !== "" && Number(written) === value
      : value === written || (typeof value === "boolean" && String(value) === written.toLowerCase());
  if ("equals" in claim) return values.every((value) => isWritten(value, claim.equals));
  if ("equalsJson" in claim) {
    const isWanted = (value: unknown) => util.isDeepStrictEqual(value, JSON.parse(claim.equalsJson));
    return (selectsMany && isWanted(values)) || values.every(isWanted);
  }
  if ("contains" in claim) {
    const matching = { partial: ui.terms.partial, inCase: true };
    const hasIt = (item: unknown): boolean => typeof item === "string" && says(item, claim.contains, matching);
    return items.some((item) => isWritten(item, claim.contains) || hasIt(item));
  }
  if ("count" in claim) return items.length === claim.count;
  if ("exists" in claim) return values.some((value) => value !== null) === claim.exists;
  if ("countOf" in claim) {
    const showing = (await elementsOf(ui, claim.countOf, { exhaustive: true })).filter((one) => one.shows);
    return showing.length === (typeof only === "number" ? only : items.length);
  }
  const visible = (await elementsOf(ui, claim.textOf)).filter((one) => one.visible);
  const shows = (one: (typeof visible)[number], item: unknown): boolean => {
    const text = one.text.trim() || (one.value ?? "");
    const isWords = typeof item === "string" && /^\p{L}/u.test(item);
    return showsValue(text, item) && (!isWords || says(text, item) || says(one.lines, item));
  };
  if (items.length === 1) return visible.length > 0 && visible.every((one) => shows(one, items[0]));
  if (visible.length === 1 && items.length) return items.every((item) => shows(visible[0], item));
  return items.length === visible.length && items.every((item, index) => shows(visible[index], item));
}

async function requireClaims(ui: Ui, data: unknown, claims: Claim[]) {
  for (const claim of claims) {
    const found = redact(JSON.stringify(valuesAt(data, claim.path))).slice(0, 300);
    demand(await claimHolds(ui, data, claim), `data-mismatch: ${JSON.stringify(claim)} does not hold of ${found}`);
  }
}

/** A request's body as data: JSON, or the fields of a form. A name that a form repeats has a list. */
async function bodyOf(request: Request) {
  const text = request.postData();
  demand(text !== null, "the request has no body to check");
  try {
    return JSON.parse(text);
  } catch {
    const form = await new Response(text, { headers: request.headers() }).formData().catch(() => null);
    const valueOf = (values: unknown[]) => (values.length === 1 ? values[0] : values);
    return form ? Object.fromEntries([...form.keys()].map((name) => [name, valueOf(form.getAll(name))])) : text;
  }
}

/** `wanted` is as in `POST /api/orders`. The claims are about the body of the latest. */
export async function expectRequest(ui: Ui, wanted: string, count: number | null, claims: Claim[]) {
  const [, method, url] = /^(?:(GET|POST|PUT|PATCH|DELETE|HEAD) +)?(.*)$/is.exec(wanted.trim())!;
  const isIt = (request: Request) =>
    (method?.toUpperCase() ?? request.method()) === request.method() && isAddress(url, request.url(), ui.baseUrl);
  await ui.until(async () => {
    // A second request may be about to follow the first.
    await ui.settle({ thorough: true });
    const sent = ui.exchanges.map(({ request }) => request).filter(isIt);
    demand(count === null ? sent.length : sent.length === count, `it was sent ${sent.length} times`);
    if (claims.length) await requireClaims(ui, await bodyOf(sent.at(-1)!), claims);
  });
}

export async function readBack(ui: Ui, source: Source, claims: Claim[]) {
  // The data from before the last write has landed would prove nothing about it.
  await ui.settle({ thorough: true });
  await ui.until(async () => requireClaims(ui, await readData(ui, source), claims));
  if (claims.some((claim) => "textOf" in claim)) ui.confirm();
}
