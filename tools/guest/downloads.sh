# shellcheck shell=bash
# Debian's packages, got without touching apt's own state, and the cache that keeps what is made of
# them. The caller defines `fail`.

cache_path() {
	realpath -m "${CTBPF_DEV_CACHE:-/var/cache/ctbpf-dev}/$1"
}

# cache_fill DIRECTORY COMMAND...: unless DIRECTORY is there. COMMAND makes ./result in an empty one.
cache_fill() (
	directory=$1
	[[ -d $directory ]] && exit

	mkdir -p "${directory%/*}" || fail 'cannot create the cache; set CTBPF_DEV_CACHE'
	exec {lock}>"$directory.lock"
	flock "$lock"
	[[ -d $directory ]] && exit

	exec >&2
	staging=$directory.partial
	trap 'rm -rf --one-file-system "$staging"' EXIT
	rm -rf --one-file-system "$staging"
	mkdir "$staging"
	cd "$staging" || exit
	"${@:2}"
	mv result "$directory"
)

# shellcheck disable=SC2016 # apt expands the field
debian_mirror() {
	apt-get "$@" indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# apt_prepare SUITE ARCHITECTURE: writes sources.list and the package lists into the current
# directory, and sets `apt` to the options that use them.
apt_prepare() {
	local suite=$1 architecture=$2 mirror

	apt=(-qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o Dir::State::Status=/dev/null
		-o "Dir::State::extended_states=$PWD/states" -o Acquire::Languages=none
		-o Dir::Cache::pkgcache=pkgcache.bin -o APT::Sandbox::User=root -o Debug::NoLocking=true)
	mkdir -p lists/partial archives/partial
	mirror=$(debian_mirror)
	if [[ -z $mirror ]]; then
		# Container images often come without package lists.
		apt-get "${apt[@]}" update || true
		mirror=$(debian_mirror "${apt[@]}")
	fi
	[[ $mirror ]] || fail "apt's sources name no Debian mirror"

	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
		>sources.list
	apt+=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture")
	apt-get "${apt[@]}" --error-on=any update || fail "cannot list the packages of $suite"
}
