// Runs in Electron's main process. It reports errors, and answers native dialogs, which no page driver can see.
/** @param {(name: string) => any} load */
(load) => {
  const { app, dialog } = load("electron");
  const process = load("process");
  /** @param {string} event @param {object} details */
  const emit = (event, details) =>
    load("inspector").console.debug("\u0001uiproof" + JSON.stringify({ event, ...details }));

  // A listener also keeps Electron from opening its own error box, which would block the app.
  for (const event of ["uncaughtException", "unhandledRejection"]) {
    process.on(event, (/** @type {any} */ error) => emit("error", { text: String(error?.stack ?? error) }));
  }

  const main = { load, answers: /** @type {{accept: boolean, value: string | null}[]} */ ([]) };
  /** @param {string} kind @param {any} options */
  const answer = (kind, options) => {
    emit("dialog", { kind, message: [options?.title, options?.message, options?.detail].filter(Boolean).join(" ") });
    return main.answers.shift() ?? { accept: false, value: null };
  };
  /** @param {any} options */
  const button = (options) => {
    const labels = (options?.buttons ?? []).map((/** @type {string} */ label) => label.replace("&", "").toLowerCase());
    const { accept, value } = answer(options?.type === "error" ? "alert" : "message box", options);
    const cancel =
      options?.cancelId ??
      Math.max(
        0,
        labels.findIndex((/** @type {string} */ label) => /^(cancel|no)$/.test(label)),
      );
    if (value !== null && labels.includes(value.toLowerCase())) return labels.indexOf(value.toLowerCase());
    return accept
      ? Math.max(
          0,
          labels.findIndex((/** @type {string} */ _, /** @type {number} */ at) => at !== cancel),
        )
      : cancel;
  };
  /** @param {any} options */
  const file = (options) => {
    const { accept, value } = answer("file", options);
    return accept && value ? load("path").resolve(value) : "";
  };
  /** @type {Record<string, (options: any) => unknown>} */
  const stubs = {
    showMessageBoxSync: button,
    showMessageBox: async (options) => ({ response: button(options), checkboxChecked: false }),
    showOpenDialogSync: (options) => [file(options)].map((path) => (path ? [path] : undefined))[0],
    showOpenDialog: async (options) =>
      [file(options)].map((path) => ({ canceled: !path, filePaths: path ? [path] : [] }))[0],
    showSaveDialogSync: file,
    showSaveDialog: async (options) => [file(options)].map((path) => ({ canceled: !path, filePath: path }))[0],
  };
  // The first argument may be a parent window.
  for (const [name, stub] of Object.entries(stubs)) dialog[name] = (/** @type {any[]} */ ...args) => stub(args.at(-1));
  dialog.showErrorBox = (/** @type {string} */ title, /** @type {string} */ message) =>
    void answer("alert", { title: `Error: ${title}`, message });

  Object.defineProperty(globalThis, Symbol.for("uiproof"), { value: main });
  return app.getPath("userData");
};
