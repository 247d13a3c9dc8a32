"""What a section of the NoduleRisk panel is given, and what it is told."""

from typing import TYPE_CHECKING

from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.widgets.section import Section

if TYPE_CHECKING:
    from NoduleRiskLib.panel import NoduleRiskPanel


class NoduleSection(Section):
    def __init__(self, panel: "NoduleRiskPanel") -> None:
        super().__init__(panel.activity)
        self.panel, self.logic = panel, panel.logic
        self.store: PleuraStore | None = None
        self.nodule: SceneNodule | None = None
        self.widget.connect("contentsCollapsed(bool)", self.slot(self.update))

    def show(self, store: PleuraStore | None, nodule: SceneNodule | None) -> None:
        self.store, self.nodule = store, nodule
        self.slot(self.update)()

    def update(self) -> None:
        """Bring the widgets in line with the scene. A closed section should start no work."""
