"""The search and the reader's decisions, which never make the reader wait for the worker."""

from concurrent.futures import Future

from slicer.i18n import tr as _

from lungworkup.schema.conclusion import NoduleBrief
from LungWorkupLib import application
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.candidate_store import Candidate, CandidateStore
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.section import Host
from NoduleRiskLib.rows import BEING_ACCEPTED, REJECTED, UNDECIDED, Row, nodule_name, numbered_candidates
from NoduleRiskLib.search_logic import SearchLogic


class Candidates:
    """`selected` is the segment ID of the candidate that the reader is at, if at one.

    `of_accepted` has, by the new nodule's segment ID, what the rules said of it as a candidate.
    """

    def __init__(self, host: Host, search: SearchLogic) -> None:
        self._host, self._search = host, search
        self.selected: str | None = None
        self.of_accepted: dict[str, NoduleBrief] = {}
        self._searching: Future[list[Candidate]] | None = None
        self._accepting: set[tuple[str, str]] = set()
        self._briefs: dict[str, NoduleBrief] = {}
        self._asked_for: tuple[object, set[str]] = None, set()

    @property
    def is_searching(self) -> bool:
        return self._searching is not None and not self._searching.done()

    @property
    def is_accepting(self) -> bool:
        return bool(self._accepting)

    def put_tools_away(self) -> None:
        self.selected, self.of_accepted = None, {}

    def rows(self, store: PleuraStore) -> list[Row]:
        """List the candidates, and start working out the lobe and category of each."""
        numbered, volume = numbered_candidates(store), store.scan.volume
        self._preview(store, {candidate.segment_id for candidate in numbered.values()})
        rows = []
        for number, candidate in numbered.items():
            is_accepted = (volume.GetID(), candidate.segment_id) in self._accepting
            status = BEING_ACCEPTED if is_accepted else REJECTED if candidate.is_rejected else UNDECIDED
            rows.append(
                Row(number, status, candidate.findings, self._briefs.get(candidate.segment_id), None, candidate)
            )
        return rows

    def find(self, volume: Node) -> Future[list[Candidate]]:
        self._searching = self._search.start_find(volume)
        self._searching.add_done_callback(self._host.refresh)
        self._host.refresh()
        return self._searching

    def accept(self, volume: Node, candidate: Candidate, number: int) -> None:
        def done(_future: object) -> None:
            self._accepting.discard(key)
            self._host.refresh()

        def listed(nodule: SceneNodule) -> None:
            if brief := self._briefs.get(candidate.segment_id):
                self.of_accepted[nodule.segment_id] = brief
            if self.selected == candidate.segment_id:
                PleuraStore(volume).selected, self.selected = nodule.segment_id, None

        work = self._search.start_accept(volume, candidate.segment_id, nodule_name(number))
        self._accepting.add(key := (volume.GetID(), candidate.segment_id))
        work.add_done_callback(done)
        self._host.activity.watch(work, self._host.unless_left(listed))

    def reject(self, volume: Node, candidate: Candidate) -> None:
        self._search.reject(volume, candidate.segment_id)

    def outcome(self, volume: Node) -> str:
        """Say what is left to do, when the list shows no undecided candidate."""
        accepting = {segment_id for volume_id, segment_id in self._accepting if volume_id == volume.GetID()}
        if left := [one for one in CandidateStore(volume).pending if one.segment_id not in accepting]:
            return _("Folded away and still undecided: {n}.").format(n=len(left))
        return _("No candidate is left to decide. A search can miss nodules, so read the scan too.")

    def _preview(self, store: PleuraStore, ids: set[str]) -> None:
        inputs = store.scan.state, store.facts(), store.solid_threshold_hu
        asked_inputs, asked_ids = self._asked_for
        if not ids or (inputs == asked_inputs and ids <= asked_ids) or application.packages_are_missing():
            return
        self._asked_for = asked_for = inputs, ids

        def keep(briefs: dict[str, NoduleBrief]) -> None:
            if asked_for is self._asked_for:
                self._briefs = briefs
                self._host.refresh()

        self._briefs = {}
        self._host.activity.watch(self._search.start_preview(store.scan.volume), keep)
