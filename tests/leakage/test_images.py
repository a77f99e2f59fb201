from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn

import geinfer as gi
from geinfer.leakage import pictures
from tests.leakage.helpers import finding, pairs
from validation.leakage.contents import ALTERATIONS, photographs, saved

pytest.importorskip("imagehash")


@pytest.fixture(scope="module")
def tiles():
    return list(photographs([Path(sklearn.__file__).parent / "datasets/images/china.jpg"], 106))


def column(images):
    return pd.DataFrame({"image": [saved(image, "BMP") for image in images]})


def folder_of(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def test_copies_in_folders_are_named_whatever_they_are_called(tiles, tmp_path):
    files = {f"{'ab'[at % 2]}/{at}.png": saved(tiles[at]) for at in range(12)}
    smaller = ALTERATIONS["half the size, as JPEG"](tiles[6])
    others = {f"b/{at}.png": saved(tiles[at]) for at in range(12, 24)}
    train = folder_of(tmp_path / "train", files)
    test = folder_of(tmp_path / "test", {"a/x.png": files["b/3.png"], "a/y.jpg": smaller, **others})
    flagged = gi.audit(train, test).flagged[["test_file", "train_file"]]
    assert flagged.to_numpy().tolist() == [["a/x.png", "b/3.png"], ["a/y.jpg", "a/6.png"]]
    assert gi.audit(train, test / "b")


def test_paths_start_at_their_table_and_match_bytes(tiles, tmp_path):
    files = {f"{at}.png": saved(tiles[at]) for at in range(12)}
    pd.DataFrame({"file": list(files)}).to_csv(folder_of(tmp_path, files) / "t.csv", index=False)
    test = pd.DataFrame({"image": [{"bytes": saved(tiles[at]), "path": None} for at in (20, 4)]})
    assert pairs(gi.audit(tmp_path / "t.csv", test)) == [(1, 4)]
    (tmp_path / "4.png").unlink()
    (tmp_path / "5.png").write_bytes(files["5.png"][:99])
    result = finding(gi.audit(tmp_path / "t.csv", test), "images")
    assert (result.status, result.evidence["n_unread"]) == ("inconclusive", 2)


def test_names_of_files_that_are_absent_clear_nothing():
    names = pd.DataFrame({"file": [f"absent/{number}.jpg" for number in range(70)]})
    assert finding(gi.audit(names[:50], names[50:]), "images").status == "inconclusive"


def test_without_the_extra_bytes_still_match_but_nothing_is_cleared(tiles, monkeypatch):
    monkeypatch.setattr(pictures, "can_see", lambda: False)
    assert pairs(gi.audit(column(tiles[:12]), column(tiles[11:]))) == [(0, 11)]
    result = gi.audit(column(tiles[:12]), column(tiles[12:]))
    assert (result.status, result.sensitivity["resized images"]) == ("inconclusive", 0)
    assert "geinfer[images]" in finding(result, "images").remedy


def test_blank_images_of_different_shades_are_no_copies():
    from PIL import Image

    blank = [Image.new("L", (40, 40), shade) for shade in range(10, 250, 20)]
    assert gi.audit(column(blank[:6]), column(blank[6:])).flagged.empty


def test_a_split_keeps_resized_copies_together(tiles):
    smaller = [ALTERATIONS["half the size"](tile) for tile in tiles]
    train, test = gi.split(pd.DataFrame({"image": [*map(saved, tiles), *smaller]}), 0.5)
    assert not np.intersect1d(train.index % len(tiles), test.index % len(tiles)).size
