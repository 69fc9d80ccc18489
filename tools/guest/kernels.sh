# shellcheck shell=bash
# Debian's cloud kernels, unpacked into a cache and never installed. Needs downloads.sh.
#
# A kernel's directory holds vmlinuz, lib/modules/RELEASE, and in boot-modules/ the modules that
# the initramfs loads, uncompressed and numbered in loading order.

# There is no udev in the guest, so fuse and loop get device nodes only by being loaded.
boot_modules=(virtio_pci virtio_blk fuse virtiofs overlay loop crc32c_generic ext4)

kernel_suite() {
	case $1 in
	5.10) echo bullseye ;;
	6.1 | arm64) echo bookworm ;;
	6.12) echo trixie ;;
	latest) echo trixie-backports ;;
	*) return 1 ;;
	esac
}

kernel_directory() {
	cache_path "kernels/$1"
}

# Downloads a kernel's packages into the current directory.
download_packages() {
	local suite architecture=amd64 image parts apt

	suite=$(kernel_suite "$1")
	[[ $1 != arm64 ]] || architecture=arm64
	apt_prepare "$suite" "$architecture"

	image=$(apt-cache "${apt[@]}" -q=0 depends "linux-image-cloud-$architecture" |
		awk '/Depends: linux-image-/ { print $2 }')
	[[ $image ]] || fail "$suite has no cloud kernel"
	# Newer suites split the image package.
	mapfile -t parts < <(apt-cache "${apt[@]}" -q=0 depends "$image" |
		awk '/Depends: linux-(base|binary|modules)-/ { print $2 }')
	apt-get "${apt[@]}" download "$image" "${parts[@]}" || fail "cannot download $image"
}

# Turns the packages in the current directory into ./kernel.
unpack_packages() {
	local package modules release module copy position=10

	for package in *.deb; do
		dpkg-deb -x "$package" tree
	done
	mkdir -p kernel/lib/modules kernel/boot-modules
	cp "$(find tree -type f -name 'vmlinuz*' -print -quit)" kernel/vmlinuz
	modules=$(find tree -type d -path '*/lib/modules/*' -print -quit)
	release=${modules##*/}
	mv "$modules" kernel/lib/modules/
	depmod -b kernel "$release"

	# A module that a kernel lacks is not needed there: crc32c became part of the core.
	while read -r module; do
		copy=kernel/boot-modules/$((position++))-$(basename "$module" .xz)
		xz -dcf "$module" >"$copy"
	done < <(modprobe -d "$PWD/kernel" -S "$release" -C /dev/null --show-depends -qa \
		"${boot_modules[@]}" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
}

make_kernel() {
	echo "tools/vm: downloading kernel $1"
	download_packages "$1"
	unpack_packages
	mv kernel result
}

kernel_fetch() {
	cache_fill "$(kernel_directory "$1")" make_kernel "$1"
}
