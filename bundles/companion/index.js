// The companion: has dshconf record each state that works, and gives the agent a skill.
//
// It must be harmless on every version of dsh. So it imports none of dsh's packages, injects no service, prints
// nothing, and gives up on any error. dsh exits on an error that nobody catches, so every callback goes through `quietly`.

import { quietly } from "./quietly.js";
import { recordStart } from "./record.js";
import { readSetting } from "./setting.js";
import { offerSkill } from "./skill.js";

export const name = "dshconf-companion";

export function apply(ctx) {
  quietly(() => {
    const setting = readSetting(ctx);
    if (!setting) return;
    // Releases after 0.2.2-rc.2 keep the root under a symbol, and throw when `root` is read.
    const root = ctx[Symbol.for("cordis.root")] ?? ctx.root;
    quietly(() => offerSkill(ctx, setting))();
    quietly(() => recordStart(root, setting, ctx.fiber?.entry?.parent))();
  })();
}
