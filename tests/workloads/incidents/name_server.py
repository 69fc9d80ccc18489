"""name_server.py N: gives 127.0.0.1 for every name, and drops every Nth query."""
import itertools
import socket
import sys

from calls import say_ready

server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
say_ready()
for count in itertools.count(1):
    query, client = server.recvfrom(512)
    wants_ipv4 = query[-3] == 1
    address = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1" if wants_ipv4 else b""
    if count % int(sys.argv[1]):
        header = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_ipv4]) + bytes(4)
        server.sendto(header + query[12:] + address, client)
