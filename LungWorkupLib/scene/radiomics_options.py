"""The reader's choices for radiomics, kept with a volume's nodules so that a saved scene has them."""

from dataclasses import asdict, dataclass

from lungworkup.schema import tags
from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import NODULE, SHELL_MM
from LungWorkupLib.scene.nodule_store import NoduleStore

ATTRIBUTE = "LungWorkup.Radiomics"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class RadiomicsOptions:
    params: str | None = None
    regions: tuple[str, ...] = (NODULE,)
    shell_mm: float = SHELL_MM


def stored_options(store: NoduleStore) -> RadiomicsOptions:
    node = store.segmentation
    if node is None or not (text := node.GetAttribute(ATTRIBUTE)):
        return RadiomicsOptions()
    stored = tags.decode(text)
    if stored["format"] > FORMAT_VERSION:
        raise InputError("These radiomics options were saved by a later version of LungWorkup, so update to use them.")
    return RadiomicsOptions(stored["params"], tuple(stored["regions"]), stored["shell_mm"])


def store_options(store: NoduleStore, options: RadiomicsOptions) -> None:
    if node := store.segmentation:
        node.SetAttribute(ATTRIBUTE, tags.encode({"format": FORMAT_VERSION, **asdict(options)}))
