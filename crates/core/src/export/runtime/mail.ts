import { demand, mentions, plain, says, withhold } from "./text";
import { Ui } from "./ui";

type Recipients = { Address: string }[] | null;
type Letter = { ID: string; Subject: string; Text: string; HTML: string } & Record<"To" | "Cc" | "Bcc", Recipients>;
type Link = { url: string; text: string; purpose: string; tokens: string[] };
type WantedMail = { to: string; subject?: string; contains?: string; follow?: string[]; code?: true | string };

/** The first that fits wins, so that `/invite/decline` accepts nothing. */
const PURPOSES = [
  ["destructive-action", "destructive|delete|remove|cancel|decline|revoke|reject"],
  ["unsubscribe", "unsubscribe|opt ?out|preferences"],
  ["password-reset", "reset|recovery?|forgot|passwords?"],
  ["invite-accept", "invites?|invited|invitations?|accept|join"],
  ["email-verification", "verify|verification|confirm|confirmation|activate|activation"],
  ["sign-in", "sign ?in|log ?in|magic(?: ?link)?"],
  ["calendar-event", "calendar|ics|events?"],
  ["invite-accept", "sign ?up"],
];
const BARE_URL = /https?:\/\/[^\s<>"]*[^\s<>".,;:!?')\]*]/g;
const undoes = (purpose: string) => ["destructive-action", "unsubscribe"].includes(purpose);
const isKey = (purpose: string) => PURPOSES.slice(2, 6).some(([name]) => name === purpose);
const wordsOf = (text: string) =>
  (text.replace(/([a-z]{2})([A-Z][a-z]{2})/g, "$1 $2").match(/[\p{L}\p{N}]+/gu) ?? []).join(" ").toLowerCase();
const purposeOf = (text: string) =>
  PURPOSES.find(([, signs]) => new RegExp(`(^| )(${signs})( |$)`).test(wordsOf(text)))?.[0] ?? "general-link";

async function askMailpit(ui: Ui, path: string) {
  const url = new URL(`${ui.mail.mailbox.replace(/^(?!https?:)/, "http://").replace(/\/+$/, "")}/api/v1/${path}`);
  const account = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
  const headers: Record<string, string> = url.username ? { Authorization: `Basic ${account}` } : {};
  const answer = await fetch(url.origin + url.pathname + url.search, { headers }).catch(() => undefined);
  demand(answer?.ok, `mailbox-failed: Mailpit at ${url.origin} gave ${answer?.status ?? "no answer"}`);
  return answer.json();
}

const listMail = async (ui: Ui): Promise<Letter[]> => (await askMailpit(ui, "messages?limit=1000")).messages;

/** What Mailpit holds already is not the flow's doing. */
export async function noteOldMail(ui: Ui, mailbox: string) {
  ui.mail.mailbox = mailbox;
  for (const letter of await listMail(ui)) ui.mail.stale.add(letter.ID);
}

function linkOf(url: string, text: string): Link {
  const { pathname, hash, searchParams } = new URL(url);
  const modes = ["type", "mode", "action"].flatMap((key) => searchParams.getAll(key));
  const byAddress = purposeOf([pathname, hash.split("?")[0], ...modes].join(" "));
  const byText = purposeOf(text.includes("://") ? "" : text);
  const isToken = (part: string) => part.length >= 16 && !/^[a-z.]{0,11}([-_][a-z.]{0,11})+$/.test(part);
  const tokens = url.split(/[/?&=#]/).filter((part, index) => index > 2 && isToken(part));
  return { url, text, tokens, purpose: byAddress === "general-link" || undoes(byText) ? byText : byAddress };
}

async function linksOf(ui: Ui, letter: Letter) {
  // A parsed document runs no script and loads nothing. The tab is a new one, since a page's policy may forbid parsing.
  const tab = await ui.page.context().browser()!.newPage();
  const anchors = await tab.evaluate((html) => {
    const all = new DOMParser().parseFromString(html, "text/html").querySelectorAll("a[href]");
    return [...all].map((a) => [
      a.getAttribute("href")!.trim(),
      `${a.textContent} ${a.querySelector("img")?.alt ?? ""}`,
    ]);
  }, letter.HTML);
  await tab.close();
  const links = new Map<string, Link>();
  for (const [url, text] of [...anchors, ...(letter.Text.match(BARE_URL) ?? []).map((url) => [url, ""])]) {
    const earlier = links.get(url)?.text;
    const isBetter = !earlier || (earlier.includes("://") && text.trim());
    if (/^https?:/i.test(url) && URL.canParse(url) && isBetter) links.set(url, linkOf(url, plain(text)));
  }
  const [topic, keyed] = [purposeOf(letter.Subject), [...links.values()].filter((link) => link.tokens.length)];
  const open = keyed.filter((link) => link.purpose === "general-link");
  if (isKey(topic) && open.length === 1 && !keyed.some((link) => link.purpose === topic)) open[0].purpose = topic;
  return [...links.values()];
}

function linksToFollow(ui: Ui, links: Link[], wanted: string) {
  const said = wordsOf(wanted);
  const named = [...PURPOSES, ["general-link", "general"]];
  const purpose = named.find(([name, signs]) => wordsOf(name) === said || new RegExp(`^(${signs})$`).test(said))?.[0];
  const ways: ((link: Link) => boolean)[] = [
    (link) => link.text.toLowerCase() === plain(wanted).toLowerCase(),
    (link) => link.purpose === purpose && link.tokens.length > 0,
    (link) => link.purpose === purpose,
    (link) => !(purpose && undoes(link.purpose)) && (mentions(link.text, wanted) || link.url.includes(wanted)),
  ];
  const found =
    said === "all"
      ? links.filter((link) => !undoes(link.purpose) && ui.isOwn(new URL(link.url).href))
      : (ways.map((way) => links.filter(way)).find((some) => some.length) ?? []);
  demand(found.length, `the mail lacks a link for "${wanted}"`);
  demand(found.length === 1 || said === "all", `target-ambiguous: several links of the mail match "${wanted}"`);
  const rank = (link: Link) => 2 * Number(isKey(link.purpose)) + Number(link.tokens.length > 0);
  return found.sort((a, b) => rank(a) - rank(b));
}

function likeliestCodes(text: string) {
  const announcement =
    /(?:(zip|postal|post|promo|discount|coupon|area|error) )?\b(?:(?:pass)?code|otp|pin|token|one-time password)\b(?:[^0-9.]{0,60}:|[^0-9.]{0,40} is)?\s*$/i;
  const candidates = text.matchAll(/\b(?:\d{3} \d{3}|[A-Z0-9]{3,5}-[A-Z0-9]{3,5}|[A-Za-z0-9]{4,10})\b/g);
  const scored = [...candidates].map(({ 0: code, index }) => {
    const [before, after] = [text.slice(Math.max(0, index - 91), index), text.slice(index + code.length)];
    const announced = announcement.exec(before);
    const isOther = !/\d/.test(code) || /\w[-./,@]$|[#$€£]$/.test(before) || /^[-./,@]\w/.test(after) || announced?.[1];
    const isAlone = /\n[ \t]*$/.test(before) && /^[ \t]*(\n|$)/.test(after) && code.length > 4;
    const score = announced || /^ (is|as) your\b/i.test(after) ? 3 : isAlone ? 2 : Number(/^\d{6}$/.test(code));
    return { code: code.replace(" ", ""), score: isOther ? 0 : score };
  });
  const best = Math.max(1, ...scored.map(({ score }) => score));
  return [...new Set(scored.filter(({ score }) => score === best).map(({ code }) => code))];
}

function codeOf(letter: Letter, rule: true | string) {
  const text = `${letter.Subject}\n${letter.Text}`;
  // JavaScript takes flags beside a pattern, not in it.
  const [, flags, pattern] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(String(rule))!;
  const match = rule === true ? null : new RegExp(pattern, flags).exec(text);
  const found = rule === true ? likeliestCodes(text.replace(BARE_URL, " ").replace(/[*\r]/g, "")) : [];
  const codes = match ? [match[1] ?? match[0]] : found;
  demand(codes[0], "the mail has no one-time code");
  demand(codes.length === 1, `${codes.length} parts of the mail could be its code`);
  return codes[0];
}

/** Waits for the newest message that fits and that no earlier step has used. */
export async function expectMail(ui: Ui, wanted: WantedMail) {
  await ui.settle({ thorough: true });
  const fits = (letter: Letter) =>
    !ui.mail.stale.has(letter.ID) &&
    says(letter.Subject, wanted.subject ?? "", ui.terms) &&
    [letter.To, letter.Cc, letter.Bcc].flat().some((to) => to?.Address.toLowerCase() === wanted.to.toLowerCase());
  ui.terms.timeout ??= Math.max(ui.timeout, 15_000);
  const id = await ui.until(async () => {
    const found = (await listMail(ui)).find(fits);
    demand(found, "the mail did not arrive");
    return found.ID;
  });
  ui.mail.stale.add(id);
  const letter: Letter = await askMailpit(ui, `message/${encodeURIComponent(id)}`);
  const links = await linksOf(ui, letter);
  for (const link of links.filter(({ purpose }) => isKey(purpose) || undoes(purpose)))
    link.tokens.forEach((token) => withhold(token, "token"));
  if (wanted.code) withhold((ui.mail.code = codeOf(letter, wanted.code)), "mail.code");
  demand(says(letter.Text, wanted.contains ?? "", ui.terms), `the mail lacks the text "${wanted.contains}"`);
  for (const link of (wanted.follow ?? []).flatMap((one) => linksToFollow(ui, links, one)))
    await ui.open((ui.mail.link = link.url));
}
