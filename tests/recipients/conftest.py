import itertools
import os
import random
import secrets
import zlib

import numpy as np
import pytest
from recipients.sender import Sender


@pytest.fixture(autouse=True)
def seeded_noise():
    """Left out here: recipients face the noise that is really released."""


@pytest.fixture
def seed(request):
    """Of the test's name and of RECIPIENTS_SEED, which deals every test other tables."""
    return zlib.crc32((request.node.name + os.environ.get("RECIPIENTS_SEED", "")).encode())


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


@pytest.fixture
def sender(tmp_path, monkeypatch, seed):
    """Its secret seeds and keys are the same in every run. Only the noise of differential privacy is not."""
    monkeypatch.setattr(secrets, "randbits", random.Random(seed).getrandbits)
    return Sender(tmp_path)


@pytest.fixture
def persistently(tmp_path, monkeypatch):
    """Send until there is a package, each time with a new register: noise now and then makes figures unusable."""
    registers = (tmp_path / f"register-{number}" for number in itertools.count())

    def first_package(send):
        for _ in range(4):
            monkeypatch.setenv("DISCREET_HOME", str(next(registers)))
            if package := send():
                return package
        pytest.fail("every package was withheld")

    return first_package
