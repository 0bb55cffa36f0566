// V8's generator cannot be reseeded, so a fork would repeat it. Math.random() uses this one instead.
"use strict";

const fs = require("node:fs");

const state = new Uint32Array(4);

/** The next 32 bits of Doty-Humphrey's "small fast counting" generator. */
function next() {
  const result = (state[0] + state[1] + state[3]++) >>> 0;
  state[0] = state[1] ^ (state[1] >>> 9);
  state[1] = state[2] + (state[2] << 3);
  state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
  return result;
}

Math.random = () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;

exports.reseed = () => {
  const source = fs.openSync("/dev/urandom", "r");
  fs.readSync(source, state);
  fs.closeSync(source);
};
