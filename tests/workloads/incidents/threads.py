"""threads.py KIND [PAUSES]: threads that share a lock, a queue or the interpreter."""
import asyncio
import concurrent.futures
import queue
import sys
import threading
import time

from calls import ANSWER, say_ready

PAUSES = int(sys.argv[2]) if len(sys.argv) > 2 else 4
listening = threading.Event()
prices = threading.Lock()
simple_jobs, jobs = queue.SimpleQueue(), queue.Queue()
pool = concurrent.futures.ThreadPoolExecutor(3)


def quote():
    with prices:
        pass
    time.sleep(0.002)


def reprice():
    with prices:
        time.sleep(0.04)
    time.sleep(0.002)


def reprice_briefly():
    time.sleep(0.04)
    with prices:
        pass


def hand_out():
    time.sleep(0.04)
    for _ in range(3):
        simple_jobs.put(1)
        jobs.put(1)
        pool.submit(time.sleep, 0.002)


def take_simple_job():
    simple_jobs.get()
    time.sleep(0.002)


def take_job():
    jobs.get()
    time.sleep(0.002)


def render():
    total = 0
    for number in range(10000):
        total += number * number


def render_seldom():
    render()
    time.sleep(0.05)


def add_up():
    # One call of C code, which does not let go of the GIL.
    sum(range(8_000_000))


async def answer(reader, writer):
    while await reader.read(4096):
        # Each pause is long enough for another thread to take the GIL, also on the same CPU.
        for _ in range(PAUSES):
            await asyncio.sleep(0.001)
        writer.write(ANSWER)


async def serve():
    server = await asyncio.start_server(answer, port=8080)
    listening.set()
    await server.serve_forever()


def run_loop():
    asyncio.run(serve())


def repeat(step):
    while True:
        step()


for role in {
    "held": [reprice, quote, quote, quote],
    "brief": [reprice_briefly, quote, quote, quote],
    "queues": [hand_out] + [take_simple_job, take_job] * 3,
    "busy": [render] * 3,
    "busy-beside-loop": [run_loop, render],
    "native-beside-loop": [run_loop, add_up],
    "calm-beside-loop": [run_loop] + [render_seldom] * 2,
}[sys.argv[1]]:
    threading.Thread(target=repeat, args=(role,)).start()
    if role is run_loop:
        listening.wait()
time.sleep(0.2)
say_ready()
threading.Event().wait()
