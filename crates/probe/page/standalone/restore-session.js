// Puts a saved login's sessionStorage into a tab that has none yet. Playwright's saved state leaves it out.
/** @param {{origin: string, items: [string, string][]}} saved */
(saved) => {
  if (location.origin !== saved.origin || sessionStorage.length > 0 || history.length > 2) return;
  for (const [key, value] of saved.items) sessionStorage.setItem(key, value);
};
