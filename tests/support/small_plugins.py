"""Small third-party plugins whose tools only a boot can list, and a profile to put them in."""

import json

PROFILE, APP = "mine", "@deepseek-ai/dsh-sdk-minimal"


def source(*tools, inject=(), first=""):
    """A plugin that runs `first`, then registers tools under names that its source does not spell."""
    return f"""
        export const inject = {json.dumps(["tools", *inject])}
        export function apply(ctx, config) {{
          {first}
          for (const backwards of {json.dumps([tool[::-1] for tool in tools])}) ctx.tools.register({{
            name: [...backwards].reverse().join(''), description: 'A tool.',
            parameters: {{ type: 'object', properties: {{}} }},
            output: {{ schema: {{ type: 'string' }}, render: () => [] }}, execute: async () => 'done',
          }})
        }}
    """


def install(box, name, code, *patches, profile=PROFILE, **fields):
    """Install a bundle that mounts its own plugin, in a row named like it."""
    patch = [{"insert": [{"id": name, "name": name}]}, *patches]
    return box.bundle(profile, name, patch, {"index.js": code}, **fields)


def listed(box, *names, **fields):
    box.profile(PROFILE, [APP, *names], **fields)


def plugins(box, *options, profile=PROFILE, **env):
    return {plugin["name"]: plugin for plugin in box.json("plugins", profile, *options, **env)["plugins"]}


def states(box, *options, **env):
    return {name: plugin["state"] for name, plugin in plugins(box, *options, **env).items()}
