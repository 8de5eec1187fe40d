import * as util from "node:util";
import { demand } from "./text";

/** The values at a JSONPath, as RFC 9535 has it. */
export function valuesAt(data: unknown, path: string): unknown[] {
  type Query = (node: unknown) => unknown[];
  let rest = path;
  const take = (pattern: RegExp) => {
    const found = new RegExp(`^\\s*(?:${pattern.source})`, "u").exec(rest);
    rest = rest.slice(found?.[0].length ?? 0);
    return found;
  };
  const need = (pattern: RegExp) => {
    const found = take(pattern);
    demand(found, `${path} is not a valid JSONPath`);
    return found;
  };
  const isNested = (node: unknown): node is Record<string, unknown> => typeof node === "object" && node !== null;
  const children: Query = (node) => (isNested(node) ? Object.values(node) : []);
  const descendants: Query = (node) => [node, ...children(node).flatMap(descendants)];
  const member =
    (name: string): Query =>
    (node) =>
      isNested(node) && !Array.isArray(node) && Object.hasOwn(node, name) ? [node[name]] : [];
  const quoted = (): string | undefined => {
    const inner = take(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/)?.[0]
      .trim()
      .slice(1, -1);
    const json = inner?.replace(/\\.|"/g, (mark) => (mark === '"' ? '\\"' : mark === "\\'" ? "'" : mark));
    return json === undefined ? undefined : JSON.parse(`"${json}"`);
  };

  function selector(): Query {
    const name = quoted();
    if (name !== undefined) return member(name);
    if (take(/\*/)) return children;
    if (take(/\?/)) {
      const accepts = either();
      return (node) => children(node).filter(accepts);
    }
    const slice = take(/(-?\d+)?\s*:\s*(-?\d+)?(?:\s*:\s*(-?\d+)?)?/);
    const [start, end, step = 1] = (slice ?? need(/(-?\d+)/)).slice(1).map((n) => (n === undefined ? n : Number(n)));
    return (node) => {
      if (!Array.isArray(node) || step === 0) return [];
      if (!slice) return node.at(start!) === undefined ? [] : [node.at(start!)];
      const mirror = (index?: number) => (index === undefined ? index : -index - 1);
      const items = step > 0 ? node.slice(start, end) : [...node].reverse().slice(mirror(start), mirror(end));
      return items.filter((_, index) => index % step === 0);
    };
  }

  function query(): Query {
    const isRooted = need(/([$@])/)[1] === "$";
    const segments: Query[] = [];
    for (let mark; (mark = take(/(\.\.\[|\.\.|\.|\[)/)?.[1]);) {
      const selectors: Query[] = [];
      if (mark.endsWith("[")) {
        do selectors.push(selector());
        while (need(/([,\]])/)[1] === ",");
      } else selectors.push(take(/\*/) ? children : member(need(/((?:\w|[^\0-\x7f])+)/)[1]));
      const here: Query = (node) => selectors.flatMap((select) => select(node));
      segments.push(mark.startsWith("..") ? (node) => descendants(node).flatMap(here) : here);
    }
    return (node) => segments.reduce((nodes, segment) => nodes.flatMap(segment), [isRooted ? data : node]);
  }

  function operand(): Query {
    const [text, call] = [quoted(), take(/(length|count|value|match|search)\(/)?.[1]];
    if (text !== undefined) return () => [text];
    if (!call) {
      const literal = take(/true|false|null|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?/)?.[0];
      return literal ? () => [JSON.parse(literal)] : query();
    }
    const [first, second] = [operand(), take(/,/) && operand()];
    need(/\)/);
    return (node) => {
      const [values, pattern] = [first(node), second?.(node)[0]];
      const [value] = values;
      if (call === "count") return [values.length];
      if (call === "value") return values.length === 1 ? values : [];
      if (call === "length")
        return typeof value === "string" ? [[...value].length] : isNested(value) ? [children(value).length] : [];
      if (typeof value !== "string" || typeof pattern !== "string") return [];
      return new RegExp(call === "match" ? `^(?:${pattern})$` : pattern, "u").test(value) ? [true] : [];
    };
  }

  function condition(): (node: unknown) => boolean {
    if (take(/!/)) {
      const inner = condition();
      return (node) => !inner(node);
    }
    if (take(/\(/)) {
      const inner = either();
      need(/\)/);
      return inner;
    }
    const [left, operator] = [operand(), take(/(==|!=|<=|>=|<|>)/)?.[1]];
    if (!operator) return (node) => left(node).length > 0;
    const right = operand();
    return (node) => {
      const [a, b] = [left(node)[0], right(node)[0]] as number[];
      const [same, ordered] = [util.isDeepStrictEqual(a, b), typeof a === typeof b && /number|string/.test(typeof a)];
      if (operator === "!=") return !same;
      return (
        (operator.endsWith("=") && same) || (ordered && (operator[0] === "<" ? a < b : operator[0] === ">" && a > b))
      );
    };
  }

  function either() {
    const groups = [[condition()]];
    for (let mark; (mark = take(/(&&|\|\|)/)?.[1]);) {
      if (mark === "||") groups.push([]);
      groups.at(-1)!.push(condition());
    }
    return (node: unknown) => groups.some((group) => group.every((holds) => holds(node)));
  }

  const whole = query();
  need(/$/);
  return whole(data);
}
