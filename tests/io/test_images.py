import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

from pca2vae.errors import UserError
from pca2vae.io import limits, read

GREY = (np.add.outer(np.arange(6) * 20, np.arange(10) * 10) + 5).astype(np.uint8)
PICTURE = Image.fromarray(GREY)


def test_every_format_and_mode_gives_the_same_pixels(tmp_path):
    deep = Image.fromarray(GREY.astype(np.uint16) * 257)
    for name in ["a.png", "b.PNG", "c.pgm", "d.Bmp", "e.tif", "f.TIFF"]:
        PICTURE.save(tmp_path / name)
    for name in ["deep.png", "deep.pgm", "deep.tif"]:
        deep.save(tmp_path / name)
    for mode in ["RGB", "RGBA", "LA", "P"]:
        PICTURE.convert(mode).save(tmp_path / f"{mode}.png")
    PICTURE.save(tmp_path / "z.JPEG", quality=100)
    dataset = read(tmp_path)
    assert (dataset.schema.image_shape, dataset.labels) == ((6, 10, 1), None)
    assert_array_equal(dataset.values[:-1], np.tile(GREY.ravel(), (13, 1)))
    assert_allclose(dataset.values[-1], GREY.ravel(), atol=2)


def test_sixteen_bits_keep_their_own_units(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) * 100 + 1).save(tmp_path / "a.png")
    assert_array_equal(read(tmp_path).values[0], GREY.ravel() * 100.0 + 1)


def test_one_colour_image_makes_all_colour_and_alpha_lies_on_white(tmp_path):
    Image.new("L", (2, 1), 7).save(tmp_path / "1.png")
    Image.new("RGB", (2, 1), (200, 0, 50)).quantize().save(tmp_path / "2.png")
    Image.new("RGBA", (2, 1), (0, 0, 0, 0)).save(tmp_path / "10.png")
    assert read(tmp_path).values[:, :3].tolist() == [[7, 7, 7], [200, 0, 50], [255, 255, 255]]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    options = {"quality": 100} if suffix == ".jpg" else {}
    Image.fromarray(np.rot90(GREY)).save(tmp_path / f"rotated{suffix}", exif=exif, **options)
    PICTURE.save(tmp_path / "upright.png")
    assert_allclose(read(tmp_path).values, [GREY.ravel()] * 2, atol=2)


def test_subfolders_label_and_other_files_are_skipped(tmp_path):
    for name in ["cat/1.png", "chat é/1.png", ".git/1.png", "__MACOSX/cat/1.png", "out/codes.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        PICTURE.save(tmp_path / name)
    for name in ["cat/._1.png", "cat/Thumbs.db", ".DS_Store", "README.txt", "out/pca2vae.json"]:
        (tmp_path / name).write_text("not an image")
    dataset = read(tmp_path)
    assert list(dataset.names) == ["cat/1.png", "chat é/1.png"]
    assert list(dataset.labels) == ["cat", "chat é"]
    assert dataset.notes[-2:] == [
        'Skipped (results of compare): "out".',
        'Skipped (not images): "README.txt".',
    ]


def test_mixed_sizes_need_a_size(tmp_path):
    Image.new("L", (10, 6), 30).save(tmp_path / "a.png")
    Image.new("L", (7, 9), 90).save(tmp_path / "b.png")
    with pytest.raises(UserError, match=r'"a.png" is 10x6 but "b.png" is 7x9.*--size'):
        read(tmp_path)
    assert_allclose(read(tmp_path, size=(3, 4)).values, [[30] * 12, [90] * 12])


@pytest.mark.parametrize("bytes_kept", [0, 60])
def test_an_unreadable_image_is_named(tmp_path, rng, bytes_kept):
    Image.fromarray(rng.integers(0, 256, (20, 20), dtype=np.uint8)).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_bytes((tmp_path / "good.png").read_bytes()[:bytes_kept])
    with pytest.raises(UserError, match=r'"bad\.png" is damaged'):
        read(tmp_path)


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    Image.new("L", (1200, 1000)).save(tmp_path / "a.png")
    with pytest.raises(UserError, match=r"1,200,000 features.*--size"):
        read(tmp_path)
    monkeypatch.setattr(limits, "MAX_PIXELS", 1000)
    with pytest.raises(UserError, match="over 1,000 pixels"):
        read(tmp_path, size=(8, 8))


def test_a_tiff_beyond_sixteen_bits_is_refused_by_name(tmp_path):
    Image.fromarray(np.array([[-940, 199_611]], np.int32)).save(tmp_path / "scan.tif")
    with pytest.raises(UserError, match=r'"scan.tif" runs from -940 to 199,611'):
        read(tmp_path)


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_an_animation_is_refused(tmp_path, suffix):
    later = Image.fromarray(255 - GREY)
    PICTURE.save(tmp_path / f"moving{suffix}", save_all=True, append_images=[later])
    with pytest.raises(UserError, match=f'"moving{suffix}" has several pages or frames'):
        read(tmp_path)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_in_which_white_is_zero_is_read_as_it_looks(tmp_path, dtype):
    Image.fromarray(GREY.astype(dtype)).save(tmp_path / "a.tif")
    black_is_zero = struct.pack("<HHIH", ExifTags.Base.PhotometricInterpretation, 3, 1, 1)
    content = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(content.replace(black_is_zero, black_is_zero[:-2] + b"\0\0"))
    assert_array_equal(read(tmp_path).values[0], np.iinfo(dtype).max - GREY.ravel().astype(int))


def test_a_size_is_told_both_ways_where_the_order_matters(tmp_path):
    PICTURE.save(tmp_path / "a.png")
    assert "8 wide by 4 high (--size 8x4, or size=(4, 8))" in read(tmp_path, size=(4, 8)).notes[0]


def test_a_code_marks_a_missing_pixel_in_a_file_and_in_an_array(tmp_path):
    holed = GREY.copy()
    holed[2, 3] = 0
    Image.fromarray(holed).save(tmp_path / "a.png")
    expected = np.where(holed == 0, np.nan, GREY).reshape(1, -1)
    for data in (tmp_path, holed[None]):
        dataset = read(data, na_values=0)
        assert_array_equal(dataset.values, expected)
        assert dataset.schema.white == 255


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_resizing_averages_the_observed_pixels_and_keeps_a_large_gap(rng):
    images = np.full((3, 64, 64), 0.5, np.float32)
    images[0, rng.random((64, 64)) < 0.05] = -999.9
    images[1, :32] = -999.9
    images[2] = -999.9
    expected = np.full((3, 16, 16), 0.5)
    expected[1, :8] = expected[2] = np.nan
    dataset = read(images, na_values=-999.9, size=(16, 16))
    assert_allclose(dataset.values.reshape(3, 16, 16), expected, rtol=1e-6)
    assert dataset.schema.black == 0
