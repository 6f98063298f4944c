/** Wrap `work` so that it neither throws nor rejects. The wrapper returns nothing, so dsh never waits for it. */
export function quietly(work) {
  return (...args) => {
    try {
      Promise.resolve(work(...args)).catch(() => {});
    } catch {
      // The companion does without, and dsh runs on.
    }
  };
}
