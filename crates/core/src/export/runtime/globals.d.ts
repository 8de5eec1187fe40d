// What `runtime.rs` and the bundler put in front of these files.

/** The script that a run puts into every frame, as an expression. */
declare const PAGE_SCRIPT: string;
/** `crates/probe/page/standalone/evaluate.js`, as an expression. */
declare const EVALUATE_SCRIPT: string;
/** The same for `offline.js`. */
declare const OFFLINE_SCRIPT: string;
declare const jsonP3: Pick<typeof import("json-p3"), "query">;
