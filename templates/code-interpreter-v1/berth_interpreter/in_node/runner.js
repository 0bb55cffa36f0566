// Runs cells as a browser's console does: declarations last, may be repeated, and may await.
"use strict";

const fs = require("node:fs");
const inspector = require("node:inspector");
const net = require("node:net");
const process = require("node:process");
const readline = require("node:readline");
const util = require("node:util");
const vm = require("node:vm");

const { IMPORT, rewriteImports } = require("./imports.js");
const { reseed } = require("./random.js");

// A cell may declare any of these names for itself.
const { Array, Error, JSON, Object, Promise, console, queueMicrotask, setImmediate } = globalThis;

/**
 * @typedef {{id: string, code: string, reseed: boolean, lasting: Variables, temporary: Variables}} Cell
 * @typedef {Record<string, string | undefined>} Variables
 */

const HANDOVER = "__berthHandover";
const session = new inspector.Session();
const hide = (name, value) => Object.defineProperty(globalThis, name, { value, writable: true });

/** Turns the inspector's description of a value into the value. */
function fetchValue({ objectId, unserializableValue, value }) {
  session.post("Runtime.evaluate", { expression: "globalThis", objectGroup: "cell" }, (_, reply) =>
    session.post("Runtime.callFunctionOn", {
      objectId: reply.result.objectId,
      functionDeclaration: `function (value) { this.${HANDOVER} = value }`,
      arguments: [{ objectId, unserializableValue, value }],
    }),
  );
  return globalThis[HANDOVER];
}

/**
 * SIGINT ends the wait, and also the code up to its first `await`.
 * @param {string} code
 * @returns {Promise<unknown>}
 */
function evaluate(code) {
  return new Promise((resolve, reject) => {
    const interrupt = () => reject(Object.assign(new Error("interrupted"), { name: "Interrupt" }));
    process.removeAllListeners("SIGINT").on("SIGINT", interrupt);

    const request = {
      expression: `${rewriteImports(code)}\n//# sourceURL=cell`,
      replMode: true,
      objectGroup: "cell",
    };
    const finish = (problem, reply) => {
      if (problem) interrupt();
      else if (reply.exceptionDetails) reject(fetchValue(reply.exceptionDetails.exception ?? {}));
      else resolve(fetchValue(reply.result));
    };
    hide(HANDOVER, () =>
      session.post("Runtime.evaluate", request, (...outcome) => setImmediate(finish, ...outcome)),
    );
    vm.runInThisContext(`${HANDOVER}()`, { breakOnSigint: true });
  });
}

/**
 * Output must be in its pipe before the report that follows it. And a stream that is interrupted in
 * the middle of a write of its own never writes again.
 * @param {net.Socket & {fd: number}} stream
 */
function writeDirectly(stream) {
  stream._handle.setBlocking(true);
  stream.write = (data, ...rest) => {
    const encoding = rest.find((each) => typeof each === "string");
    const done = rest.find((each) => typeof each === "function");
    fs.writeFileSync(stream.fd, data, encoding);
    if (done) queueMicrotask(done);
    return true;
  };
}

/** @param {unknown} value */
function describeResult(value) {
  const text = typeof value === "string" ? value : util.inspect(value);
  const result = { type: "result", is_main_result: true, text };
  const isPlain = Array.isArray(value) || value?.constructor === Object;
  try {
    return isPlain ? { ...result, json: JSON.parse(JSON.stringify(value)) } : result;
  } catch {
    return result; // It has a cycle or a BigInt.
  }
}

/** @param {unknown} thrown */
function describeError(thrown) {
  const { name, message, stack } = util.types.isNativeError(thrown)
    ? thrown
    : { name: "Error", message: util.format(thrown), stack: "" };
  return { type: "error", name: `${name}`, value: `${message}`, traceback: `${stack}` };
}

/**
 * @param {Variables} variables
 * @returns {Variables} what they were
 */
function setVariables(variables) {
  const before = {};
  for (const [name, value] of Object.entries(variables)) {
    before[name] = process.env[name];
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  return before;
}

/**
 * @param {Cell} cell
 * @param {number} count
 * @param {(event: object) => void} report
 */
async function run(cell, count, report) {
  if (cell.reseed) reseed();
  setVariables(cell.lasting);
  const before = setVariables(cell.temporary);
  report({ type: "number_of_executions", execution_count: count });
  try {
    const value = await evaluate(cell.code);
    if (value !== undefined) report(describeResult(value));
  } catch (thrown) {
    report(describeError(thrown));
  }
  setVariables(before);
  session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  report({ type: "end_of_execution" });
}

/**
 * @param {(name: string, options?: object) => Promise<unknown>} importModule
 * @param {number} requests a descriptor
 * @param {number} reports a descriptor
 */
exports.serve = async (importModule, requests, reports) => {
  const write = (event) => fs.writeFileSync(reports, `${JSON.stringify(event)}\n`);
  hide(IMPORT, importModule);
  hide(HANDOVER, undefined);
  session.connect();
  process.on("uncaughtException", (problem) => console.error("Uncaught", problem));
  [process.stdout, process.stderr].forEach(writeDirectly);
  write({ type: "ready" });

  let count = 0;
  const input = new net.Socket({ fd: requests, writable: false });
  for await (const line of readline.createInterface({ input })) {
    const cell = JSON.parse(line);
    await run(cell, ++count, (event) => write({ ...event, cell: cell.id }));
  }
  process.exit();
};
