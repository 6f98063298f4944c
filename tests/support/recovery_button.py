"""Press the desktop app's recovery button: the runtime's own function does the work."""

import json

from folders import node_folder, unpacked


def press(box, profile, bundles):
    """Return the backup, if there was a patch."""
    module = (unpacked() / "@deepseek-ai/dsh-app-boot/lib/index.js").as_uri()
    arguments = ", ".join(map(json.dumps, ("dsh", str(box.home / "profiles" / profile), bundles)))
    script = f"const boot = await import({json.dumps(module)}); console.log(boot.sanitizeProfile({arguments}) ?? '')"
    done = box.run([node_folder() / "node", "--input-type=module", "-e", script])
    assert done.returncode == 0, done.stderr
    return box.root / done.stdout.strip() if done.stdout.strip() else None
