"""Regenerate the catalogs that ship in schemas/catalog, one for each runtime named, and their digests."""

from __future__ import annotations

import argparse
import json
import sys

from dshconf.base.errors import DshconfError
from dshconf.boot.measure.build_catalog import save_catalog, survey
from dshconf.fs.machine import Machine
from dshconf.plugins.web_page import known_pages_file, page_scripts, search_page
from dshconf.runtime.catalog import shipped_file
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.events import used_events
from dshconf.runtime.fingerprints import package_digests, tested_file
from dshconf.runtime.installation import Runtime


def record_digests(runtime: Runtime) -> None:
    """Make this installation a tested one. Its version needs an entry in the table of behaviours."""
    file = tested_file()
    entry = {"rules": runtime.digest, "packages": package_digests(runtime), "events": used_events(runtime)}
    save_catalog(json.dumps(json.loads(file.read_bytes()) | {runtime.version: entry}, indent=1) + "\n", file)


def record_page(runtime: Runtime) -> None:
    """Note what the scripts of its web page offer, which spares a first run the search through them."""
    file, scripts = known_pages_file(), page_scripts(runtime)
    page, digest = search_page(scripts), scripts.digest
    if page is None:
        return
    pages = json.loads(file.read_bytes())
    if not any(known["page"] == page._asdict() for known in pages):
        pages.append({"digests": [], "page": page._asdict()})
    for known in pages:  # the builds for different systems have other digests, and mostly the same page
        others = set(known["digests"]) - {digest}
        known["digests"] = sorted(others | {digest} if known["page"] == page._asdict() else others)
    save_catalog("[\n" + ",\n".join(json.dumps(known) for known in pages if known["digests"]) + "\n]\n", file)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtimes", nargs="*", metavar="RUNTIME", help="as for --runtime; default: the usual one")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit 1 if a catalog is stale")
    options = parser.parse_args()
    stale = False
    for given in options.runtimes or [None]:
        runtime = find_runtime(given, Machine.current())
        if not options.check:
            record_digests(runtime)
            record_page(runtime)
        result, file = survey(runtime), shipped_file(runtime.version)
        differs = not file.exists() or file.read_text(encoding="utf-8") != result.text
        stale |= differs
        if differs and not options.check:
            save_catalog(result.text, file)
        verdict = "unchanged" if not differs else "stale" if options.check else "written"
        print(f"{file.name}: {result.plugins} plugins, {verdict}")
        for name, reason in result.unobserved.items():
            print(f"  not observed: {name}: {reason.splitlines()[0]}")
    return int(stale and options.check)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except DshconfError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
