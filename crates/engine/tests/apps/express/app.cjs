const { createHash } = require("node:crypto");
const { readFileSync } = require("node:fs");
const { Worker } = require("node:worker_threads");
const express = require("express");

const app = express();
app.set("view engine", "ejs");
app.use(express.static("public"));
app.get("/", async (request, response) => {
  const { sum } = await import("./sum.mjs");
  await new Promise((done) => new Worker("./job.cjs").on("exit", done));
  const integrity = createHash("sha256").update(readFileSync("public/app.js")).digest("base64");
  response.cookie("visit", "1").render("index", { rows: [sum(1, 2)], integrity, user: null });
});
app.get("/strict", (request, response) => {
  const script = /<script>(.*)<\/script>/s.exec(readFileSync("public/strict.html", "utf8"))[1];
  response.set("Content-Security-Policy", `script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`);
  response.sendFile("strict.html", { root: "public" });
});
app.get("/never", (request, response) => response.send("No"));
const other = express().use((request, response) => response.set("Access-Control-Allow-Origin", "*").send("other"));
const api = other.listen(0, "127.0.0.1");
app.get("/api-port", (request, response) => response.json(api.address().port));
app.listen(process.env.PORT, "127.0.0.1");
