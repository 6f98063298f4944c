// Tries what an ordinary user may not do, or the view cannot, in the folder `user`, and writes each error to RESULT.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

const ATTEMPTS = [
  () => fs.writeFileSync("user/d/new", ""),
  () => fs.mkdirSync("user/d/new/inner", { recursive: true }),
  () => fs.unlinkSync("user/d/a"),
  () => fs.renameSync("user/d/a", "user/moved"),
  () => fs.appendFileSync("user/a", "more"),
  () => fs.writeFileSync("user/pipe", "text"),
  () => {
    fs.mkdirSync("user/node_modules/made", { recursive: true });
    fs.writeFileSync("user/node_modules/made/package.json", "{}");
    fs.writeFileSync("user/node_modules/made/index.js", "");
    createRequire(path.resolve("user/x"))("made");
    return globalThis.lastDenial;
  },
];

module.exports = async () => {
  if (process.getuid() === 0) process.setuid(Number(process.env.ORDINARY_USER));
  const errors = ATTEMPTS.map((attempt) => {
    try {
      return attempt();
    } catch (error) {
      return error.message;
    }
  });
  fs.writeFileSync(process.env.RESULT, JSON.stringify(errors));
};
