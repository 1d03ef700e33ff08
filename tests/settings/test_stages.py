"""A setting that affects no stage would be given to no job."""

import re

from earmark.resources import ROOT
from earmark.settings import NO_STAGE, Settings, Stage


def test_every_setting_but_the_cache_affects_a_stage():
    assert set(Settings.model_fields) - Settings.affecting(~NO_STAGE) == {"cache"}


def test_every_stage_is_some_rules():
    rules = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
    used = {
        name for call in re.findall(r"SETUP\.uses\(\s*([A-Z_ |]+)", rules) for name in call.replace("|", " ").split()
    }
    assert used >= {stage.name for stage in Stage}
