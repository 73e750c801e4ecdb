"""Brings forecasters of formats 1 and 2 up to date."""

from seqfw.migrations import OldRun


def migrate(run: OldRun) -> None:
    for part in run.parts("forecast"):
        if run.fitted.get(f"{part.place}/series"):  # the first release's is another model
            part.options["type"] = "forecast-1"
            for option in part.options.keys() - {"type", "horizon", "window", "targets", "dropout"}:
                del part.options[option]
        elif found := run.fitted.get(f"{part.place}/forecaster"):
            # Only a column that was never negative could be put in logarithms.
            found.setdefault("signed", ~found["scaling"]["logs"][: len(found["labels"]), 0])
