"""Usage: odd.py MODE. What only Python is tested with. It goes on until it is killed."""
import ctypes
import sys
import threading
import time

import known


def renamed(name, file="odd.src"):
    def work(): known.light(0.01)

    work.__code__ = work.__code__.replace(co_name=name, co_qualname=name, co_filename=file)
    return work


def names():
    functions = [renamed("caf\xe9"), renamed("支付"), renamed("\U0001f40d"), renamed("a;b\n\x1b[2J<i>"),
                 renamed("x" * 10**9, "/" + "y" * 10**6 + "/long.py")]
    ready()
    while True:
        for function in functions:
            function()


def corrupt():
    """Makes its caller's frame its own caller, and then points that at a secret. Python 3.11."""
    def meddle():
        frame = ctypes.c_size_t.from_address(id(sys._getframe(1)) + 24).value
        previous, secret = ctypes.c_size_t.from_address(frame + 48), ctypes.create_string_buffer(b"SECRET!!" * 64)
        ready()
        while True:
            for previous.value in frame, ctypes.addressof(secret), 2**63:
                known.light(0.02)

    meddle()


def sleepers():
    for number in range(300):
        scope = {"time": time}
        exec(f"def sleeper_{number}(): time.sleep(600)", scope)
        threading.Thread(target=scope[f"sleeper_{number}"]).start()
    ready()
    while True:
        known.split()


def deadlock():
    lock = threading.Lock()
    with lock:
        ready()
        lock.acquire()


def multiply():
    import numpy

    matrix = numpy.ones((200, 200))
    ready()
    while True:
        matrix @ matrix


def green():
    import greenlet

    def nested(): sorted([1], key=lambda _: greenlet.greenlet(known.callback).switch())

    ready()
    while True:
        nested()


def application(environment, start_response):
    """For gunicorn."""
    known.rest(0.3) if environment["PATH_INFO"] == "/rest" else known.split()
    start_response("200 OK", [])
    return [b""]


def ready():
    open("/run/box/ready", "w").close()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
