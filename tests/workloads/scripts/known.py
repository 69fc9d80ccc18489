"""Usage: known.py MODE SECONDS. Each mode has a known answer, and known.rb and known.php have the same."""
import sys
import time


class Budget:
    """CPU time to spend. A pause of the whole machine gets no samples, and so does not count."""

    def __init__(self, seconds):
        self.left, self.last = seconds, time.thread_time()

    def lasts(self):
        now = time.thread_time()
        self.left, self.last = self.left - min(now - self.last, 0.003), now
        return self.left > 0


class Shop:
    def heavy(self, seconds):
        total, budget = 0, Budget(seconds)
        while budget.lasts():
            for i in range(3000): total += i * i % 7  # mark: heavy


def light(seconds):
    total, budget = 0, Budget(seconds)
    while budget.lasts():
        for i in range(3000): total += i * i % 7  # mark: light


def split():
    Shop().heavy(0.03)  # mark: calls heavy
    light(0.01)


def descend(depth):
    return descend(depth - 1) if depth > 1 else split()


def deep():
    descend(500)


def produce():
    yield split()


def generator():
    for _ in produce():
        pass


async def handle():
    split()


def coroutine():
    import asyncio

    asyncio.run(handle())


def threads():
    import threading

    thread = threading.Thread(target=split)
    thread.start()
    thread.join()


def compare(left, right):
    split()
    return 0


def callback():
    import ctypes

    pair = (ctypes.c_int * 2)()
    ctypes.CDLL(None).qsort(pair, 2, 4, ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare))


def from_0(function): function()
def from_1(function): function()
def from_2(function): function()


def churn():
    """A function's number is in its name and its file's, gives its line, and chooses its caller."""
    for number in range(100, 400):
        text = "\n" * (number % 7) + f"def made_{number}(): [i * i for i in range(4000)]"
        scope = {}
        exec(compile(text, f"made_{number}.src", "exec"), scope)
        (from_0, from_1, from_2)[number % 3](scope.pop(f"made_{number}"))


def rest(seconds):
    time.sleep(seconds)  # mark: rest


def long_nap(): rest(0.06)
def short_nap(): rest(0.02)


def naps():
    long_nap()
    short_nap()


def hang():
    rest(600)


def main():
    mode, until = globals()[sys.argv[1]], time.monotonic() + float(sys.argv[2])
    open("/run/box/ready", "w").close()
    while time.monotonic() < until:
        mode()


if __name__ == "__main__":
    main()
