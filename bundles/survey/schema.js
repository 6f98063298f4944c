// Turns a plugin's Schemastery config into JSON Schema. It may accept too much, never too little.

const LONGEST_DEFAULT = 48;
const PROSE_OR_ADDRESS = /\s|:\/\//;
const DEEPEST = 8;

/** Null if the plugin has no schema, or one of another library. */
export function jsonSchema(config, isPortable) {
  return config?.["~standard"]?.vendor === "schemastery" ? convert(config, [], isPortable) : null;
}

// Schemastery reads null as absent: it takes the default, and fails only if the key is required.
function convert(node, above, isPortable) {
  if (!node || above.includes(node) || above.length > DEEPEST || node.meta?.loose) return {};
  const schema = shape(node, (child) => convert(child, [...above, node], isPortable));
  const fallback = node.meta?.default;
  // dsh's UI, and its import of settings.yaml, can change only such keys.
  if (node.meta?.volatile) schema.volatile = true;
  if (Array.isArray(fallback) && fallback.length && fallback.every((item) => item?.id))
    schema.defaultIds = fallback.map(({ id }) => id);
  // A list of addresses is one of mirrors to download from. They get no data of the user's, and are not recorded.
  if ([fallback].flat().some((url) => typeof url === "string" && /^(https?|wss?):\/\//.test(url)))
    schema.defaultOrigins = Array.isArray(fallback) ? [] : [new URL(fallback).origin];
  const text = JSON.stringify(fallback) ?? "null";
  const isWorthKeeping =
    !["null", "{}", "[]"].includes(text) && text.length <= LONGEST_DEFAULT && !PROSE_OR_ADDRESS.test(text);
  return isWorthKeeping && isPortable(text) ? { ...schema, default: JSON.parse(text) } : schema;
}

function shape(node, inner) {
  const { min, max, step, pattern } = node.meta ?? {};
  const bounds = (low, high) => ({
    ...(Number.isFinite(min) ? { [low]: min } : {}),
    ...(max < Number.MAX_SAFE_INTEGER ? { [high]: max } : {}),
  });
  switch (node.type) {
    case "boolean":
      return { type: "boolean" };
    case "const":
      return { enum: [node.value ?? null] };
    case "number":
      return { type: step === 1 && Number.isInteger(min ?? 0) ? "integer" : "number", ...bounds("minimum", "maximum") };
    case "string": {
      // Python must read the pattern as JavaScript does.
      const isPlain = pattern && !pattern.flags?.replace("u", "") && !/\\[pPu]|\(\?</.test(pattern.source);
      return { type: "string", ...bounds("minLength", "maxLength"), ...(isPlain ? { pattern: pattern.source } : {}) };
    }
    case "array": {
      const { minItems, ...rest } = bounds("minItems", "maxItems");
      const lower = minItems && node.inner?.meta?.default == null ? { minItems } : {};
      return { type: "array", items: inner(node.inner), ...lower, ...rest };
    }
    case "dict":
      return { type: "object", additionalProperties: inner(node.inner) };
    case "object":
      return objectShape(Object.entries(node.dict ?? {}), inner);
    case "union": {
      const branches = node.list.map(inner);
      return branches.every((branch) => branch.enum)
        ? { enum: branches.flatMap((branch) => branch.enum) }
        : { anyOf: branches };
    }
    case "intersect":
      return node.list.every((part) => part.type === "object")
        ? objectShape(
            node.list.flatMap((part) => Object.entries(part.dict)),
            inner,
          )
        : { allOf: node.list.map(inner) };
    case "transform":
      return inner(node.inner);
    case "never":
      return { enum: [null] };
    default:
      return {};
  }
}

function objectShape(entries, inner) {
  const required = entries.filter(([, child]) => !acceptsAbsence(child)).map(([key]) => key);
  const properties = Object.fromEntries(entries.map(([key, child]) => [key, inner(child)]));
  return { type: "object", properties, ...(required.length ? { required } : {}) };
}

// A nested object defaults to `{}`, so it is required too if one of its keys is.
function acceptsAbsence(node) {
  try {
    node(undefined);
    return true;
  } catch {
    return false;
  }
}

/** The top-level keys of a config; for a choice of shapes, those of the first. */
export function topLevel(schema) {
  const object = schema?.anyOf?.[0] ?? schema?.allOf?.[0] ?? schema;
  return { properties: object?.properties ?? {}, required: object?.required ?? [] };
}

/** Some value that the schema accepts. */
export function example(schema) {
  if (schema.enum) return schema.enum[0];
  if (schema.anyOf) return example(schema.anyOf[0]);
  switch (schema.type) {
    case "boolean":
      return false;
    case "integer":
    case "number":
      return Math.min(Math.max(schema.minimum ?? 0, 1000), schema.maximum ?? Infinity);
    case "array":
      return schema.minItems ? [example(schema.items)] : [];
    case "object":
      return Object.fromEntries((schema.required ?? []).map((key) => [key, example(schema.properties[key])]));
    default:
      return "example";
  }
}
