/**
 * Joins code and values, which take turns in `parts`, so that each value stays text where it stands.
 * `places` has what is open around each value, the innermost last: a quote, a bracket, or `#` or `*` for a comment.
 */
export function withValues(dialect: "shell" | "sql" | "script" | "selector", parts: string[], places: string[]) {
  const quote = (open: string, value: string) => {
    const backslashed = (special: string) => [...value].map((c) => (special.includes(c) ? `\\${c}` : c)).join("");
    const isNumber = /^(0|[1-9]\d*)$/.test(value);
    switch (dialect) {
      case "selector":
        return open ? backslashed(`\\${open}`) : value;
      case "shell":
        if (open === '"') return backslashed('\\"$`');
        return open ? value.replaceAll("'", "'\\''") : `'${value.replaceAll("'", "'\\''")}'`;
      case "sql":
        return open ? value.replaceAll(open, open + open) : isNumber ? value : `'${value.replaceAll("'", "''")}'`;
      case "script":
        if (!open) return isNumber ? value : JSON.stringify(value);
        return backslashed("\\\"'`$").replaceAll("\n", "\\n").replaceAll("\r", "\\r");
    }
  };
  const put = (place: string, value: string) => {
    if (/[#*]$/.test(place)) return "";
    const quoted = quote(place.match(dialect === "script" ? /['"`]$/ : /['"]$/)?.[0] ?? "", value);
    if (dialect !== "shell" || !place.includes("`")) return quoted;
    // Between backticks, the shell takes one round of escapes away before it reads the command.
    return quoted.replace(place.startsWith('"') ? /[\\`$"]/g : /[\\`$]/g, "\\$&");
  };
  return parts.map((part, index) => (index % 2 ? put(places[index >> 1], part) : part)).join("");
}
