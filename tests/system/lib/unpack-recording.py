"""Prints a recording's records, unpacked. It follows docs/recording.md, and shares no code with ctbpf."""
import struct
import sys
import zlib

with open(sys.argv[1], "rb") as file:
    assert file.read(16) == b"\x89CTBPF\r\n" + struct.pack("<II", 1, 0)
    while header := file.read(32):
        kind, packed_size, size, crc, _, _, header_crc = struct.unpack("<IIIIQII", header)
        packed = file.read(packed_size)
        assert zlib.crc32(header[:28]) == header_crc and zlib.crc32(packed) == crc
        if kind in (1, 2):
            records = zlib.decompress(packed)
            assert len(records) == size
            sys.stdout.buffer.write(records)
