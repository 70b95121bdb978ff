import os

import pytest

# A sanitizer's report must not look like the exit status of an ordinary failure. Nor may it change the limit on
# core files, which a recorded command would inherit.
for sanitizer in ("ASAN", "UBSAN", "TSAN"):
    os.environ.setdefault(f"{sanitizer}_OPTIONS", "exitcode=99:disable_coredump=0")


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """For what several tests share. It keeps them from filling the user's own build-id cache."""
    for variable, folder in (("RUSTUP_HOME", "~/.rustup"), ("CARGO_HOME", "~/.cargo")):
        os.environ.setdefault(variable, os.path.expanduser(folder))
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ["GOCACHE"] = os.environ["HOME"] + "/go-cache"


@pytest.fixture(autouse=True)
def empty_home(tmp_path_factory, monkeypatch):
    """A build-id cache that another test has filled would hide a fault."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
