// Drives an installation's own js-yaml, and notes the line of every key and item.
function readYaml(text) {
  const expression = new jsyaml.Type("tag:yaml.org,2002:js", {
    kind: "scalar",
    resolve: (data) => typeof data === "string",
    construct: (data) => ({ __jsExpr: data }),
  });
  const lines = new Map();
  const open = [{ children: [] }];
  const filler = /(?:[ \t\r\n]|#[^\r\n]*)*/y;

  // A node opens before the blank lines and comments that precede it.
  function startLine(input, node) {
    filler.lastIndex = node.start;
    return node.line + filler.exec(input)[0].split(/\r\n|\r|\n/).length;
  }

  function beforeColon(input, node) {
    filler.lastIndex = node.end;
    filler.exec(input);
    return input[filler.lastIndex] === ":";
  }

  function record(input, node) {
    const table = new Map();
    const { result, children } = node;
    if (Array.isArray(result)) {
      let next = 0;
      result.forEach((item, index) => {
        const child = children[next];
        table.set(index, startLine(input, child ?? node));
        if (child && Object.is(child.result, item)) next += 1;
        else if (child && item !== null) next += beforeColon(input, child) ? 2 : 1; // [key: value]
      });
    } else {
      for (let index = 0; index < children.length; index += 1) {
        const child = children[index];
        const key = keyText(child.result);
        if (Object.hasOwn(result, key) && !table.has(key)) table.set(key, startLine(input, child));
        if (beforeColon(input, child)) index += 1;
      }
    }
    lines.set(result, table);
  }

  function keyText(key) {
    const one = (part) => (typeof part === "object" && part !== null ? "[object Object]" : part);
    return String(Array.isArray(key) ? key.map(one) : one(key));
  }

  function listener(event, state) {
    if (event === "open") {
      open.push({ start: state.position, line: state.line, children: [] });
      return;
    }
    const node = open.pop();
    node.result = state.result;
    node.end = state.position;
    const isContainer = state.kind === "mapping" || state.kind === "sequence";
    if (isContainer && !lines.has(node.result)) record(state.input, node);
    node.children = null;
    open.at(-1).children.push(node);
  }

  let root;
  try {
    root = jsyaml.load(text, { schema: jsyaml.JSON_SCHEMA.extend(expression), listener });
  } catch (error) {
    if (error.name !== "YAMLException") throw error;
    return JSON.stringify({ reason: error.reason, line: error.mark?.line, column: error.mark?.column });
  }

  return flatDocument(root, lines);
}
