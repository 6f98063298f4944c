// Finds out which dsh and which profile are running, and where dshconf is.

const fs = process.getBuiltinModule?.("node:fs");
const path = process.getBuiltinModule?.("node:path");
const url = process.getBuiltinModule?.("node:url");

/** Return null if the dshconf that installed this bundle is gone. */
export function readSetting(ctx) {
  const { command, windowless, folder } = JSON.parse(fs.readFileSync(new URL("dshconf.json", import.meta.url), "utf8"));
  if (![command[0], windowless, folder].every((file) => path.isAbsolute(file) && fs.existsSync(file))) return null;
  const context = ctx.get("profileContext");
  const directory = path.resolve(context?.dir ?? url.fileURLToPath(ctx.baseUrl));
  return {
    command,
    windowless,
    directory,
    profile: context?.name ?? path.basename(directory),
    home: context?.home ?? path.resolve(directory, "..", ".."),
    runtime: installation(context),
  };
}

/** The path that `--runtime` takes for this dsh. A desktop app's archive is one file to any other program. */
function installation(context) {
  if (process.pkg) return process.execPath;
  const inside = context?.installAnchor ? path.dirname(context.installAnchor) : process.argv[1];
  return /^.*?\.asar(?=[\\/])/.exec(inside)?.[0] ?? process.resourcesPath ?? inside;
}
