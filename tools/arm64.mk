# `make arm64` cross-builds ctbpf and its static twin into build/arm64, against Debian 12's libraries.
# `make arm64-workloads` adds what the tests run in the arm64 guest.

CROSS_MAKE = root=$$(tools/debian-root arm64) && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig \
	GOARCH=arm64 $(MAKE) BUILD=$(BUILD)/arm64 CC="aarch64-linux-gnu-gcc --sysroot=$$root"

.PHONY: arm64 arm64-workloads
arm64:
	+$(CROSS_MAKE) all static

arm64-workloads:
	+$(CROSS_MAKE) workloads stack-workloads
