"""tls.py serve|call: 30 calls of 20 ms over TLS. The caller reports their median."""
import os
import socket
import ssl
import sys
import time

HERE = os.path.dirname(__file__)
PLACE = ("127.0.0.1", 7443)


def serve():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{HERE}/certificate", f"{HERE}/key")
    listener = socket.create_server(PLACE)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    open("/run/box/ready", "w").close()
    with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
        while connection.recv(100):
            time.sleep(0.02)
            connection.sendall(bytes(300))
    time.sleep(60)


def call():
    context = ssl.create_default_context(cafile=f"{HERE}/certificate")
    plain = socket.create_connection(PLACE)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    times_ns = []
    with context.wrap_socket(plain, server_hostname="localhost") as connection:
        for _ in range(30):
            began_ns = time.monotonic_ns()
            connection.sendall(bytes(100))
            connection.recv(300)
            times_ns.append(time.monotonic_ns() - began_ns)
    with open("/run/box/report.new", "w") as report:
        print(f'{{"p50_ns": {sorted(times_ns)[14]}}}', file=report)
    os.rename("/run/box/report.new", "/run/box/report")


serve() if sys.argv[1] == "serve" else call()
