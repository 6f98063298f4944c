export function apply(ctx, config) {
  ctx.provide('greeting', config.greeting);
}
