"""Runs functions of the *scenarios.py files inside Slicer, and exits with their outcome."""

import faulthandler
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

import qt
import slicer

HERE = Path(__file__).parent
sys.path.append(str(HERE))


def main():
    # A dialog that nobody answers must not leave Slicer running.
    faulthandler.dump_traceback_later(540, exit=True, file=sys.__stderr__)
    try:
        for index, name in enumerate(os.environ["SCENARIO"].split()):
            if index:
                slicer.mrmlScene.Clear()
            (home,) = (
                file for file in HERE.glob("*scenarios.py") if f"def {name}(" in file.read_text(encoding="utf-8")
            )
            getattr(import_module(home.stem), name)(os.environ["SCENARIO_CT"], Path(os.environ["SCENARIO_OUT"]))
    except BaseException:
        traceback.print_exc()
        slicer.util.exit(1)
    else:
        print("Scenario passed")
        slicer.util.exit(0)


qt.QTimer.singleShot(0, main)
