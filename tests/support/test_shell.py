"""A printed command can be pasted into the user's shell."""

import shlex
import sys

import pytest

from pca2vae.support.shell import join_command


def test_a_posix_shell_reads_the_same_words_back(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    words = ["pca2vae", "my data.csv", "it's", "R&D", "$HOME", ""]
    assert shlex.split(join_command(words)) == words


@pytest.mark.parametrize(
    ("word", "written"),
    [
        (r"C:\data\größe.csv", r"C:\data\größe.csv"),
        ("--k=2,10", "--k=2,10"),
        (r"C:\My Data\a.csv", r'"C:\My Data\a.csv"'),
        ("R&D.csv", '"R&D.csv"'),
        ("it's(1).csv", '"it\'s(1).csv"'),
        ("My Data\\", r'"My Data\\"'),
        ('size 5"', '"size 5"""'),
        ("", '""'),
    ],
)
def test_windows_gets_double_quotes_where_it_needs_any(word, written, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert join_command(["pca2vae", word]) == f"pca2vae {written}"
