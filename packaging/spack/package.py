"""A Spack recipe, which builds the checkout that `spack dev-build` is run in."""
from spack.package import CMakePackage, conflicts, depends_on, variant, version

# Each variant is named as in --version: the package that it needs, and what it adds.
FEATURES = {
    "libiberty": ("libiberty", "Demangle C++ and Rust names"),
    "lzma": ("xz", "Read compressed symbol tables"),
    "ompt": ("llvm-openmp", "Record OpenMP on LLVM's and Intel's runtimes"),
    "libdeflate": ("libdeflate", "Open compressed debug files faster"),
    "libzstd": ("zstd", "Read debug information in zstd sections"),
    "libpfm": ("libpfm4", "Take the event names of the processor manuals"),
    "papi": ("papi", "Take PAPI presets as events"),
    "capstone": ("capstone@4:", "Disassemble sampled instructions"),
    "libtraceevent": ("libtraceevent", "Record tracepoints and system calls"),
    "libaudit": ("audit-userspace", "Name the newest system calls"),
    "debuginfod": ("elfutils+debuginfod", "Fetch debug files from servers"),
    "jansson": ("jansson@2.7:", "Read the JSON files of LDMS's syspapi sampler"),
    "libsensors": ("lm-sensors", "Record lm-sensors' inputs"),
    "cupti": ("cuda@11.8:13", "Record NVIDIA's GPUs"),
    "mpi": ("mpi", "Merge traces in parallel"),
}
ON_BY_DEFAULT = "libiberty", "lzma", "ompt", "libdeflate", "libzstd", "libpfm", "capstone"


class Lo2s(CMakePackage):
    """Linux performance tracer that turns an unmodified program into one OTF2 trace."""

    version("0.1.0")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("otf2@3:")
    depends_on("elfutils")
    depends_on("libunwind@1.3:")
    depends_on("zlib-api")
    conflicts("+papi", when="~libpfm")

    for _name, (_package, _description) in FEATURES.items():
        variant(_name, default=_name in ON_BY_DEFAULT, description=_description)
        depends_on(_package, when=f"+{_name}")

    def cmake_args(self):
        switches = [self.define_from_variant(f"LO2S_WITH_{name.upper()}", name)
                    for name in FEATURES]
        # The BPF program serves only root.
        return [*switches, self.define("LO2S_WITH_LIBBPF", False), self.define("LO2S_TESTS", False)]
