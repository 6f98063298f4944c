// A plugin can end the process without a word, as a crash in native code does. Only a note made beforehand tells which.

import { around, definer } from "./hooks.js";
import { save } from "./save.js";

/** Keep the row in `file` for as long as its plugin starts, or loads a native module, without a pause. */
export function noteRunningRow(report, file) {
  const { root, acting } = report;
  const note = (row) => report.guard("progress", () => save(file, row));
  let isNoted = false;

  function noted(entry, call) {
    if (isNoted || !entry || acting.as(entry, () => acting.role()) !== "plugin") return call();
    isNoted = true;
    note({ id: String(entry.options.id), package: String(entry.options.name) });
    try {
      return call();
    } finally {
      isNoted = false;
      note(null);
    }
  }

  around(definer(root.fiber, "_execute"), "_execute", (fiber, call) => noted(fiber.entry, call));
  around(process, "dlopen", (_, call) => noted(acting.entry(), call));
}
