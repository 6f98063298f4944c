export const inject = ["tools"];
export function apply(ctx) {
  ctx.tools.register({ name: "extra_tool", description: "An example.", parameters: {}, execute() {} });
}
