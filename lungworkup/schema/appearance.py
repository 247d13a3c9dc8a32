"""How a nodule is shown, alike in Slicer and in the report."""

Colour = tuple[float, float, float]

LUNG_WINDOW = LUNG_WIDTH_HU, LUNG_LEVEL_HU = 1500, -600
MEDIASTINAL_WINDOW = 400, 40
OUTLINE_COLOUR: Colour = (1.0, 0.78, 0.16)
SOLID_COLOUR: Colour = (1.0, 0.3, 0.42)
CALIPER_COLOUR: Colour = (0.0, 0.62, 1.0)
ATTENTION_COLOUR: Colour = (1.0, 0.35, 0.1)
SURFACE_COLOURS: dict[str, Colour] = {
    "pleura": (0.55, 0.8, 0.9),
    "fissure": (0.7, 0.55, 0.95),
    "contact": (1.0, 0.42, 0.0),
}
LOBE_COLOURS: dict[str, Colour] = {
    "RUL": (0.45, 0.7, 0.95),
    "RML": (0.6, 0.85, 0.55),
    "RLL": (0.8, 0.6, 0.9),
    "LUL": (0.45, 0.7, 0.95),
    "LLL": (0.8, 0.6, 0.9),
}
_TRACE_COLOURS: dict[str, Colour] = {
    "solid": SOLID_COLOUR,
    "attachment": SURFACE_COLOURS["contact"],
    "tag": (0.95, 0.2, 0.85),
    "indentation": (0.1, 0.75, 0.25),
}


def trace_colour(name: str) -> Colour:
    return next((colour for word, colour in _TRACE_COLOURS.items() if word in name), CALIPER_COLOUR)


def field_of_view_mm(long_axis_mm: float) -> float:
    return max(40.0, 2.2 * long_axis_mm)


def css(colour: Colour) -> str:
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in colour)
