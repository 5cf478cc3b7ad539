"""Usage: fetch.py LIBRARY URL. Prints the status and the body."""

import asyncio
import importlib
import sys

name, url = sys.argv[1:]
library = importlib.import_module(name)


async def with_aiohttp():
    async with library.ClientSession() as session, session.get(url) as response:
        print(response.status, await response.text())


if name == "aiohttp":
    asyncio.run(with_aiohttp())
else:
    response = library.get(url)
    print(response.status_code, response.text)
