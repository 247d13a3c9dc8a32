"""The reader's choices for radiomics, kept with a volume's nodules so that a saved scene has them."""

from dataclasses import asdict, dataclass

from lungworkup.schema.radiomics import NODULE, SHELL_MM
from LungWorkupLib.scene.nodule_store import NoduleStore

ATTRIBUTE = "LungWorkup.Radiomics"


@dataclass(frozen=True)
class RadiomicsOptions:
    params: str | None = None
    regions: tuple[str, ...] = (NODULE,)
    shell_mm: float = SHELL_MM


def stored_options(store: NoduleStore) -> RadiomicsOptions:
    if stored := store.read_record(ATTRIBUTE):
        return RadiomicsOptions(stored["params"], tuple(stored["regions"]), stored["shell_mm"])
    return RadiomicsOptions()


def store_options(store: NoduleStore, options: RadiomicsOptions) -> None:
    if store.segmentation:
        store.write_record(ATTRIBUTE, asdict(options))
