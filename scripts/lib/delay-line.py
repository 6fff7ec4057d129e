#!/usr/bin/env python3
"""Gives each packet that is routed to a TUN device back to the kernel after a delay, in order.

Usage: delay-line.py DEVICE MICROSECONDS
It goes into the background once it has the device, and ends when the device is deleted.
"""

import collections
import contextlib
import fcntl
import os
import select
import struct
import sys
import time

# From linux/if_tun.h.
TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
IFF_TUN, IFF_NO_PI, IFF_VNET_HDR = 0x1, 0x1000, 0x4000
TUN_F_CSUM, TUN_F_TSO4 = 0x1, 0x2

LONGEST_PACKET = 1 << 17


def attach(name: str) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN | IFF_NO_PI | IFF_VNET_HDR))
    # TCP's segments then pass in packets of up to 64 KiB, which keeps this program from being the limit.
    fcntl.ioctl(device, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4)
    return device


def relay(device: int, delay: float) -> None:
    held: collections.deque[tuple[float, bytes]] = collections.deque()
    while True:
        while held and held[0][0] <= time.monotonic():
            os.write(device, held.popleft()[1])
        try:
            packet = os.read(device, LONGEST_PACKET)
            held.append((time.monotonic() + delay, packet))
        except BlockingIOError:
            select.select([device], [], [], max(0, held[0][0] - time.monotonic()) if held else None)


def main() -> None:
    device, delay = attach(sys.argv[1]), int(sys.argv[2]) / 1e6
    if os.fork() == 0:
        os.setsid()  # for a share of the CPUs that does not depend on the job's busy threads
        with contextlib.suppress(OSError):  # the device has been deleted
            relay(device, delay)


if __name__ == "__main__":
    main()
