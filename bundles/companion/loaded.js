// A digest of the rows that dsh has loaded. `loaded_digest` in dshconf makes the same of the rows in the files.

export function loadedDigest(rows) {
  const words = rows.flatMap(rowWords);
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(words.join("\n")).digest("hex");
}

/** dsh makes up ids, and turns names into addresses. On 0.1.0 it also sets the folders of its presets. */
function rowWords({ id, name, config, ...rest }) {
  if (rest.group && Array.isArray(config)) return [...valueWords(rest), ...config.flatMap(rowWords)];
  return valueWords({ ...rest, config: id === "agent-presets" ? { ...config, roots: null } : config });
}

function valueWords(value) {
  if (value === null || typeof value !== "object") return [String(value)];
  if (Array.isArray(value)) return ["[", ...value.flatMap(valueWords), "]"];
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return ["{", ...keys.sort().flatMap((key) => [key, ...valueWords(value[key])]), "}"];
}
