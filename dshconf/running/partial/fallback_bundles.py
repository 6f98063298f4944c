"""The bundles to boot when the profile's own list, or some of them, cannot be used."""

from __future__ import annotations

from dshconf.composition.layers import Layer
from dshconf.errors import refusal
from dshconf.findings import Finding, Location, cause_of, notice
from dshconf.hints import phrase
from dshconf.installation.home.bundles import BundleLoader
from dshconf.installation.home.patch_files import PatchReader
from dshconf.installation.home.profiles import ListedBundle
from dshconf.installation.home.stack import Stack


def choose_bundles(stack: Stack, *, stock: bool) -> tuple[list[Layer], list[Finding]]:
    profile = stack.profile
    listed = [layer for layer in stack.layers if layer.kind == "bundle"]
    template = stack.runtime.stock_bundles(profile.name)
    notices = []
    if template and (profile.problem or stock):
        loader = BundleLoader(PatchReader(stack.runtime, stack.texts), profile, {})
        chosen = [loader.load(ListedBundle(name, Location(None, None))) for name in template]
    else:
        chosen = [
            layer
            for layer in listed
            if layer.status == "loaded" and (layer.is_shipped or not (stock or profile.problem))
        ]
    if profile.problem:
        cause = cause_of(profile.problem)
        if not chosen:
            message = f'{cause}, no shipped profile is called "{profile.name}", and no shipped bundle is legible in it'
            raise refusal(
                "cannot-recover",
                message,
                phrase(profile.problem.hint, ", or recover a shipped profile such as web"),
                profile.problem.location,
            )
        source = f'the shipped profile "{profile.name}"' if template else "the shipped bundles that are legible in it"
        notices.append(notice("manifest-fallback", f"{cause}; using {source}", location=profile.problem.location))
    elif not chosen:
        message = f'profile "{profile.name}" lists no {"shipped" if stock else "usable"} bundle, so nothing would boot'
        raise refusal(
            "cannot-recover",
            message,
            "recover a shipped profile such as web",
            Location(None, str(profile.manifest_file)),
        )
    names = {layer.name for layer in chosen}
    for layer in listed:
        if layer.name not in names:
            problem = layer.problems[0] if layer.problems else None
            reason = cause_of(problem) if problem else f'bundle "{layer.name}"'
            notices.append(notice("left-out", f"left out: {reason}", location=problem.location if problem else None))
    return chosen, notices
