"""The parts of `python -m benchmarks.speed` that run inside Slicer."""

import json
import time
from functools import partial
from itertools import islice
from pathlib import Path

import slicer
from driver import drag, open_panel, open_section, pause, red_view

from benchmarks.speed.in_script import ScriptSteps
from benchmarks.speed.loop import cases_in_a_loop, worker_megabytes
from benchmarks.speed.timing import DAYS, Case, Timing, megabytes, seconds_of, step_of, warm_seconds
from LungWorkupLib.application import shared_worker


def until(panel, is_done=None):
    """Lets the application run until then, or by default until the panel has nothing left to do."""
    deadline = time.monotonic() + 200
    pause(0)
    while not (is_done() if is_done else panel.is_settled):
        assert time.monotonic() < deadline, panel.activity.message.text
        assert not (is_done and panel.is_settled), panel.activity.message.text
        pause(0.002)


class PanelSteps:
    """Each ends when its result is in the panel. The scene is set up as for a script."""

    def __init__(self, case, volume):
        self.case, self.volume, self.script = case, volume, ScriptSteps(case, volume)

    def read(self, watch):
        slicer.util.selectModule("Data")
        self.volume.GetImageData().Modified()
        with watch:
            slicer.util.selectModule("NoduleRisk")
            until(slicer.util.getModuleWidget("NoduleRisk").panel)

    def measurements(self, watch):
        panel = self._showing(None)
        self._click(panel, watch, lambda: panel.list.selected)

    def prediction(self, watch):
        panel = self._showing(None)
        self._click(panel, watch, lambda: panel.sections["risk"].confirm_button.enabled)

    def pleura(self, watch):
        self.script.start_over()
        panel = self._showing(None, "PleuraFindings")
        self.script.outline_once()
        assert not panel.list.selected
        with watch:
            until(panel, lambda: panel.list.selected and panel.list.selected.pleura)

    def radiomics(self, watch):
        self.script.outline_once()
        panel = self._showing(None)
        with watch:
            panel.sections["radiomics"].is_open = True
            assert not panel.is_settled
            until(panel)
        assert panel.sections["radiomics"].tree.widget.topLevelItemCount
        panel.sections["radiomics"].is_open = False

    def report(self, watch, dicom=False):
        """What the button does between asking for a folder and opening a browser."""
        self.script.outline_once()
        panel = self._showing(None)
        with watch:
            panel.activity.watch(future := panel.logic.start_export(self.volume, self.case.out, dicom=dicom))
            until(panel, future.done)
        future.result()

    def dicom(self, watch):
        self.report(watch, dicom=True)

    def search(self, watch):
        self.script.start_over()
        panel = self._showing(None)
        with watch:
            panel.ui.findButton.click()
            until(panel, lambda: not panel.candidates.is_searching and panel.list.current)
        assert panel.list.current.candidate, panel.activity.message.text

    def follow_up(self, watch):
        prior = self.script.prior_without_nodules()
        section = (panel := self._showing("follow_up")).sections["follow_up"]
        section.prior_selector.setCurrentNode(prior)
        section.days_box.value = DAYS
        with watch:
            section.compare_button.click()
            until(panel)
        assert self.script.store.follow_up.links()[0].prior, panel.activity.message.text

    def bone(self, watch):
        panel = self._showing(None, "BoneMetSeg")
        with watch:
            panel.ui.searchButton.click()
            until(panel)
        assert panel.store.search, panel.activity.message.text

    def _showing(self, name, module="NoduleRisk"):
        """The panel on the volume, with that section open."""
        panel = open_panel(module)
        panel.ui.volumeSelector.setCurrentNode(self.volume)
        if module == "NoduleRisk":
            open_section(panel, name or "correction")
        until(panel)
        return panel

    def _click(self, panel, watch, is_done):
        self.script.start_over()
        if not panel.ui.clickButton.checked:
            panel.ui.clickButton.click()
        red_view().mrmlSliceNode().JumpSliceByCentering(*self.case.ras)
        until(panel)
        assert not is_done()
        interactor = red_view().sliceView().interactor()
        observer = interactor.AddObserver("LeftButtonPressEvent", watch.restart, 1000)
        with watch:
            drag(self.case.point, self.case.point, scroll=False)
            until(panel, is_done)
        interactor.RemoveObserver(observer)


def timed(steps_class, out):
    """A scan gets a new worker. Memory is Slicer's and the worker's together, each at its highest so far."""
    plan, result = json.loads((out / "plan.json").read_text()), []
    for case in (Case(**case) for case in plan["cases"]):
        if slicer.util.mainWindow():
            slicer.util.selectModule("Data")
        slicer.mrmlScene.Clear()
        shared_worker().stop()
        steps = steps_class(case, slicer.util.loadVolume(str(min(Path(case.ct).glob("*.dcm")))))
        result.append(timings := {})
        for feature in plan["features"]:
            if step := step_of(steps, feature):
                cold, warm = seconds_of(step), warm_seconds(step)
                peak_mb = megabytes(peak=True) + worker_megabytes(shared_worker(), peak=True)
                timings[feature] = vars(Timing(cold, warm, peak_mb))
    (out / "result.json").write_text(json.dumps(result))


def each_feature_is_timed_in_a_script(_, out):
    timed(ScriptSteps, out)


def each_feature_is_timed_in_a_panel(_, out):
    timed(PanelSteps, out)


def cases_follow_in_a_loop(_, out):
    plan = json.loads((out / "plan.json").read_text())
    case = Case(**plan["cases"][0])
    let_work = partial(until, open_panel()) if slicer.util.mainWindow() else slicer.app.processEvents
    loop = cases_in_a_loop(shared_worker(), partial(slicer.util.loadVolume, case.ct), case.ras, let_work)
    (out / "result.json").write_text(json.dumps(list(map(vars, islice(loop, plan["count"])))))
