"""The risk models that the user has trained or opened, the latest first."""

import json
from pathlib import Path

from LungWorkupLib import application

SETTING = "LungWorkup/RiskModels"
MOST_REMEMBERED = 8


def remembered_models() -> list[str]:
    return [path for path in json.loads(application.setting(SETTING) or "[]") if Path(path).is_file()]


def remember_model(path: str | Path) -> None:
    paths = dict.fromkeys([str(Path(path).resolve()), *remembered_models()])
    application.set_setting(SETTING, json.dumps(list(paths)[:MOST_REMEMBERED]))
