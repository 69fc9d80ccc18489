# shellcheck shell=bash
# Debian's cloud kernels, unpacked into a cache and never installed. The caller defines `fail`.
#
# A kernel's directory holds vmlinuz, lib/modules/RELEASE, and in boot-modules/ the modules that
# the initramfs loads, uncompressed and numbered in loading order.

# There is no udev in the guest, so fuse and loop get device nodes only by being loaded.
boot_modules=(virtio_pci virtio_blk fuse virtiofs overlay loop crc32c_generic ext4)

kernel_suite() {
	case $1 in
	5.10) echo bullseye ;;
	6.1) echo bookworm ;;
	6.12) echo trixie ;;
	latest) echo trixie-backports ;;
	*) return 1 ;;
	esac
}

kernel_directory() {
	realpath -m "${CTBPF_DEV_CACHE:-/var/cache/ctbpf-dev}/kernels/$1"
}

# shellcheck disable=SC2016 # apt expands the field
debian_mirror() {
	apt-get "$@" indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# Downloads a suite's kernel packages into the current directory, leaving apt's own state alone.
download_packages() {
	local suite=$1 mirror image parts
	local apt=(-qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD"
		-o Dir::State::Status=/dev/null -o Acquire::Languages=none -o APT::Sandbox::User=root)

	mkdir -p lists/partial
	mirror=$(debian_mirror)
	if [[ -z $mirror ]]; then
		# Container images often come without package lists.
		apt-get "${apt[@]}" update || true
		mirror=$(debian_mirror "${apt[@]}")
	fi
	[[ $mirror ]] || fail "apt's sources name no Debian mirror to get kernels from"

	echo "deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
		"$mirror $suite main" >sources.list
	apt+=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null)
	apt-get "${apt[@]}" --error-on=any update || fail "cannot list the packages of $suite"

	image=$(apt-cache "${apt[@]}" -q=0 depends linux-image-cloud-amd64 |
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

kernel_fetch() (
	local directory
	directory=$(kernel_directory "$1")
	[[ -d $directory ]] && exit

	mkdir -p "${directory%/*}" || fail 'cannot create the cache; set CTBPF_DEV_CACHE'
	exec {lock}>"$directory.lock"
	flock "$lock"
	[[ -d $directory ]] && exit

	exec >&2
	echo "tools/vm: downloading kernel $1"
	staging=$directory.partial
	trap 'rm -rf "$staging"' EXIT
	rm -rf "$staging"
	mkdir "$staging"
	cd "$staging" || exit
	download_packages "$(kernel_suite "$1")"
	unpack_packages
	mv kernel "$directory"
)
