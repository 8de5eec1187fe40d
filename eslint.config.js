import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["target", "uiproof-demo", "**/*.bundle.js", "crates/engine/tests/apps"] },
  { files: ["bench/**/*.jsx"] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { languageOptions: { globals: { ...globals.browser, ...globals.node }, parserOptions: { ecmaFeatures: { jsx: true } } } },
  { files: ["crates/probe/page/phrases.js"], languageOptions: { globals: { PHRASE_PATTERNS: "readonly" } } },
];
