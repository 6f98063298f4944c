// Writes a parsed value as flat JSON, with a line for every key and item. `lines` maps a container to those of its keys.
// Containers are listed once and referred to by number, so aliases keep their identity and never expand here.
function flatDocument(root, lines) {
  const numbers = new Map();
  const containers = [];
  let aliased = false;
  function encode(value) {
    if (value === undefined) return [];
    if (typeof value === "number") return ["number", Object.is(value, -0) ? "-0" : String(value)];
    if (typeof value !== "object" || value === null) return value;
    if (numbers.has(value)) aliased = true;
    else numbers.set(value, containers.push(value) - 1);
    return ["container", numbers.get(value)];
  }
  const encodedRoot = encode(root);
  const encoded = [];
  for (const container of containers) {
    const isList = Array.isArray(container);
    const pairs = isList ? [...container.entries()] : Object.entries(container);
    encoded.push([isList, pairs.map(([key, value]) => [key, encode(value), lines.get(container)?.get(key) ?? null])]);
  }
  return JSON.stringify({ root: encodedRoot, containers: encoded, aliased });
}
