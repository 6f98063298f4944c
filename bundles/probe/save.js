import { renameSync, writeFileSync } from "node:fs";

/** Write by rename, so that the caller never reads half a file. Windows refuses while the caller has it open. */
export function save(file, value) {
  writeFileSync(`${file}.part`, JSON.stringify(value));
  for (let triesLeft = 50; ; triesLeft--) {
    try {
      return renameSync(`${file}.part`, file);
    } catch (error) {
      if (!triesLeft || !["EPERM", "EACCES", "EBUSY"].includes(error.code)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
  }
}
