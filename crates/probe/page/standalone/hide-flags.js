// Runs in Electron's main process. An app may take any argument for a file to open, or refuse one that it does not know.
/** @param {string[]} argv @param {string[]} flags Those that uiproof has put before the app's own. */
(argv, flags) => {
  for (const flag of flags) {
    const at = argv.indexOf(flag, 1);
    if (at > 0) argv.splice(at, 1);
  }
};
