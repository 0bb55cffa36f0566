import js from "@eslint/js";
import globals from "globals";

// For all of the tree's JavaScript, with paths from its top.
export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["templates/**"], languageOptions: { sourceType: "commonjs" } },
];
