# The one image that containers run: busybox and the workloads, all in /bin.

ROOTFS=$SANDBOX/rootfs

image_build() {
	local workloads=$BUILD/workloads libraries

	mkdir -p "$ROOTFS"/{bin,dev,proc,sys,tmp,run/box}
	cp "$(command -v busybox)" "$workloads"/* "$ROOTFS/bin/"
	chroot "$ROOTFS" /bin/busybox --install -s /bin

	# The loader and libc, for the dynamically linked workloads.
	mapfile -t libraries < <(ldd "$workloads/libworkload.so" | grep -o '/[^ ]*')
	cp --parents --dereference "${libraries[@]}" "$ROOTFS"
}

image_as_tar() {
	tar -C "$ROOTFS" -c .
}
