// A cell is not a module, so its imports become calls of a function that the runner provides.
"use strict";

const IMPORT = "__berthImport";
const AsyncFunction = (async () => {}).constructor;

const COMMENT = /\/\/[^\n]*\n|\/\*[^*]*\*\//g;
const CLAUSE = String.raw`[\w$*{](?:[\w$\s,*{}]|${COMMENT.source})*?`;
const SOURCE = String.raw`("[^"\n]+"|'[^'\n]+')(?:\s*with\s*(\{[^}]*\}))?`;

// What is followed by parameters and a body is a method.
const CALL = String.raw`(?=\s*\((?![^()]*\)[ \t]*\{))`;

const CANDIDATE = new RegExp(
  String.raw`(?<![.\w$])import(?:${CALL}|\s*(?:(${CLAUSE})\s*\bfrom\s*)?${SOURCE})`,
  "g",
);

/**
 * @param {string} clause as in `a, {b as c}` or `* as d`
 * @param {string} source an expression for the module
 */
function declare(clause, source) {
  const parts = clause.replace(COMMENT, " ").match(/\{[^}]*\}|\*\s*as\s+[\w$]+|[\w$]+/g);
  const bindings = parts.map((part) => {
    if (part.startsWith("{")) return part.replace(/\s+as\s+/g, ": ");
    return part.startsWith("*") ? part.replace(/\*\s*as\s+/, "") : `{default: ${part}}`;
  });
  return `const ${bindings.map((each) => `${each} = ${source}`).join(", ")}`;
}

/** @param {string} code */
function parses(code) {
  try {
    return Boolean(new AsyncFunction(code));
  } catch {
    return false;
  }
}

/**
 * @param {string} code
 * @returns {string}
 */
function rewriteImports(code) {
  const rewrite = (choose) =>
    code.replace(CANDIDATE, (original, clause, name, attributes, at) => {
      const source = `await ${IMPORT}(${name}${attributes ? `, {with: ${attributes}}` : ""})`;
      const statement = clause ? declare(clause, source) : `void ${source}`;
      return choose(at, original, name ? `${statement};` : IMPORT);
    });

  // A candidate is in a string or a comment if a character that no code may hold does no harm there.
  const isText = (place) =>
    parses(rewrite((at, _, replacement) => (at === place ? `@${replacement}` : replacement)));
  return rewrite((at, original, replacement) => (isText(at) ? original : replacement));
}

module.exports = { IMPORT, rewriteImports };
