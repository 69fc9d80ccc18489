"""serve.py KIND PORT [ARGUMENT...]: a threaded HTTP server with one known trait."""
import contextlib
import socket
import sys
import threading
import time

from calls import ANSWER, Client, say_ready

kind, port, *arguments = sys.argv[1:]


def answer_after(connection):
    time.sleep(float(arguments[0]))
    connection.sendall(ANSWER)


def answer_after_set_time(connection):
    """The file /run/box/delay, once it is there, takes the argument's place."""
    with contextlib.suppress(FileNotFoundError), open("/run/box/delay") as file:
        arguments[0] = file.read()
    answer_after(connection)


def answer_in_two_writes(connection):
    connection.sendall(ANSWER[:-2])
    connection.sendall(ANSWER[-2:])


def answer_after_calls(connection):
    """The arguments are the backend's port, and how often to call it."""
    if not hasattr(own, "client"):
        own.client = Client(arguments[0])
    for _ in range(int(arguments[1])):
        own.client.call()
    connection.sendall(ANSWER)


def charge(connection):
    """As above, but the third argument says how many may call at once."""
    with allowed_calls:
        answer_after_calls(connection)


def update_row(connection):
    """A client on the second port has the row, from one of its requests to the next."""
    with row:
        row.wait_for(lambda: not transactions)
    connection.sendall(ANSWER)


def commit():
    with row:
        transactions.clear()
        row.notify_all()


def run_transactions():
    connection = socket.create_server(("", int(arguments[0]))).accept()[0]
    while connection.recv(4096):
        commit()
        time.sleep(0.005)
        transactions.append(connection)
        connection.sendall(ANSWER)


def never_answer(connection):
    pass


def keep_polling():
    client = Client(arguments[1])
    while True:
        client.call()


def serve(connection):
    with connection:
        request = b""
        while piece := connection.recv(4096):
            request += piece
            if request.endswith(b"\r\n\r\n"):
                request = b""
                handlers[kind](connection)


handlers = {
    "delay": answer_after,
    "delay-in-file": answer_after_set_time,
    "slow-accept": answer_after,
    "beside-poll": answer_after,
    "two-writes": answer_in_two_writes,
    "calling": answer_after_calls,
    "limited": charge,
    "rows": update_row,
    "silent": never_answer,
}
own = threading.local()
allowed_calls = threading.Semaphore(int(arguments[2]) if kind == "limited" else 1)
if port.startswith("/"):
    listener = socket.create_server(port, family=socket.AF_UNIX)
else:
    listener = socket.create_server(("", int(port)), backlog=1 if kind == "slow-accept" else 128)
row, transactions = threading.Condition(), []
if kind == "rows":
    threading.Thread(target=run_transactions).start()
if kind == "beside-poll":
    threading.Thread(target=keep_polling).start()
say_ready()
while True:
    threading.Thread(target=serve, args=(listener.accept()[0],)).start()
    if kind == "slow-accept":
        time.sleep(0.1)
