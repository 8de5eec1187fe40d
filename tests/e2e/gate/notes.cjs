// A list of notes. It logs each write with the folder that it runs from, so that a test can tell who got one.
const fs = require("node:fs");
const http = require("node:http");

const startedAs = require("node:crypto").randomUUID();
const read = () => fs.readFileSync("notes.db", "utf8").split("\n").filter(Boolean);

function count(notes) {
  return notes.length;
}

function add(body) {
  fs.appendFileSync("notes.db", `${JSON.parse(body).text}\n`);
}

const page = (notes) => `<!doctype html><title>Notes</title><h1>Notes</h1><p>${count(notes)} in all</p>
<ul>${notes.map((note) => `<li>${note}`).join("")}</ul><p>Server ${startedAs}</p><p>Made ${process.hrtime.bigint()}</p>
<label>Text <input></label><button id=add>Add</button><button id=clear>Delete all</button><script src=/page.js></script>`;

http
  .createServer(async (request, response) => {
    let body = "";
    for await (const chunk of request) body += chunk;
    if (request.url === "/page.js") return response.end(fs.readFileSync("page.js"));
    if (request.url.startsWith("/api/")) fs.appendFileSync(process.env.WRITE_LOG, `${process.cwd()}\n`);
    if (request.url === "/api/notes") add(body);
    response.setHeader("Content-Type", "text/html");
    response.end(page(read()));
  })
  .listen(process.env.PORT, "127.0.0.1");
