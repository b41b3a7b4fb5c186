# Fetches what other platforms are made of, without changing this machine's own packages.
# shellcheck shell=bash
# shellcheck source=scripts/setup.bash
source "$(dirname "${BASH_SOURCE[0]}")/setup.bash"

platforms=$root/build-platforms
declare -A debian_names=([x86_64]=amd64 [aarch64]=arm64)
declare -A conda_names=([x86_64]=64 [aarch64]=aarch64)

# once FOLDER COMMAND...: runs the command in a new folder, unless it has finished there before.
once() {
	local folder=$1
	shift
	[[ ! -e $folder.done ]] || return 0
	rm -rf "$folder"
	mkdir -p "$folder"
	(cd "$folder" && "$@")
	touch "$folder.done"
}

# conda_install PACKAGE...: into the current folder.
conda_install() {
	need_micromamba || return
	quietly micromamba create -y -p "$PWD/conda" -c conda-forge "$@"
}

# Prints the folder with glibc 2.28 and the headers of Linux 4.18.
oldest_sysroot() {
	local name=linux-${conda_names[$1]}
	once "$platforms/sysroot-$1" conda_install "sysroot_$name=2.28" "kernel-headers_$name=4.18"
	echo "$platforms/sysroot-$1/conda/$1-conda-linux-gnu/sysroot"
}

# foreign_apt ARCHITECTURE SUITE ARGUMENT...: apt-get for a system on which nothing is installed.
# It takes the place of Debian's packages from this machine's sources.
foreign_apt() {
	local architecture=${debian_names[$1]} suite=$2 state=$platforms/apt-$1-$2
	shift 2
	local apt=(apt-get -qq -o "APT::Architecture=$architecture"
		-o "APT::Architectures=$architecture" -o "Dir::State=$state" -o "Dir::Cache=$state"
		-o "Dir::State::status=$state/status" -o "Dir::Etc::sourcelist=$state/sources.list"
		-o Dir::Etc::sourceparts=/nonexistent -o Debug::NoLocking=1)
	if [[ ! -e $state/updated ]]; then
		mkdir -p "$state"/{lists,archives}/partial
		touch "$state/status"
		echo "deb $(debian_mirror) $suite main" >"$state/sources.list"
		quietly "${apt[@]}" update
		touch "$state/updated"
	fi
	quietly "${apt[@]}" "$@"
}

debian_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# unpack ARCHITECTURE SUITE PACKAGE...: into the current folder, with all that they depend on.
unpack() {
	local file
	mkdir -p packages/partial
	foreign_apt "$1" "$2" -o "Dir::Cache::archives=$PWD/packages" install -y --download-only \
		--no-install-recommends "${@:3}"
	for file in packages/*.deb; do
		dpkg-deb --fsys-tarfile "$file" | tar -x --keep-directory-symlink
	done
	rm -r packages
}
