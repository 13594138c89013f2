"""Ends each WebSocket and opens another to a server. It sends each message in pieces, after a ping."""

import asyncio
import sys

import websockets

PIECE_LEN = 1000


async def carry(source, sink):
    async for message in source:
        await sink.ping()
        await sink.send([message[at : at + PIECE_LEN] for at in range(0, len(message), PIECE_LEN)])


async def relay(client):
    # Version 14 of the library moved the path.
    path = getattr(client, "request", client).path
    async with websockets.connect(f"ws://{sys.argv[1]}{path}") as server:
        await asyncio.gather(carry(client, server), carry(server, client), return_exceptions=True)


async def main():
    async with websockets.serve(relay, "127.0.0.1", 0) as gateway:
        (socket,) = gateway.sockets
        print("listening on", socket.getsockname()[1], file=sys.stderr)
        await asyncio.Future()


asyncio.run(main())
