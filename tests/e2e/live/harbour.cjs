// An app that keeps its boats in memory, and notes each start in a file.
const boats = [];
const page = () => `<!doctype html><html lang=en><meta charset=utf-8><title>Harbour</title><h1>Harbour</h1>
<label>Boat <input id=boat></label><label>Gate code <input type=password></label>
<label>Pier <select><option>North<option>South</select></label><label><input type=checkbox>Power</label>
<button id=book>Book</button><button onclick="hi.hidden = false; setTimeout(() => hi.hidden = true, 300)">Wave</button><p id=hi hidden>Ahoy</p>
<button onclick="sink()">Sink</button><button onclick="if (confirm('Leave?')) this.textContent = 'Gone'">Leave</button>
<ul>${boats.map((name) => `<li>Berth for ${name}`).join("")}</ul>
<script>book.onclick = async () => {
  await fetch("/berths", { method: "POST", body: boat.value });
  document.querySelector("ul").insertAdjacentHTML("beforeend", "<li>Berth for " + boat.value);
}</script>`;
require("node:fs").appendFileSync("starts.log", "started\n");
require("node:http")
  .createServer(async (request, answer) => {
    if (request.method === "POST") boats.push(await require("node:stream/consumers").text(request));
    answer.setHeader("Content-Type", "text/html").end(request.method === "POST" ? "" : page());
  })
  .listen(process.env.PORT, "127.0.0.1");
