"""Explain, review and rescue the configuration of DeepSeek Harness (dsh).

The names in `__all__` are the public API. Each is imported on first use, since every command passes through here.
"""

TYPE_CHECKING = False  # type checkers take it as true, and importing `typing` would cost more than all of this

if TYPE_CHECKING:
    from dshconf.api.diagnosis import Diagnosis, DoctorFinding, DoctorRemedy, Health, ProfileHealth
    from dshconf.api.isolated import IsolatedHome
    from dshconf.api.loading import load, load_snapshot, load_template
    from dshconf.api.overlay import Overlay, js
    from dshconf.api.profile import Profile, Snapshot
    from dshconf.api.results import (
        Change,
        CheckVerdict,
        Comparison,
        Dropped,
        Error,
        Explanation,
        Finding,
        Location,
        Related,
        Report,
        Setting,
        Step,
        SummaryChange,
        Tool,
        Tools,
        UnverifiedRow,
        Why,
    )

    __version__: str
else:

    def __getattr__(name):
        if name == "__version__":
            from importlib.metadata import version

            return version(__name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"dshconf.api.{_MODULES.get(name, 'results')}"), name)

    def __dir__():
        return sorted({*__all__, "__version__", *(name for name in globals() if name.startswith("__"))})


_MODULES = {
    **dict.fromkeys(("Diagnosis", "DoctorFinding", "DoctorRemedy", "Health", "ProfileHealth"), "diagnosis"),
    "IsolatedHome": "isolated",
    "load": "loading",
    "load_snapshot": "loading",
    "load_template": "loading",
    "Overlay": "overlay",
    "js": "overlay",
    "Profile": "profile",
    "Snapshot": "profile",
}
__all__ = [
    "Change",
    "CheckVerdict",
    "Comparison",
    "Diagnosis",
    "DoctorFinding",
    "DoctorRemedy",
    "Dropped",
    "Error",
    "Explanation",
    "Finding",
    "Health",
    "IsolatedHome",
    "Location",
    "Overlay",
    "Profile",
    "ProfileHealth",
    "Related",
    "Report",
    "Setting",
    "Snapshot",
    "Step",
    "SummaryChange",
    "Tool",
    "Tools",
    "UnverifiedRow",
    "Why",
    "js",
    "load",
    "load_snapshot",
    "load_template",
]
