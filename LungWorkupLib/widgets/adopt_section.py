"""The section that takes a user's own outlines as nodules."""

import qt
from slicer.i18n import tr as _

from lungworkup.schema.errors import InputError
from LungWorkupLib.nodule_logic import NoduleLogic
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segments import outline_ids
from LungWorkupLib.widgets.form_fields import TickList, show_row
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from LungWorkupLib.widgets.section import segmentation_box


class AdoptSection(NoduleSection):
    title = _("Take outlines from a segmentation")

    def __init__(self, host: NoduleHost, logic: NoduleLogic) -> None:
        super().__init__(host)
        self._logic = logic
        self._offered: dict[str, str] = {}
        self.source = segmentation_box(_("Your own outlines, a DICOM SEG, or a radiotherapy structure set."))
        self.segments = TickList(_("With none ticked, the tumours are taken, and organs and target volumes are not."))
        self.add_button = qt.QPushButton()
        self.form.addRow(_("From:"), self.source)
        self.form.addRow(_("Segments:"), self.segments.widget)
        self.form.addRow(self.add_button)
        self.source.connect("currentNodeChanged(vtkMRMLNode*)", self.slot(self.update))
        self.segments.list.itemChanged.connect(self.slot(self._name_button))
        self.add_button.clicked.connect(host.working(self._adopt))
        self.update()

    def update(self) -> None:
        source = self.source.currentNode()
        ids = outline_ids(source) if source else []
        names = {segment_id: source.GetSegmentation().GetSegment(segment_id).GetName() for segment_id in ids}
        if names != self._offered:
            self._offered = names
            self.segments.offer(names.values())
        show_row(self.form, self.segments.widget, bool(names))
        self.add_button.enabled = self.store is not None
        self._name_button()

    def _name_button(self) -> None:
        self.add_button.text = _("Add the ticked segments") if self.segments.chosen else _("Add its tumours")

    def _adopt(self, volume: Node) -> None:
        if (source := self.source.currentNode()) is None:
            raise InputError(_("Choose a segmentation to take outlines from."))
        rows = zip(self._offered, self.segments.items, strict=True)
        ticked = [segment_id for segment_id, item in rows if item.checkState() == qt.Qt.Checked]

        def taken(nodules: list[SceneNodule]) -> None:
            self.host.select(nodules[0].segment_id if nodules else None)

        self.activity.watch(self._logic.start_adopt(volume, source, ticked), self.host.unless_left(taken))
