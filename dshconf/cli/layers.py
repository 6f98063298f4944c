"""`dshconf layers`."""

from dshconf.cli.options import FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.report.layers import layers_json, layers_text


@with_run()
def command(run: Run, profile: ProfileArgument, format: FormatOption = "text") -> None:
    """List a profile's layers in order, and where each bundle was found. A broken layer is marked."""
    stack = run.inspect(profile).stack
    run.tell(*stack.notices)
    if format == "json":
        run.print_json(layers_json(stack, run.show))
    else:
        run.print(layers_text(stack, run.show))
