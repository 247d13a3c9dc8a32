import re
from pathlib import Path

import pytest

from lungworkup.schema.prediction import DECLARED

ROOT = Path(__file__).parents[2]


def test_the_manual_defines_each_measurement_as_it_is_declared():
    manual = (ROOT / "docs/reference/measurements.md").read_text(encoding="utf-8")
    rows = [f"| `{m.name}` | {m.unit} | {m.meaning} |" for m in DECLARED.values()]
    assert [row for row in rows if row not in manual] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
