"""Config files as users type and save them."""

import pytest

from kitchensink.errors import ConfigError
from kitchensink.planning.config.files import check_config_file, read_yaml
from kitchensink.planning.config.loading import load_config

TEXT = "name: a\nseed: 1\njets:\n  radius: 1\n  trigger_pt: 900\n"


def load_file(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    check_config_file(path)
    return load_config(read_yaml(path), [path])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"```yaml\n{TEXT}```\n", "(?s)line 1, column 1: .*1: '```yaml'"),
        (TEXT.replace("  trigger", "\ttrigger"), "line 5, column 1: .*tab character"),
        (TEXT.replace("seed: ", "seed:\xa0"), r"(?s)plain spaces.*2: 'seed:\\xa01'"),
        (TEXT.replace("  ", "\xa0\xa0"), "line 4: has a no-break"),
        (TEXT.replace("seed: ", "seed:"), "(?s)`key: value` with a space.*2: 'seed:1'"),
        (TEXT.replace("seed: ", "seed = "), "(?s)`key: value`.*2: 'seed = 1'"),
        (TEXT.replace("  trigger", " trigger"), "line 5, column 2: .* Indent with"),
        (TEXT.encode("utf-16"), "line 1: is not UTF-8"),
        (f"{TEXT}# µ".encode("cp1252"), "line 6: is not UTF-8"),
        (f"{TEXT}selection:\n  -\xa0x > 1\n", "line 7: has a no-break"),
        (f"{TEXT}columns: {{1: a, 1.0: b}}\n", "line 6: YAML reads the keys 1 and 1.0 as the same"),
        ("# comment\n", "is empty"),
        (f"{TEXT}selection:\n- ! flag\n", "line 7: YAML reads a leading ! as a tag"),
        (
            f"{TEXT}selection:\n- |deta| < 1.3\n",
            "line 7, .* quote a value that starts with a symbol",
        ),
        (f"{TEXT}columns: {{M: mass(1, 2)}}\n", "columns.M: .* with commas in quotes"),
        (f"{TEXT}selection: [x = 1]\n", "selection.0: .* invalid syntax"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, content, message):
    with pytest.raises(ConfigError, match=message):
        load_file(tmp_path / "config.yaml", content)


def test_a_windows_file_with_one_cut_is_read(tmp_path):
    text = f"\ufeff{TEXT}selection: Q1\xa0!= Q2  # opposite signs\ncolumns: {{one: 1.0}}\n"
    settings = load_file(tmp_path / "config.yaml", text.replace("\n", "\r\n")).table_settings
    assert (settings.selection, settings.definitions) == (["Q1\xa0!= Q2"], {"one": "1.0"})
