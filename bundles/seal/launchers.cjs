// Tells whether a command does nothing but start Node.js, as `npx` and the shims of npm do. Node.js then loads the guards.

const { readFileSync, statSync } = require("node:fs");
const { basename, delimiter, resolve } = require("node:path");

const IS_WINDOWS = process.platform === "win32";
const NODE_SCRIPT = /^#!\s*\S*\/(?:env +)?node\s/;
// The batch files that npm and pnpm write for a script of Node.js, and npx's own.
const NODE_SHIM = /SET "(?:_prog|NODE_EXE)=node"|IF EXIST "%~dp0\\node\.exe"/i;
// With any of these, a shell may run or write more than its first word says.
const SHELL_SYNTAX = IS_WINDOWS ? /[&|<>%\r\n]/ : /[&|<>;$`()\r\n]/;
const FIRST_WORD = IS_WINDOWS ? /^(?:"([^"]+)"|((?:\^.|[^\s"])+))/ : /^(?:"([^"\\]+)"|([^\s"'\\=*?[]+))(?=\s|$)/;
const LONGEST_SCRIPT = 16 * 2 ** 20;

function isNode(file) {
  return file === process.execPath || /^node(\.exe)?$/i.test(basename(file));
}

/** `place` holds the `env` and the `cwd` of the command. */
function startsOnlyNode(file, args, place) {
  const line = shellLine(file, args);
  if (line === null) return isLauncher(file, place);
  const word = !SHELL_SYNTAX.test(line) && FIRST_WORD.exec(line);
  return Boolean(word) && isLauncher(word[1] ?? word[2].replace(/\^(.)/g, "$1"), place);
}

/** The command line that a shell is to run, or null if this is no shell. */
function shellLine(file, args) {
  if (!IS_WINDOWS) return basename(file) === "sh" && args.length === 2 && args[0] === "-c" ? args[1] : null;
  const start = args.findIndex((word) => !/^\/[ds]$/i.test(word));
  if (!/^cmd(\.exe)?$/i.test(basename(file)) || args[start]?.toLowerCase() !== "/c") return null;
  const line = args.slice(start + 1).join(" ");
  return args.includes("/s") ? line.replace(/^"(.*)"$/, "$1") : line;
}

function isLauncher(command, place) {
  const file = candidates(command, place).find(isFile);
  if (!file) return false;
  if (isNode(file)) return true;
  if ((IS_WINDOWS && !/\.cmd$/i.test(file)) || statSync(file).size > LONGEST_SCRIPT) return false;
  return (IS_WINDOWS ? NODE_SHIM : NODE_SCRIPT).test(readFileSync(file, "latin1"));
}

/** The files that a command may name, in the order in which the system tries them. */
function candidates(command, { env, cwd }) {
  const variable = (name) => Object.entries(env).find(([key]) => (IS_WINDOWS ? key.toUpperCase() : key) === name)?.[1];
  const searched = [...(IS_WINDOWS ? ["."] : []), ...(variable("PATH") ?? "").split(delimiter)];
  const folders = basename(command) === command ? searched : ["."];
  const hasEnding = !IS_WINDOWS || /\.(exe|com|cmd|bat)$/i.test(command);
  const endings = hasEnding ? [""] : (variable("PATHEXT") ?? ".COM;.EXE;.BAT;.CMD").split(";").filter(Boolean);
  return folders.flatMap((folder) => endings.map((end) => resolve(cwd || ".", folder.replaceAll('"', ""), command + end)));
}

function isFile(file) {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

module.exports = { isNode, startsOnlyNode };
