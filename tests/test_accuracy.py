"""The shipped weights and defaults, on real footage. The floors lie a little under the figures in docs/accuracy.md."""

import json

import numpy as np
import pytest
from footage import SHARED, flowfuse, needs_shared, read_rows

pytestmark = needs_shared
VAL = SHARED / "val"


@pytest.mark.parametrize(
    ("options", "floor"),
    [([], 55), (["--preset", "flow"], 51), (["--detector", "builtin"], 58)],
    ids=["fast", "flow", "frames"],
)
def test_hota_on_val(options, floor, tmp_path):
    assert flowfuse("track", VAL, "--out", tmp_path, *options).status == 0
    assert json.loads(flowfuse("eval", VAL, tmp_path, "--json").out)["COMBINED"]["HOTA"] >= floor
    assert len(np.unique(read_rows(tmp_path / "PETS09-S2L1.txt")[:, 1])) <= 80
