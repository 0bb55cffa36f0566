import js from "@eslint/js";
import globals from "globals";

// For all of the tree's JavaScript, with paths from its top.
export default [
  js.configs.recommended,
  { ignores: ["console/**"], languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: ["console/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"].map((property) => ({
          property,
          message: "Text stays text: build nodes with lib/dom.js.",
        })),
      ],
    },
  },
  { files: ["templates/**"], languageOptions: { sourceType: "commonjs" } },
];
