/** Joins code and values, which take turns in `parts`, so that each value stays text where it stands. */
export function withValues(dialect: "shell" | "sql" | "script" | "selector", parts: string[]) {
  const openQuote = (code: string) => {
    let open = "";
    for (let at = 0; at < code.length; at++) {
      const escapes = dialect !== "sql" && !(dialect === "shell" && open === "'");
      if (code[at] === "\\" && escapes) at++;
      else if (code[at] === open) open = "";
      else if (!open && (dialect === "script" ? "'\"`" : "'\"").includes(code[at])) open = code[at];
    }
    return open;
  };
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
  return parts.reduce((code, part, index) => code + (index % 2 ? quote(openQuote(code), part) : part), "");
}
