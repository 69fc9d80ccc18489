"""calls.py KIND THREADS PAUSE PORT...: threads that call each port in turn, and then pause."""
import socket
import sys
import threading
import time

REQUEST = b"GET / HTTP/1.1\r\nHost: test\r\n\r\n"
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def say_ready():
    open("/run/box/ready", "w").close()


class Client:
    def __init__(self, port, host="127.0.0.1"):
        if port.startswith("/"):
            self.connection = socket.socket(socket.AF_UNIX)
            self.connection.connect(port)
        else:
            self.connection = socket.create_connection((host, int(port)))

    def call(self, pieces=(REQUEST,)):
        for piece in pieces:
            self.connection.sendall(piece)
        answer = b""
        while not answer.endswith(b"ok"):
            answer += self.connection.recv(4096) or sys.exit("closed")


def call_kept(port, kept):
    if port not in kept:
        kept[port] = Client(port)
    kept[port].call((REQUEST[:8], REQUEST[8:]) if kind == "two-writes" else (REQUEST,))


def call_anew(port, kept):
    try:
        client = Client(port, {"by-name": "backend.test.", "localhost": "localhost"}.get(kind, "127.0.0.1"))
        client.call()
        if kind == "subscribing":
            client.connection.recv(1)
        if kind == "hoarding":
            kept[len(kept)] = client
    except OSError:
        pass


def run():
    kept = {}
    while True:
        for port in ports:
            (call_kept if kind in ("kept", "two-writes") else call_anew)(port, kept)
        time.sleep(float(pause))


if __name__ == "__main__":
    kind, threads, pause, *ports = sys.argv[1:]
    for _ in range(int(threads)):
        threading.Thread(target=run).start()
    say_ready()
