"""Maps as runs of equal values, which is small for lesions and far quicker than compressing."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

Arrays = Mapping[str, np.ndarray]


def pack(name: str, array: np.ndarray) -> dict[str, np.ndarray]:
    flat = array.ravel()
    edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    lengths = (edges[1:] - edges[:-1]).astype(np.uint32)
    return {f"{name}_labels": flat[edges[:-1]], f"{name}_lengths": lengths}


def unpack(name: str, arrays: Arrays, shape: tuple[int, ...]) -> np.ndarray:
    return np.repeat(arrays[f"{name}_labels"], arrays[f"{name}_lengths"]).reshape(shape)


def pack_confidence(name: str, confidence: np.ndarray) -> dict[str, np.ndarray]:
    """Where it is over 0, as runs, and its values there in steps of 1/255."""
    some = confidence > 0.5 / 255
    return pack(name, some) | {name: (confidence[some] * 255 + 0.5).astype(np.uint8)}


def unpack_confidence(name: str, arrays: Arrays, shape: tuple[int, ...]) -> np.ndarray:
    confidence = np.zeros(shape, np.float32)
    confidence[unpack(name, arrays, shape)] = arrays[name] / np.float32(255)
    return confidence


class LazyMaps(Mapping[str, np.ndarray]):
    """A map per type, made when it is first asked for. Measuring asks for none."""

    def __init__(self, kinds: Iterable[str], make: Callable[[str], np.ndarray]) -> None:
        self._maps: dict[str, np.ndarray | None] = dict.fromkeys(kinds)
        self._make = make

    def __getitem__(self, kind: str) -> np.ndarray:
        if (made := self._maps[kind]) is None:
            made = self._maps[kind] = self._make(kind)
        return made

    def __iter__(self) -> Iterator[str]:
        return iter(self._maps)

    def __len__(self) -> int:
        return len(self._maps)
