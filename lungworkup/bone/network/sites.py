"""The small network that finds and names the bones."""

from functools import cache
from pathlib import Path

from lungworkup.bone.network.unet import UNet
from lungworkup.bone.network.windows import SlidingWindow
from lungworkup.networks.weights import read_model
from lungworkup.schema.bone import SITES

KIND = "bone-sites"
BUNDLED = Path(__file__).with_name("sites.safetensors")
SITE_MM = 3.0


def new_site_network(outputs: int = 1 + len(SITES)) -> UNet:
    """Its outputs are what is not bone, and then the SITES."""
    return UNet(2, outputs, (16, 32, 48, 64), True, "attention")


def read_site_network(path: Path) -> UNet:
    weights, _ = read_model(path, KIND)
    network = new_site_network(len(weights["head.bias"]))
    network.load_state_dict(weights)
    return network


@cache
def site_network(path: Path = BUNDLED) -> SlidingWindow:
    return SlidingWindow(read_site_network(path))
