// Talks to `uiproof review --serve`.

/** @typedef {{x: number, y: number, width: number, height: number}} Region */
/** @typedef {{id: string, flow: string, name: string, why: string, ruling: string, revision: string, stage: string, rubric: string, read: {id: string, what: string}[]}} Question */
/** @typedef {{id: string, flow: string, name: string, baseline: string, difference: string | null, regions: Region[], decision: "accepted" | "rejected" | null}} Baseline */
/** @typedef {{flow: string, verdict: string, reason: string}} Finished */
/** @typedef {{questions: Question[], decided: Question[], baselines: Baseline[], decided_baselines: Baseline[], finished: Finished[]}} Review */

const DOWN =
  "uiproof is not running any more. Start `uiproof review --serve` again, and open the address that it prints.";
const MOVED = "uiproof has been restarted, so this address is no longer valid. Open the new one that it printed.";

/**
 * Sends a decision, or only asks how things stand. Its error tells the reviewer what to do.
 * @param {object} [decision]
 * @returns {Promise<Review>}
 */
export async function exchange(decision) {
  const options = decision ? { method: "POST", body: JSON.stringify(decision) } : {};
  const response = await fetch("state", options).catch(() => Promise.reject(new Error(DOWN)));
  if (response.status === 404) throw new Error(MOVED);
  if (response.status === 413) throw new Error(await response.text());
  const body = await response.json().catch(() => Promise.reject(new Error(DOWN)));
  if (!response.ok) throw new Error(body.error ?? DOWN);
  return body;
}
