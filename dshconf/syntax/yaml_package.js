// Drives an installation's own `yaml` package. `sourceOf` gives the text of one of its files.
const modules = new Map([
  ["process", { env: {} }],
  ["buffer", {}],
]);

function load(path) {
  if (!modules.has(path)) {
    const exports = {};
    modules.set(path, exports);
    const require = (name) => load(name.startsWith(".") ? beside(path, name) : name);
    new Function("exports", "require", sourceOf(path))(exports, require);
  }
  return modules.get(path);
}

function beside(path, name) {
  const parts = path.split("/").slice(0, -1);
  for (const part of name.split("/")) {
    if (part === "..") parts.pop();
    else if (part !== ".") parts.push(part);
  }
  return parts.join("/");
}

const yaml = load("index.js");
const EXPRESSION = { tag: "tag:yaml.org,2002:js", resolve: (source) => ({ __jsExpr: source }) };

// The package's own messages may quote the text, which can be a secret. These are the words that causes.py knows.
const REASONS = {
  DUPLICATE_KEY: "duplicated mapping key",
  MULTIPLE_DOCS: "expected a single document",
  BAD_DQ_ESCAPE: "unknown escape sequence",
  BAD_INDENT: "bad indentation",
  BLOCK_AS_IMPLICIT_KEY: "bad indentation of a mapping entry",
  MULTILINE_IMPLICIT_KEY: "bad indentation, or a key without its colon",
};

function reasonOf({ code, message }) {
  const quote = /^Missing closing (["'])quote/.exec(message);
  if (code === "TAG_RESOLVE_FAILED") return `unknown tag !<${message.split(" ").at(-1)}>`;
  if (quote) return `the text ends within a ${quote[1] === '"' ? "double" : "single"} quoted value`;
  return REASONS[code] ?? code.toLowerCase().replaceAll("_", " ");
}

function readYaml(text) {
  const lineCounter = new yaml.LineCounter();
  const refusal = (reason, offset) => {
    const { line, col } = lineCounter.linePos(offset);
    return JSON.stringify({ reason, line: line - 1, column: col - 1 });
  };
  const dialect = globalThis.readsPatches ? { schema: "core", customTags: [EXPRESSION] } : {};
  const document = yaml.parseDocument(text, { lineCounter, ...dialect, prettyErrors: false, logLevel: "error" });
  const [first] = [...document.errors, ...(globalThis.readsPatches ? document.warnings : [])];
  if (first) {
    // A line that is indented too far joins the value above it, and is found only where that starts.
    const hasJoined = document.errors.find(({ code }) => code === "MULTILINE_IMPLICIT_KEY");
    const isSamePlace = hasJoined?.pos[0] === first.pos[0] && /^[ \t]*[^\s]/.test(text.slice(first.pos[0]));
    const isValue = isSamePlace && /[:-] +$/.test(text.slice(Math.max(0, first.pos[0] - 200), first.pos[0]));
    return refusal(reasonOf(first), isValue ? hasJoined.pos[1] : first.pos[0]);
  }
  let root;
  try {
    root = document.toJS();
  } catch {
    let offset = 0;
    yaml.visit(document, { Alias: (_, alias) => void (offset ||= alias.resolve(document) ? 0 : alias.range[0]) });
    return refusal("an alias that is not defined, or is used too often", offset);
  }
  const lines = new Map();
  const lineOf = (node) => lineCounter.linePos(node?.range?.[0] ?? 0).line;
  (function record(node, value) {
    if (!yaml.isCollection(node) || typeof value !== "object" || value === null) return;
    const table = new Map();
    lines.set(value, table);
    node.items.forEach((item, index) => {
      const key = yaml.isMap(node) ? String(item.key?.value ?? "") : index;
      table.set(key, lineOf(item?.key ?? item));
      record(yaml.isMap(node) ? item.value : item, value[key]);
    });
  })(document.contents, root);
  return flatDocument(root, lines);
}
