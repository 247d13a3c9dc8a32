"""A section that follows a panel's nodules and its selection."""

from typing import Protocol

from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.widgets.section import Host, Section


class NoduleHost(Host, Protocol):
    def give_selection_to(self, section: "NoduleSection") -> None: ...


class NoduleSection(Section):
    """A panel has one selection: a nodule of its list, or else something in a section, as of the prior scan."""

    def __init__(self, host: NoduleHost) -> None:
        super().__init__(host.activity)
        self.host = host
        self.store: PleuraStore | None = None
        self.nodule: SceneNodule | None = None
        self.widget.connect("contentsCollapsed(bool)", self.slot(self.update))

    def show(self, store: PleuraStore | None, nodule: SceneNodule | None) -> None:
        """Follow the panel. `nodule` is the selected one, or None while there is none or it is out of date."""
        self.store, self.nodule = store, nodule
        self.slot(self.update)()

    def update(self) -> None:
        """Bring the widgets in line with the scene. A closed section should start no work."""

    @property
    def has_selection(self) -> bool:
        return False

    def release_selection(self) -> None:
        """Deselect anything of the section's own, since the reader has chosen something else."""
