// The entry of the bundle: all that a spec's statements call.

export * from "./checks";
export * from "./data";
export * from "./effects";
export * from "./inputs";
export * from "./inspection";
export * from "./mail";
export * from "./quoting";
export * from "./state";
export * from "./windows";
export { env } from "./text";
export { Ui } from "./ui";
