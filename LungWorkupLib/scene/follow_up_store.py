"""Which of a volume's nodules is which of a prior volume's, in the scene. Each volume keeps its own nodules."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from lungworkup.schema.change import Prior, check_days, check_verdict, kept, prior_record
from lungworkup.schema.errors import InputError
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Node

ATTRIBUTE, PRIOR_ROLE = "LungWorkup.FollowUp", "LungWorkup.PriorVolume"
COMPARE_AGAIN = "an outline or the solid threshold has changed since the scans were compared"


@dataclass(frozen=True)
class SceneLink:
    """Segment IDs, and where the nodule is or would be in each scan's LPS. `verdict` is the reader's, on growth."""

    prior: str | None
    current: str | None
    prior_point: Sequence[float] | None
    current_point: Sequence[float] | None
    why_not_compared: str = ""
    by_reader: bool = False
    verdict: str | None = None


class FollowUpStore:
    def __init__(self, nodules: NoduleStore) -> None:
        self._nodules = nodules

    @property
    def prior(self) -> NoduleStore | None:
        volume = node.GetNodeReference(PRIOR_ROLE) if (node := self._nodules.segmentation) else None
        return NoduleStore(volume) if volume else None

    @property
    def days(self) -> float:
        return self._nodules.read_record(ATTRIBUTE)["days"]

    @days.setter
    def days(self, days: float) -> None:
        check_days(days)
        self._nodules.write_record(ATTRIBUTE, self._nodules.read_record(ATTRIBUTE) | {"days": days})

    @property
    def cautions(self) -> list[str]:
        return self._nodules.read_record(ATTRIBUTE)["cautions"] if self.prior else []

    def links(self) -> list[SceneLink]:
        """List a link for each of this volume's nodules, in order, and then for each that only the prior has.

        Deleting one of this volume's nodules drops its pair; it does not make it vanish.
        """
        alone = [link for link in self._stored_links() if link.current is None and self._is_usable(link.prior)]
        return [*filter(None, map(self.link_of, self._nodules.ids)), *alone]

    def link_of(self, segment_id: str) -> SceneLink | None:
        if self.prior is None:
            return None
        link = next((link for link in self._stored_links() if link.current == segment_id), None)
        if link is None:
            return SceneLink(None, segment_id, None, None, COMPARE_AGAIN)
        if link.prior and not self._is_usable(link.prior):
            return replace(link, prior=None, why_not_compared=COMPARE_AGAIN)
        return link

    def prior_of(self, link: SceneLink) -> Prior:
        findings = self.prior.nodule(link.prior).findings if self.prior and link.prior else None
        values = kept(findings) if findings else None
        return prior_record(self.days, values, link.why_not_compared, link.verdict)

    def record(self, prior: Node, days: float, links: list[SceneLink], cautions: list[str]) -> None:
        self._nodules.write_record(ATTRIBUTE, {"days": days, "links": list(map(asdict, links)), "cautions": cautions})
        self._nodules.node().SetNodeReferenceID(PRIOR_ROLE, prior.GetID())

    def forget(self) -> None:
        if node := self._nodules.segmentation:
            node.SetNodeReferenceID(PRIOR_ROLE, None)
            node.RemoveAttribute(ATTRIBUTE)
            node.Modified()

    def set_pair(self, prior_id: str | None, current_id: str | None) -> None:
        """State that these are one nodule. With one of them None, the other is new or has vanished."""
        if (
            (prior := self.prior) is None
            or prior_id not in (None, *prior.ids)
            or current_id not in (None, *self._nodules.ids)
        ):
            raise InputError("Only nodules of two scans that have been compared can be paired.")
        links, pair = [], SceneLink(prior_id, current_id, None, None, by_reader=True)
        for link in self._stored_links():
            gives_prior, gives_current = prior_id and link.prior == prior_id, current_id and link.current == current_id
            if gives_prior or gives_current:
                pair = replace(pair, prior_point=link.prior_point, current_point=link.current_point)
                link = replace(link, why_not_compared="the reader has parted it from its match")
                link = replace(link, by_reader=False, verdict=None)
                link = replace(link, prior=None if gives_prior else link.prior)
                link = replace(link, current=None if gives_current else link.current)
            links.append(link)
        links = [link for link in [*links, pair] if link.prior or link.current]
        self.record(prior.scan.volume, self.days, links, self.cautions)

    def set_verdict(self, segment_id: str, verdict: str | None) -> None:
        """State that a paired nodule has grown, is stable or has shrunk. None goes back to what is measured.

        This confirms the pair, which a new comparison then keeps.
        """
        if verdict is not None:
            check_verdict(verdict)
        prior, pair = self.prior, self.link_of(segment_id)
        if prior is None or pair is None or pair.prior is None:
            raise InputError("Only a nodule that is paired with one on the prior scan can be judged for growth.")
        judged = replace(pair, verdict=verdict, by_reader=True)
        links = [judged if link.current == segment_id else link for link in self._stored_links()]
        self.record(prior.scan.volume, self.days, links, self.cautions)

    def _stored_links(self) -> list[SceneLink]:
        return [SceneLink(**link) for link in self._nodules.read_record(ATTRIBUTE)["links"]] if self.prior else []

    def _is_usable(self, prior_id: str | None) -> bool:
        prior = self.prior
        if prior is None or prior_id is None or prior_id not in prior.ids:
            return False
        if prior.solid_threshold_hu != self._nodules.solid_threshold_hu:
            return False
        return prior.nodule(prior_id).findings is not None and prior.is_current(prior_id)
