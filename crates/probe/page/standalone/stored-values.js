// What the page keeps in its storage, each value after its key, so that a token among them can be told by its name.
() => {
  try {
    const entries = [localStorage, sessionStorage].flatMap((storage) => Object.entries(storage));
    return entries.map(([key, value]) => `${key}: ${String(value).slice(0, 20_000)}`).join("\n");
  } catch {
    // A page without an origin has no storage.
    return "";
  }
};
