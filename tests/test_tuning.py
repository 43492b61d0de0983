import json

import pytest
from footage import flowfuse, true_rows, write_kitti, write_rows, write_sequence


def test_tuning_repairs_a_bad_setting_and_writes_a_config_that_track_reads(tmp_path):
    sequence = write_sequence(tmp_path / "clip", length=20)
    rows = [(t, -1, x, y, w, h, 0.99 if n == 1 else 0.7) for t, n, x, y, w, h in true_rows(20)]
    write_rows(sequence / "det" / "det.txt", rows)
    too_strict, tuned = ("FFT.THRESH_SCORE", 1), tmp_path / "tuned.yaml"
    assert flowfuse("tune", sequence, "--preset", "flow", "--trials", 6, "--out", tuned, *too_strict).status == 0

    def hota(*settings):
        assert flowfuse("track", sequence, "--out", tmp_path / "out", *settings).status == 0
        return json.loads(flowfuse("eval", sequence, tmp_path / "out", "--json").out)["COMBINED"]["HOTA"]

    before, after = hota("--preset", "flow", *too_strict), hota("--config-file", tuned)
    assert after > before + 10
    assert f"{before:.1f} -> {after:.1f}" in tuned.read_text()


def test_tuning_needs_ground_truth(tmp_path):
    sequence = write_sequence(tmp_path / "clip")
    (sequence / "gt" / "gt.txt").unlink()
    flowfuse("tune", sequence, "--out", tmp_path / "tuned.yaml").assert_refused("no ground truth")


def test_tuning_scores_only_kittis_cars_as_cars(tmp_path):
    kitti, tuned = write_kitti(tmp_path / "kitti"), tmp_path / "tuned.yaml"
    assert flowfuse("tune", kitti, "--preset", "flow", "--trials", 1, "--out", tuned).status == 0
    flowfuse("track", kitti, "--preset", "flow", "--out", tmp_path / "out")
    figures = json.loads(flowfuse("eval", kitti, tmp_path / "out", "--json").out)["COMBINED"]
    assert figures["FP"] == 0
    assert f"HOTA {figures['HOTA']:.1f} ->" in tuned.read_text()


@pytest.mark.parametrize("edit", [lambda _: "", lambda _: "FFT: {}\n", "# mine\n{}".format, "{}# mine\n".format])
def test_tuning_replaces_only_its_own_unedited_file(tmp_path, monkeypatch, edit):
    monkeypatch.setattr("flowfuse.commands.tune.RANGES", {"FFT.COAST_SECONDS": (0.1, 2.0)})
    tuned = tmp_path / "tuned.yaml"
    command = "tune", write_sequence(tmp_path / "clip", 2), "--preset", "flow", "--trials", 1, "--out", tuned
    assert flowfuse(*command).status == flowfuse(*command, "FFT.COAST_SECONDS", 0.75).status == 0
    assert "COAST_SECONDS: 0.75" in tuned.read_text()
    tuned.write_text(mine := edit(tuned.read_text()))
    flowfuse(*command).assert_refused("tuned.yaml", "edited")
    assert tuned.read_text() == mine
