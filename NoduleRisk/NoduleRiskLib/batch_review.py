"""A batch's cases in the scene, one at a time, and the reader's corrections back in the batch. Needs no main window."""

from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from vtkmodules.util.numpy_support import get_vtk_array_type
from vtkmodules.vtkCommonDataModel import vtkImageData

from lungworkup.schema import tags
from lungworkup.schema.batch import FORMAT_VERSION
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply
from lungworkup.schema.stored import check_format_version
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.scene.candidate_store import CandidateStore
from LungWorkupLib.scene.drawings import OWNED_ROLES, drawings
from LungWorkupLib.scene.placement import ARRAY_TO_IJK, RAS_TO_LPS, Array, Node, vtk_matrix
from LungWorkupLib.scene.scene_scan import voxels_of
from LungWorkupLib.scene.segmentation_store import checksum

ATTRIBUTE = "LungWorkup.BatchCase"
VOLUME = "vtkMRMLScalarVolumeNode"


@dataclass(frozen=True)
class OpenCase:
    """A volume's case in a batch, kept in the scene. `digest` is of the nodules as the batch has them."""

    out: str
    name: str
    digest: int


def case_of(volume: Node | None) -> OpenCase | None:
    if volume is None or not (text := volume.GetAttribute(ATTRIBUTE)):
        return None
    stored = tags.decode(text)
    check_format_version(stored.pop("format"), FORMAT_VERSION, f"'{volume.GetName()}'")
    return OpenCase(**stored)


class BatchReview:
    """Each `start_` method returns a future that `worker.poll()` completes; its twin waits for it."""

    def __init__(self, worker: WorkerClient, scene: Node) -> None:
        self.worker, self._scene = worker, scene

    @property
    def volume(self) -> Node | None:
        """The volume of the case that was opened last."""
        count = self._scene.GetNumberOfNodesByClass(VOLUME)
        volumes = (self._scene.GetNthNodeByClass(n, VOLUME) for n in reversed(range(count)))
        return next((volume for volume in volumes if volume.GetAttribute(ATTRIBUTE)), None)

    def open(self, out: str | Path, name: str) -> Node:
        """Load a case's CT and nodules in the place of the case before it, whose unsaved changes are dropped."""
        return self.worker.wait(self.start_open(out, name))

    def save(self, volume: Node) -> None:
        """Mark the case as reviewed, with its nodules as they are now, and update the batch's table."""
        self.worker.wait(self.start_save(volume))

    def close(self) -> None:
        """Take the open case out of the scene."""
        if volume := self.volume:
            _remove(volume)

    def has_changes(self, volume: Node) -> bool:
        return _case(volume).digest != _digest(PleuraStore(volume))

    def start_open(self, out: str | Path, name: str) -> Future[Node]:
        out = str(Path(out).resolve())
        folder = TemporaryDirectory(prefix="LungWorkup-")
        array_file = Path(folder.name, "scan.npy")
        arguments = {"out": out, "case": name, "array_file": str(array_file)}
        job: Job = {"action": "batch.read", "arguments": arguments}

        def finish(reply: Reply) -> Node:
            self.close()
            volume = _add_volume(self._scene, name, np.load(array_file, "r"), np.array(reply["result"]["affine"]))
            store = PleuraStore(volume)
            store.scan.remember_header(reply["result"]["header"])
            store.solid_threshold_hu = reply["result"]["solid_threshold_hu"]
            for measured in reply["nodules"]:
                store.add(measured)
            _remember(volume, OpenCase(out, name, _digest(store)))
            return volume

        future = self.worker.submit(f"Opening {name}", None, lambda: job, finish)
        future.add_done_callback(lambda _: folder.cleanup())
        return future

    def start_save(self, volume: Node) -> Future[None]:
        store, case = PleuraStore(volume), _case(volume)
        sent = case

        def job() -> Job:
            nonlocal sent
            sent = replace(case, digest=_digest(store))
            segments = [store.with_annotations(segment_id) for segment_id in store.ids]
            return _job(case) | {"segments": segments, "solid_threshold_hu": store.solid_threshold_hu}

        return self.worker.submit(f"Saving {case.name}", store.scan, job, lambda _: _remember(volume, sent))

    def start_discard(self, volume: Node) -> Future[None]:
        """Have the batch measure the case from its inputs again. Open it again to see that."""
        case = _case(volume)
        return self.worker.submit(
            f"Measuring {case.name}", PleuraStore(volume).scan, lambda: _job(case), lambda _: None
        )


def _case(volume: Node) -> OpenCase:
    if (case := case_of(volume)) is None:
        raise InputError(f"'{volume.GetName()}' is not a case of a batch.")
    return case


def _job(case: OpenCase) -> Job:
    return {"action": "batch.review", "arguments": {"out": case.out, "case": case.name}}


def _remember(volume: Node, case: OpenCase) -> None:
    volume.SetAttribute(ATTRIBUTE, tags.encode({"format": FORMAT_VERSION, **asdict(case)}))


def _digest(store: PleuraStore) -> int:
    nodules = []
    for segment_id in store.ids:
        packed = store.with_annotations(segment_id)
        lobes = [lobe["voxels"] for lobe in packed["lobes"]]
        nodules.append((packed["name"], packed["annotations"], store.digest(segment_id), lobes))
    return checksum(nodules)


def _add_volume(scene: Node, name: str, voxels: Array, affine: Array) -> Node:
    image = vtkImageData()
    image.SetDimensions(*voxels.shape[::-1])
    image.AllocateScalars(get_vtk_array_type(voxels.dtype), 1)
    voxels_of(image)[...] = voxels
    volume = scene.CreateNodeByClass(VOLUME)
    volume.UnRegister(None)
    volume.SetName(name)
    volume.SetIJKToRASMatrix(vtk_matrix(RAS_TO_LPS @ affine @ ARRAY_TO_IJK))
    volume.SetAndObserveImageData(image)
    scene.AddNode(volume).CreateDefaultDisplayNodes()
    return volume


def _remove(volume: Node) -> None:
    """Remove a volume with all that LungWorkup drew for it, so that a long review does not fill the scene."""
    nodes = [*filter(None, [CandidateStore(volume).segmentation]), volume]
    if segmentation := PleuraStore(volume).segmentation:
        drawn = [node for role in OWNED_ROLES for node in drawings(segmentation, role)]
        nodes = [*drawn, segmentation, *nodes]
    for node in nodes:
        displays = [node.GetNthDisplayNode(n) for n in range(node.GetNumberOfDisplayNodes())]
        for part in filter(None, (node, *displays, node.GetStorageNode())):
            if (scene := part.GetScene()) and scene.IsNodePresent(part):
                scene.RemoveNode(part)
