"""`dshconf profiles`."""

from dshconf.check.run import check
from dshconf.cli.options import FormatOption, with_run
from dshconf.cli.run import Run
from dshconf.errors import DshconfError
from dshconf.findings import advice, notice
from dshconf.hints import Command
from dshconf.installation.home.profiles import profile_names
from dshconf.report.profiles import Listing, profiles_json, profiles_text


@with_run()
def command(run: Run, format: FormatOption = "text") -> None:
    """List the home's profiles and the shipped ones, with their bundles and what `check` makes of each."""
    home = run.selection("").home
    listings = [_listing(run, name, str(home / "profiles" / name)) for name in profile_names(home, run.found_runtime)]
    if format == "json":
        run.print_json(profiles_json(listings, run.show))
    else:
        run.print(profiles_text(listings, run.show))
        if ailing := next((item for item in listings if item.health not in ("ok", "unchecked")), None):
            run.tell(advice("profiles", ("for the details, run: ", Command("check", profile=ailing.name))))


def _listing(run: Run, name: str, directory: str) -> Listing:
    try:
        inspection = run.inspect(name, thorough=True)
        return Listing(name, directory, inspection.stack, check(inspection))
    except DshconfError as error:
        run.tell(notice("profiles", f"{name} was not checked: {error.findings[0].message}"))
        return Listing(name, directory, None)
