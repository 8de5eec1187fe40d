// Serves the files beside it.
const { readFile } = require("node:fs");
const { createServer } = require("node:http");

createServer((request, response) => {
  const isScript = request.url === "/cart.js";
  response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html");
  readFile(`${__dirname}/${isScript ? "cart.js" : "index.html"}`, (_, content) => response.end(content));
}).listen(Number(process.env.PORT), "127.0.0.1");
