"""front.py KIND PORT BACKEND...: an asyncio server that calls each backend for each request."""
import asyncio
import sys
import time

from calls import ANSWER, REQUEST, say_ready

kind, port, *backends = sys.argv[1:]
count = 0


async def call(backend):
    reader, writer = await asyncio.open_connection("127.0.0.1", backend)
    writer.write(REQUEST)
    await reader.readuntil(b"ok")
    writer.close()


async def serve(reader, writer):
    global count
    while await reader.read(4096):
        count += 1
        if kind == "blocking" and count % 10 == 0:
            time.sleep(0.3)
        if kind == "timer":
            await asyncio.sleep(0.2)
        if kind == "parking":
            continue
        for backend in backends:
            await call(backend)
        writer.write(ANSWER)


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", port)
    say_ready()
    await server.serve_forever()


asyncio.run(main())
