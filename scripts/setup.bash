# Packages and build trees, shared by the scripts in this folder. Writes only to standard error.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Debian 12 names. libomp-dev has omp-tools.h.
build_packages=(
	build-essential cmake ninja-build pkg-config
	libopen-trace-format2-dev otf2-tools libelf-dev libdw-dev libunwind-dev zlib1g-dev
	libdeflate-dev libzstd-dev liblzma-dev libiberty-dev libomp-dev clang libbpf-dev
	libcapstone-dev libdebuginfod-dev libsensors-dev
	libtraceevent-dev libaudit-dev
	libpfm4-dev libpapi-dev libjansson-dev
)
# Open MPI stays mpirun and mpicc beside MPICH, as Debian gives it the higher priority.
test_packages=(
	clang-format clang-tidy shellcheck flake8 git
	libclang-rt-dev llvm lld libcmocka-dev gfortran clang-19 clang-tools-19
	python3-pytest python3-pytest-xdist python3-otf2 xz-utils dwz
	fio sqlite3 g++
	libopenmpi-dev openmpi-bin libmpich-dev mpich python3-mpi4py eztrace
	slurmctld slurmd slurm-client munge iproute2
	linux-perf valgrind strace gdb golang-go default-jdk-headless
	python3-numpy libopenblas0-openmp patchelf busybox-static
	debuginfod nodejs
	man-db environment-modules
	eslint chromium chromium-driver python3-selenium
)

# Each of these brings a service of its name. The tests start private copies instead.
service_packages=(munge slurmctld slurmd)

say() {
	printf '%s: %s\n' "$0" "$*" >&2
}

# Prints those of the named packages that are not installed.
missing_packages() {
	local installed package
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
	for package; do
		grep -qxF "installed $package" <<<"$installed" || echo "$package"
	done
}

# sudo may ask for a password only where somebody can answer.
as_root() {
	if ((EUID == 0)); then
		"$@"
	elif ! command -v sudo >/dev/null; then
		return 1
	elif [[ -t 0 ]]; then
		sudo "$@"
	else
		sudo -n "$@"
	fi
}

# Runs a command during which Debian starts no service. An administrator's own policy stands.
without_starting_services() (
	policy=/usr/sbin/policy-rc.d
	if [[ ! -e $policy && ! -L $policy ]]; then
		trap 'as_root rm -f "$policy"' EXIT
		# shellcheck disable=SC2016
		as_root sh -c 'printf "#!/bin/sh\nexit 101\n" >"$0" && chmod 755 "$0"' "$policy" || exit
	fi
	"$@"
)

# Keeps the services of the named packages from starting at the next boot.
disable_services() {
	local package
	for package; do
		[[ " ${service_packages[*]} " != *" $package "* ]] ||
			as_root /usr/sbin/update-rc.d "$package" disable >&2 || return
	done
}

install_packages() {
	if ! command -v dpkg-query >/dev/null; then
		say "this is not Debian; if a step fails, install the equivalents of: $*"
		return
	fi
	local missing
	mapfile -t missing < <(missing_packages "$@")
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
	if as_root true; then
		# One unreachable source fails the update, though the others may have all we need.
		as_root "${apt[@]}" update </dev/null >&2 || true
		without_starting_services as_root "${apt[@]}" install -y --no-install-recommends \
			"${missing[@]}" </dev/null >&2 && disable_services "${missing[@]}" && return
	fi
	say "cannot install the missing packages. Have an administrator run:"
	echo "    apt-get install --no-install-recommends ${missing[*]}" >&2
	return 1
}

install_for_building() {
	install_packages "${build_packages[@]}"
}

install_for_testing() {
	install_packages "${build_packages[@]}" "${test_packages[@]}"
}

# Shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1 </dev/null) && return
	printf '%s\n' "$output" >&2
	return 1
}

need_micromamba() {
	command -v micromamba >/dev/null && return
	say "micromamba is missing; install it as its manual says, and put it into PATH"
	return 1
}

# choose_stages [STAGE...] [-- PYTEST-ARGUMENT...]: sets stages, by default to all_stages.
# shellcheck disable=SC2034,SC2154
choose_stages() {
	stages=()
	while (($#)) && [[ $1 != -- ]]; do
		if [[ " ${all_stages[*]} " != *" $1 "* ]]; then
			say "there is no stage '$1'; choose from: ${all_stages[*]}"
			exit 2
		fi
		stages+=("$1")
		shift
	done
	pytest_arguments=("${@:2}")
	((${#stages[@]})) || stages=("${all_stages[@]}")
}

# run_stages FUNCTION: calls it with each stage, also after one has failed.
run_stages() {
	local stage start failed=()
	for stage in "${stages[@]}"; do
		echo "== $stage"
		start=$SECONDS
		"$1" "$stage" || failed+=("$stage")
		echo "== $stage took $((SECONDS - start)) s"
	done
	if ((${#failed[@]})); then
		say "failed: ${failed[*]}"
		exit 1
	fi
	say "passed: ${stages[*]}"
}

# configure TREE [CMAKE-OPTION...]. An existing tree keeps its generator.
configure() {
	local tree=$root/$1 generator=()
	shift
	[[ -e $tree/CMakeCache.txt ]] || generator=(-G Ninja)
	quietly cmake -S "$root" -B "$tree" "${generator[@]}" "$@"
}

build() {
	quietly cmake --build "$root/$1" --parallel "$(nproc)"
}

# unpack_offload_runtime TREE. Installing LLVM 19's runtime would remove the default clang's.
unpack_offload_runtime() {
	local folder=$root/$1/llvm-19
	[[ ! -e $folder/usr && ! -e /usr/lib/llvm-19/lib/libomptarget.so ]] || return 0
	command -v apt-get >/dev/null || return 0
	mkdir -p "$folder"
	(
		cd "$folder" || exit
		local packages=(libomp5-19 libomp-19-dev) file
		quietly apt-get download "${packages[@]}" 2>/dev/null ||
			{ as_root apt-get -qq update && quietly apt-get download "${packages[@]}"; } || exit
		for file in ./*.deb; do
			dpkg-deb -x "$file" unpacking || exit
		done
		mv unpacking/usr . && rm -r unpacking ./*.deb
	)
}
