"""Secret draws and keyed hashes on one machine. They are made with AES, so knowing some predicts none of the rest."""

import numpy as np
import polars as pl
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from discreet.model.seeds import derived_seed

_PADDING = 0x0808_0808_0808_0808


def uniforms(numbers: pl.Series, seed: int) -> pl.Series:
    """A draw in [0, 1) for each 64-bit number, which is enciphered as a block of its own."""
    blocks = np.zeros((len(numbers), 2), "<u8")
    blocks[:, 0] = numbers.to_numpy()
    words = _enciphered(blocks, _key_of(seed), modes.ECB())[::2]
    return pl.Series((words >> 11) / 2**53)


def keyed_hashes(hashes: pl.Series, key: bytes) -> pl.Series:
    """As `Engine.with_keyed_hash` says."""
    blocks = np.full((len(hashes), 2), _PADDING, ">u8")
    blocks[:, 0] = hashes.to_numpy()
    return pl.Series(_enciphered(blocks, key, modes.ECB()).view(">i8")[::2].astype(np.int64))


def random_order(count: int, seed: int) -> NDArray[np.uint64]:
    """A permutation. Each place is packed below a random number, since sorting values is quicker than ranking them."""
    bits = count.bit_length()
    packed = _enciphered(np.zeros(count, "<u8"), _key_of(seed), modes.CTR(bytes(16))) << np.uint64(bits)
    packed |= np.arange(count, dtype=np.uint64)
    packed.sort()
    return packed & np.uint64(2**bits - 1)


def _key_of(seed: int) -> bytes:
    return derived_seed(seed, "draws").to_bytes(16)


def _enciphered(words: NDArray[np.uint64], key: bytes, mode: modes.ECB | modes.CTR) -> NDArray[np.uint64]:
    cipher = Cipher(algorithms.AES(key), mode)
    return np.frombuffer(cipher.encryptor().update(words.reshape(-1).view(np.uint8).data), "<u8")
