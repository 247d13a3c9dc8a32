"""The small network that names the bones of a chest."""

from functools import cache
from pathlib import Path

from lungworkup.bone.network.unet import UNet
from lungworkup.bone.network.windows import SlidingWindow
from lungworkup.networks.weights import read_model
from lungworkup.schema.bone import SITES

KIND = "bone-sites"
BUNDLED = Path(__file__).with_name("sites.safetensors")
SITE_MM = 3.0
# Its outputs, after one for what is not bone. A chest scan has no pelvis to learn from.
NAMED = SITES[: SITES.index("pelvis")]


def new_site_network() -> UNet:
    return UNet(2, 1 + len(NAMED), (16, 32, 48, 64), True, "attention")


@cache
def site_network(path: Path = BUNDLED) -> SlidingWindow:
    network = new_site_network()
    network.load_state_dict(read_model(path, KIND)[0])
    return SlidingWindow(network)
