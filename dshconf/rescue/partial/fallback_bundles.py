"""The bundles to boot when the profile's own list, or some of them, cannot be used."""

from __future__ import annotations

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, Location, cause_of, notice
from dshconf.base.messages import either, msg
from dshconf.composition.layers import Layer
from dshconf.home.bundles import BundleLoader
from dshconf.home.patch_files import PatchReader
from dshconf.home.profiles import ListedBundle
from dshconf.home.stack import Stack


def choose_bundles(stack: Stack, *, stock: bool) -> tuple[list[Layer], list[Finding]]:
    profile = stack.profile
    listed = [layer for layer in stack.layers if layer.kind == "bundle"]
    template = stack.runtime.stock_bundles(profile.name)
    notices = []
    if template and (profile.problem or stock):
        loader = BundleLoader(PatchReader(stack.runtime, stack.texts), profile, {})
        chosen = [loader.load(ListedBundle(name, Location(None, None))) for name in template]
    else:
        only_shipped = stock or profile.problem
        chosen = [layer for layer in listed if layer.status == "loaded" and (layer.is_shipped or not only_shipped)]
    recover = msg("recover a shipped profile such as web")
    if problem := profile.problem:
        cause = cause_of(problem)
        if not chosen:
            message = msg(
                '{cause}, no shipped profile is called "{profile}", and no shipped bundle is legible in it',
                cause=cause,
                profile=profile.name,
            )
            raise refusal("cannot-recover", message, either([problem.hint, recover]), problem.location)
        message = msg("{cause}; using the shipped bundles that are legible in it", cause=cause)
        if template:
            message = msg('{cause}; using the shipped profile "{profile}"', cause=cause, profile=profile.name)
        notices.append(notice("manifest-fallback", message, location=problem.location))
    elif not chosen:
        message = msg('profile "{profile}" lists no usable bundle, so nothing would boot', profile=profile.name)
        if stock:
            message = msg('profile "{profile}" lists no shipped bundle, so nothing would boot', profile=profile.name)
        raise refusal("cannot-recover", message, recover, Location(None, str(profile.manifest_file)))
    names = {layer.name for layer in chosen}
    return chosen, [*notices, *(_left_out(layer) for layer in listed if layer.name not in names)]


def _left_out(bundle: Layer) -> Finding:
    if not bundle.problems:
        return notice("left-out", msg('left out: bundle "{name}"', name=bundle.name))
    problem = bundle.problems[0]
    return notice("left-out", msg("left out: {cause}", cause=cause_of(problem)), location=problem.location)
