"""The format version of stored files."""

import numpy as np
import pytest

from kitchensink.errors import InputError
from kitchensink.io.stored import load_arrays, load_record


def test_files_of_a_newer_format_are_refused(tmp_path):
    np.savez(tmp_path / "new.npz", format_version=2)
    with pytest.raises(InputError, match="Upgrade"):
        load_arrays(tmp_path / "new.npz")


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff"])
def test_a_corrupt_record_is_named(tmp_path, content):
    (tmp_path / "record.json").write_bytes(content)
    with pytest.raises(InputError, match=r"record\.json: .*Restore the file"):
        load_record(tmp_path / "record.json")
