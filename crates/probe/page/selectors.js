// The selectors that tell what kind of thing an element is.

export const CONTROLS = `a[href], button, input:not([type="hidden"]), select, textarea, summary, [contenteditable=""],
  [contenteditable="true"], [contenteditable="plaintext-only"], [onclick], [draggable="true"], [role="button"],
  [role="link"], [role="checkbox"], [role="radio"], [role="switch"], [role="tab"], [role^="menuitem"], [role="option"],
  [role="treeitem"], [role="combobox"], [role="listbox"], [role="textbox"], [role="searchbox"], [role="slider"]`;

/** Controls that may take the clicks of many items, so that a text in them is a target of its own. */
export const HOLDERS = '[role="listbox"], [role="combobox"], [onclick]:not(a[href], button, summary, [role])';

export const ROWS = 'li, tr, article, [role="listitem"], [role="row"]';

export const REGIONS = {
  dialog: 'dialog, [role="dialog"], [role="alertdialog"], .modal',
  navigation: 'nav, header, [role="navigation"], [role="banner"], [role="menu"], [role="tablist"]',
  footer: 'footer, [role="contentinfo"]',
};

export const TEST_IDS = ["data-testid", "data-test-id", "data-test", "data-cy", "data-qa"];

/** The ways in which an element can match a target, the best first. */
export const FITS = ["exact", "loose", "test-id", "selector", "attribute", "partial", "icon", "tag"];

export const ALERTS = `[role="alert"], [role="alertdialog"], [aria-live="assertive"], .alert-danger, .alert-error,
  .flash-error, .toast-error, .negative.message, .ant-message-error`;

export const POLITE_ALERTS = '[role="status"], [aria-live="polite"], .toast, .snackbar, .notification';

export const SPINNERS = `[role="progressbar"]:not([aria-valuenow]), progress:not([value]), [aria-busy="true"],
  [class*="spin" i], [class*="loader" i], [class*="loading" i], [id*="spinner" i], [id*="loader" i], [id*="loading" i],
  [class*="skeleton" i], [aria-label^="loading" i]`;

/** Ant Design gives the role to hidden copies of its options. */
export const OPTIONS = '[role="option"], .ant-select-item-option';

export const CHOSEN = '[aria-selected="true"], .ant-select-item-option-selected';

export const OPTION_LISTS = `[role="listbox"], ${OPTIONS}`;

/** Where `select` looks for an option. The classes are for Semantic UI and Ant Design, whose options may have no role. */
export const OPTION_SCOPES = `${OPTION_LISTS}, [role^="menuitem"], .menu, .ant-select-dropdown`;
