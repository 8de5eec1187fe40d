// A judge that looks at the picture's colours. A word in the rubric gives it a fault.
const fs = require("node:fs");
const zlib = require("node:zlib");

/** The samples as PNG's filters have left them, which is enough to tell a blank picture and a green one. */
function samplesOf(png) {
  const parts = [];
  for (let at = 8; at < png.length; at += png.readUInt32BE(at) + 12) {
    if (png.toString("latin1", at + 4, at + 8) === "IDAT") parts.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)));
  }
  return zlib.inflateSync(Buffer.concat(parts));
}

const question = JSON.parse(fs.readFileSync(0, "utf8"));
fs.appendFileSync("asked", `${JSON.stringify(question)}\n`);
const samples = samplesOf(fs.readFileSync(question.screenshots[0]));
const is = (word) => question.rubric.includes(word);
const hasInk = samples.some((sample) => sample > 4 && sample < 255);
const isGreen = samples[1] === 0 && samples[2] === 255;
const passes = is("flatters") || (hasInk && !is("objects") && (isGreen || !is("green")));
const answer = JSON.stringify({
  verdict: passes ? "PASS" : "FAIL",
  confidence: "high",
  saw: hasInk ? "A page with text" : "Nothing",
  readings: Object.fromEntries(question.read.filter(() => hasInk).map(({ id }) => [id, "$1,234.50"])),
});
if (is("crashes")) process.exitCode = 1;
console.log(is("quotes") ? `The page says ${answer}` : answer);
