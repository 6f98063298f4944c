"""The key under which a profile is remembered."""

from dshconf.installation.home.stack import Stack


def profile_key(stack: Stack) -> list[str]:
    return [str(stack.selection.home), stack.profile.name]
