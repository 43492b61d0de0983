import pytest
from scenes import CONFIGS, ROOT

from flowfuse import FFTPredictor, InputError, get_config
from flowfuse.config import checked_settings, load_config, merge_file, merge_options
from flowfuse.modeling.build import default_config


@pytest.mark.parametrize("path", sorted(CONFIGS.rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_committed_config_loads(path):
    cfg = default_config()
    merge_file(cfg, path)
    checked_settings(cfg)
    assert cfg != default_config()


def test_options_take_values_as_people_type_them():
    cfg = get_config()
    merge_options(
        cfg,
        [
            "FFT.COAST_SECONDS",
            "1",
            "FFT.MATCH.APPEARANCE",
            "false",
            "FFT.FLOW.SCENE_CUTS",
            "False",
            "FFT.FUSE.WEIGHTS",
            "2024",
        ],
    )
    assert (cfg.FFT.COAST_SECONDS, cfg.FFT.MATCH.APPEARANCE, cfg.FFT.FLOW.SCENE_CUTS) == (1.0, False, False)
    assert cfg.FFT.FUSE.WEIGHTS == "2024"
    assert get_config().FFT.MATCH.APPEARANCE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("FFT:\n  THRESH: 1", "unknown config key FFT.THRESH"),
        ("THRESH_SCORE: 1", "unknown config key THRESH_SCORE"),
        ("FFT:\n  THRESH_SCORE: high", "FFT.THRESH_SCORE takes a value like 0"),
        ("FFT:\n  FLOW: 3", "FFT.FLOW is a group"),
        ("FFT: [", "not plain YAML"),
        ("just text", "not a config"),
        ("_BASE_: bad.yaml", "not a config"),
    ],
)
def test_a_bad_file_names_itself_and_the_cause(text, cause, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=f"bad.yaml: {cause}"):
        merge_file(get_config(), tmp_path / "bad.yaml")


@pytest.mark.parametrize("text", ["", "\n# nothing yet\n", "---\n"])
def test_an_empty_file_changes_nothing(text, tmp_path):
    (tmp_path / "empty.yaml").write_text(text)
    assert load_config("flow", tmp_path / "empty.yaml") == get_config("flow")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_in_any_unicode_encoding_and_options_come_last(encoding, tmp_path):
    (tmp_path / "my.yaml").write_text("FFT:\n  THREADS: 3\n  FUSE:\n    WEIGHTS: café", encoding=encoding)
    cfg = load_config("fast", tmp_path / "my.yaml", ["FFT.THREADS", "5"])
    assert (cfg.FFT.FUSE.WEIGHTS, cfg.FFT.THREADS) == ("café", 5)


def test_the_last_releases_configs_load_with_one_line_about_what_is_gone(caplog):
    tuned = load_config("fast", ROOT / "tests" / "stored" / "config_0.3.0_tuned.yaml").FFT
    assert (tuned.TRACKER, tuned.MATCH.APPEARANCE, tuned.COAST_SECONDS) == ("online", False, 0.5)
    (line,) = caplog.messages
    assert "tuned.yaml" in line and "FFT.MATCH.GATE" in line
    assert load_config("fast", ROOT / "tests" / "stored" / "config_0.3.0_literal.yaml").FFT.TRACKER == "paper"


def test_a_retired_key_set_in_python_is_passed_over(caplog):
    cfg = get_config("flow")
    cfg.FFT.START_EVIDENCE = 3.0
    assert len(FFTPredictor(cfg)(None, [[0, 0, 9, 9, 1]])) == 1
    assert "FFT.START_EVIDENCE" in caplog.text


@pytest.mark.parametrize("make", [get_config, default_config])
def test_a_config_runs_no_code(make, tmp_path):
    (tmp_path / "evil.yaml").write_text(f"FFT: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    with pytest.raises(InputError, match="not plain YAML"):
        merge_file(make(), tmp_path / "evil.yaml")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("key", "value"),
    [("THRESH_SCORE", 50), ("COAST_SECONDS", -1), ("DEVICE", "gpu"), ("TRESH_IOU", 0.5), ("THREADS", "two")],
)
def test_the_predictor_refuses_a_senseless_setting(key, value):
    cfg = get_config("flow")
    cfg.FFT[key] = value
    with pytest.raises(InputError, match=f"FFT.{key}"):
        FFTPredictor(cfg)


def test_the_paper_preset_says_where_its_weights_come_from():
    cfg = get_config("paper")
    with pytest.raises(InputError, match=r"FFT\.FLOW\.ESTIMATOR_WEIGHTS.*NVIDIA/flownet2-pytorch"):
        FFTPredictor(cfg)
    cfg.FFT.FLOW.ESTIMATOR = "DIS"
    with pytest.raises(InputError, match=r"FlowTracker has no weights.*train_net"):
        FFTPredictor(cfg)
    cfg.FFT.FLOW.WEIGHTS = "median"
    with pytest.raises(InputError, match=r"FuseTracker has no weights.*MODEL_ZOO"):
        FFTPredictor(cfg)
