// Gives the agent the skill in skill.md, with commands that name this very dsh, home and profile.

import { quietly } from "./quietly.js";

const fs = process.getBuiltinModule?.("node:fs");

const DESCRIPTION =
  "Find out why a tool, plugin, MCP server or skill of this agent (DeepSeek Harness, dsh) is missing or broken, " +
  "or what changed in its configuration. 排查 dsh 的工具或插件为什么缺失、不可用。";

/** The row does not wait for the `skills` service, since a profile may have none. */
export function offerSkill(ctx, setting) {
  const skill = { name: "dshconf", description: DESCRIPTION, source: "bundled", content: skillText(setting) };
  let withdraw;
  const offer = quietly(() => {
    withdraw?.(); // dsh would complain of a second one
    withdraw = ctx.get("skills")?.register(skill);
  });
  ctx.on("internal/service", (name) => void (name === "skills" && offer()), { global: true });
  offer();
}

function skillText({ command, profile, home, runtime }) {
  const words = (list) => list.map(quoted).join(" ");
  const fills = {
    DSHCONF: (process.platform === "win32" ? "& " : "") + words(command),
    PROFILE: quoted(profile),
    WHERE: words(["--home", home, "--runtime", runtime]),
  };
  const text = fs.readFileSync(new URL("skill.md", import.meta.url), "utf8");
  return text.replace(/<(DSHCONF|PROFILE|WHERE)>/g, (_, name) => fills[name]);
}

/** The agent's shell is PowerShell on Windows, and bash elsewhere. */
function quoted(word) {
  if (/^[\w/-]+$/.test(word)) return word;
  if (process.platform === "win32") return `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`;
  return `'${word.replaceAll("'", "'\\''")}'`;
}
