"""What a command does to the files that are in its way."""

import stat
import sys

import pytest

from pca2vae import PCA
from pca2vae.support.files import lock_folder, write_text

needs_modes = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")


@needs_modes
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(cli, fit_and_save, table, tmp_path, mode):
    out = tmp_path / "codes.csv"
    out.touch()
    out.chmod(mode)
    cli("encode", fit_and_save(PCA(1), table), table, "--out", out, "--force")
    assert "z1" in out.read_text()
    assert stat.S_IMODE(out.stat().st_mode) == mode


@needs_modes
@pytest.mark.parametrize("name", ["report.html", "models/pca-k2-seed0.safetensors"])
def test_so_does_one_that_a_run_removes_first(tmp_path, name):
    write_text(tmp_path / name, "old")
    (tmp_path / name).chmod(0o640)
    with lock_folder(tmp_path):
        (tmp_path / name).unlink()
        write_text(tmp_path / name, "new")
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o640


@pytest.mark.parametrize("below", ["", "a", "a/b"])
def test_a_file_in_the_place_of_a_folder_is_named(cli, fit_and_save, table, tmp_path, below):
    model = fit_and_save(PCA(1), table)
    (tmp_path / "taken").write_text("mine")
    folder = tmp_path / "taken" / below
    commands = [
        ["encode", model, table, "--out", folder / "codes.csv"],
        ["sample", model, "--out", folder / "samples.csv"],
        ["outliers", table, "--out", folder / "scores.csv"],
        ["compare", table, "--models", "pca", "--out", folder],
    ]
    for command in commands:
        error = cli(*command, "--force").error
        assert f"{tmp_path / 'taken'} is a file, where a folder is needed" in error
    assert (tmp_path / "taken").read_text() == "mine"


@pytest.mark.parametrize("command", ["outliers", "impute", "encode", "reconstruct"])
@pytest.mark.parametrize("name", ["absent/../table.csv", "link.csv"])
def test_no_other_name_of_the_input_is_written_to(cli, fit_and_save, table, command, name):
    model = [fit_and_save(PCA(1), table)] if command in ("encode", "reconstruct") else []
    (table.parent / "link.csv").symlink_to(table)
    before = table.read_bytes()
    result = cli(command, *model, table, "--out", table.parent / name, "--force")
    assert "is the input itself" in result.error
    assert table.read_bytes() == before


@pytest.mark.parametrize("command", ["outliers", "impute"])
def test_a_link_given_as_the_output_is_followed(cli, table, tmp_path, command):
    (tmp_path / "real.csv").write_text("old")
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    cli(command, table, "--out", tmp_path / "link.csv", "--force")
    assert (tmp_path / "link.csv").is_symlink()
    assert len((tmp_path / "real.csv").read_text().splitlines()) == 61
