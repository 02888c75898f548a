import contextlib
import os
import shutil
import stat
from pathlib import Path

import pytest

from funcclust.datasets import write_campaign
from funcclust.io.output import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and pipes")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def replace(path):
    with replacing(path) as file:
        file.write(b"new")


@posix
def test_replacing_keeps_the_link_and_the_permissions(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    replace(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "private").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


def test_replacing_refuses_a_write_protected_file(tmp_path, monkeypatch):
    (tmp_path / "kept").touch(0o444)
    # As for any user but root.
    monkeypatch.setattr(os, "access", lambda path, _: bool(os.stat(path).st_mode & stat.S_IWUSR))
    with pytest.raises(PermissionError, match="kept"):
        replace(tmp_path / "kept")
    assert contents(tmp_path) == {Path("kept"): b""}


@posix
def test_replacing_writes_through_a_pipe_and_takes_the_longest_name(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        replace(tmp_path / "pipe")
        assert reader.read() == b"new"
    replace(tmp_path / ("n" * 255))
    assert (tmp_path / ("n" * 255)).read_bytes() == b"new"


@pytest.mark.parametrize("name", ["inputs.csv", "truth.csv", "runs/run_1.csv", "runs/mine.csv"])
def test_a_campaign_is_not_written_over_a_users_files(tmp_path, name):
    (tmp_path / "runs").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=Path(name).name):
        write_campaign(tmp_path, 3)
    assert contents(tmp_path) == {Path(name): b"mine"}
    write_campaign(tmp_path, 3, force=True)
    assert ((tmp_path / name).read_text() == "mine") == (name == "runs/mine.csv")


def test_a_campaign_replaces_an_earlier_one_whole(tmp_path):
    write_campaign(tmp_path / "fresh", 2, seed=1)
    write_campaign(tmp_path / "used", 4)
    (tmp_path / "used/.funcclust.json").unlink()  # As version 0.1.0 left it.
    write_campaign(tmp_path / "used", 4)
    write_campaign(tmp_path / "used", 2, seed=1)
    assert contents(tmp_path / "used") == contents(tmp_path / "fresh")


def test_a_stop_after_any_move_is_undone_by_the_next_writer(tmp_path, monkeypatch):
    folder, move, stops = tmp_path / "campaign", os.replace, []
    write_campaign(folder, 3)
    old = contents(folder)

    def move_and_copy(source, target):
        move(source, target)
        stops.append(shutil.copytree(folder, tmp_path / str(len(stops))))  # What a kill would leave.

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", move_and_copy)
        write_campaign(folder, 2, seed=1)
    new = contents(folder)
    assert len(stops) > len(old)
    for stop in stops:
        shown = {name: data for name, data in contents(stop).items() if not name.parts[0].startswith(".")}
        assert shown.items() <= old.items() or shown.items() <= new.items()
        with contextlib.suppress(ValueError):
            write_campaign(stop, 2, seed=-1)  # It recovers the folder, then fails on the seed.
        assert contents(stop) == old
