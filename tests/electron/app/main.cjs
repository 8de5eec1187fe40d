// A small Electron app that opens a splash screen first. NOTES_FAULT plants a fault.
const { app, BrowserWindow, dialog, ipcMain } = require("electron");
const { createServer } = require("node:http");
const path = require("node:path");

const fault = process.env.NOTES_FAULT;
if (fault === "start") throw new Error("the settings file is missing");
if (fault === "own-data") app.setPath("userData", path.join(__dirname, "real-data"));
if (!process.env.NOTES_INSTALLED && process.argv.length > 2) throw new Error(`unknown option ${process.argv[1]}`);

ipcMain.on("notes:save", () => {});
// Like a tray app, it stays when its windows close and when it is asked to quit.
app.on("window-all-closed", () => {});
process.on("SIGTERM", () => {});

const actions = {
  "/save": () => {
    if (fault === "throw") setTimeout(() => null.write);
    return "Note saved";
  },
  "/delete": () => (dialog.showMessageBoxSync({ message: "Delete it?", buttons: ["Cancel", "Delete"] }) ? "Deleted" : "Kept"),
  "/import": async () => path.basename((await dialog.showOpenDialog({})).filePaths.join()),
  "/quit": () => app.exit(9),
};
const server = createServer(async (request, answer) => {
  answer.setHeader("Access-Control-Allow-Origin", "*");
  answer.end(await actions[request.url]());
});

app.whenReady().then(() => {
  server.listen(0, "127.0.0.1", async () => {
    const open = (file, size, query) => {
      const window = new BrowserWindow(size);
      return window.loadFile(path.join(__dirname, file), { query }).then(() => window);
    };
    const splash = await open("start.html", { width: 400, height: 300 });
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const [main] = await Promise.all([
      open("index.html", { width: 1000, height: 700 }, { port: String(server.address().port), fault: fault ?? "" }),
      fault === "two-windows" && open("help.html", { width: 900, height: 700 }),
    ]);
    if (process.env.NOTES_DEVTOOLS) await main.webContents.openDevTools();
    splash.close();
  });
});
