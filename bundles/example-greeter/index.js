import { defineTool } from "@deepseek-ai/dsh-tools";

export const inject = ["tools"];

export function apply(ctx, { greeting = "Hello", punctuation = "." } = {}) {
  ctx.tools.register(
    defineTool({
      name: "greet",
      description: "Greet someone by name.",
      parameters: { name: { type: "string", required: true, description: "Who to greet." } },
      output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
      execute: async ({ name }) => `${greeting}, ${name}${punctuation}`,
    }),
  );
}
