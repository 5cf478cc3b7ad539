"""Markdown that arrives in pieces."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from functools import lru_cache
from typing import Literal, overload

from . import _native
from ._values import Removal

Links = Iterable[str] | Literal["any"]
Pieces = Iterable[str | None]
AsyncPieces = AsyncIterable[str | None]


class Sanitizer:
    """Sanitizes one message as it streams.

    Wherever the pieces are cut, the output is that of the whole, and it is safe to draw at every
    step. `images` and `links` are as for `sanitize`.
    """

    def __init__(self, images: Iterable[str] = (), links: Links = ()) -> None:
        self._message = allowing(images, links).sanitizer()
        self.removals: list[Removal] = []
        """What has been taken out so far."""

    def push(self, piece: str) -> str:
        """What can be shown now. Whatever may yet become a link or an image is held back."""
        return self._noting_removals(self._message.push(piece))

    def finish(self) -> str:
        """What was held back."""
        return self._noting_removals(self._message.finish())

    @overload
    def stream(self, pieces: AsyncPieces) -> AsyncIterator[str]: ...
    @overload
    def stream(self, pieces: Pieces) -> Iterator[str]: ...
    def stream(
        self, pieces: Pieces | AsyncPieces
    ) -> Iterator[str] | AsyncIterator[str]:
        """Pushes each piece and finishes. `None`, an SDK's delta without text, is skipped."""
        if isinstance(pieces, AsyncIterable):
            return self._async_stream(pieces)
        return self._stream(pieces)

    def _stream(self, pieces: Pieces) -> Iterator[str]:
        for piece in pieces:
            if piece is not None and (clean := self.push(piece)):
                yield clean
        if rest := self.finish():
            yield rest

    async def _async_stream(self, pieces: AsyncPieces) -> AsyncIterator[str]:
        async for piece in pieces:
            if piece is not None and (clean := self.push(piece)):
                yield clean
        if rest := self.finish():
            yield rest

    def _noting_removals(self, clean: str) -> str:
        self.removals += map(Removal._make, self._message.take_removals())
        return clean


def allowing(images: Iterable[str], links: Links) -> _native.Inspector:
    """The built-in rules, under which output may reach these URLs."""
    return _allowing(
        strings("images", images), None if links == "any" else strings("links", links)
    )


@lru_cache(maxsize=64)
def _allowing(
    images: tuple[str, ...], links: tuple[str, ...] | None
) -> _native.Inspector:
    if images == links == ():
        return _native.Inspector.built_in()
    return _native.Inspector.allowing(images, links)


def strings(name: str, values: Iterable[str] | None) -> tuple[str, ...]:
    # One string is an iterable of strings too.
    if isinstance(values, str):
        raise TypeError(f"`{name}` takes a list of strings, not one string")
    return tuple(values or ())
