"""`driver.py SCRIPT OUTCOME.json stock|mended`: runs a test's script and saves what came of it."""

import json
import os
import runpy
import sys
import traceback


def describe(error):
    return {
        "types": [kind.__name__ for kind in type(error).__mro__],
        "text": str(error),
        "log": getattr(error, "log", None),
        **(error.to_dict() if hasattr(error, "to_dict") else {}),
    }


def main(script, outcome_file, mode):
    sys.path[0] = os.getcwd()
    outcome = {}
    try:
        if mode == "mended":
            import torchmend  # noqa: F401
        outcome["result"] = runpy.run_path(script, run_name="__main__").get("result")
    except BaseException as error:
        traceback.print_exc()
        outcome["error"] = describe(error)
    if "torchmend" in sys.modules and (report := sys.modules["torchmend"].last_report()):
        outcome["report"] = report.to_dict()
    with open(outcome_file, "w") as file:
        json.dump(outcome, file, default=str)
    return int("error" in outcome)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
