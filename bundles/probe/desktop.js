// Boots the desktop profile, which the dsh command refuses, through the function that the desktop app calls.
//
//   node desktop.js DSH_FOLDER --profile desktop [--patch FILE]... [--dump-config | APP ARGS]
//
// With --dump-config it only reads the files, and prints nothing unless dsh refuses one.

import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, , profile, ...args] = process.argv.slice(2);
const patchFiles = [];
while (args[0] === "--patch") patchFiles.push(args.splice(0, 2)[1]);

const { resolve } = createRequire(join(folder, "package.json"));
const load = (name) => import(pathToFileURL(resolve(name)).href);
const files = await load("@deepseek-ai/dsh-app-boot");
const boot = await load("@deepseek-ai/dsh/profile-boot");

try {
  if (args[0] === "--dump-config") {
    boot.prepareProfile(profile);
    files.loadOptionalPatches("dsh", boot.homePatchPath());
    for (const file of patchFiles) files.loadOverlayPatches("dsh", file);
  } else {
    await boot.runProfile({ environment: files.loadLayeredEnv("dsh"), profile, patchFiles, args });
  }
} catch (error) {
  console.error(error instanceof files.StartupError ? error.message : error);
  process.exit(1);
}
