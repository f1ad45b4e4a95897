"""For each code, ways to make its failure with real tools; or the reason why there is none."""

import collections
import os
import re
import shlex
from pathlib import Path

from harness import faults, installs, packages, rebuilds, tool
from harness.fake_index import Index
from harness.native_backend import library_for, write_wheel
from harness.toolchains import remove_python_headers

Trial = collections.namedtuple("Trial", "code stack make")
TRIALS = []
UNTRIED = {
    "torch-without-cuda": "its help installs from PyTorch's own index, which tests do not reach",
    "compiler-crash": "no installed compiler is known to crash on any source",
    "ninja-call-edited": "torchmend runs ninja itself, so only a log of stock torch shows it",
    "stale-lock": "torchmend never waits for torch's lock, so only a log of stock torch shows it",
    "msvc-environment": "it needs Visual C++",
    "output-undecodable": "torchmend decodes any output, so only a log of stock torch shows it",
    "driver-not-found": "its help is to get NVIDIA's driver, which needs a GPU",
    "glibc-too-old": "it needs a library that was built on a newer Linux than the tests' own",
    "unknown": "there is no cause for its help to mend",
}
# What an installer needs to reach PyPI from here.
NETWORK = {
    name: value
    for name, value in os.environ.items()
    if re.search("PROXY|CERT|CA_BUNDLE|^PIP_|^UV_", name.upper())
}
RUN = ("torchmend", "run", "--")


def trial(code, stack="newest"):
    return lambda make: TRIALS.append(Trial(code, stack, make))


def called_at_load(declaration, call):
    return f"{declaration}\nstatic int called = ({call}, 0);"


def make_library(work, file, code, *flags):
    source = work.machine.write(work.machine.root / "library.cpp", code)
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    work.machine.command("g++", "-shared", "-fPIC", source, "-o", file, *flags).succeeded()
    return file


def use_own_environment(work):
    """Moves the build to a Python that sees the stack's packages, and that may be changed."""
    target = installs.Target(work.machine, "pip")
    work.env.update(NETWORK)
    script = "import torchmend; from wkv_user import *; checked_facts(load_wkv(**{!r}))"
    work.build = lambda: work.machine.command(target.python, "-c", script.format(work.arguments))
    return target


# Toolkits.


@trial("toolkit-not-found")
def cuda_home_is_gone(work):
    work.use_cuda()
    work.machine.install_toolkit()
    work.env["CUDA_HOME"] = "/gone"


@trial("toolkit-not-found")
def no_toolkit(work):
    work.use_cuda()
    work.allow_repairs()
    del work.env["CUDA_HOME"]


@trial("toolkit-not-found")
def no_toolkit_by_pip(work):
    use_own_environment(work)
    work.use_cuda()
    work.allow_repairs()
    del work.env["CUDA_HOME"]
    work.way = 1


@trial("toolkit-mismatch")
def toolkit_of_another_major_version(work):
    work.use_cuda()
    work.use_setup_py()
    work.machine.install_toolkit()
    work.env["CUDA_HOME"] = work.machine.make_toolkit("12.9")


@trial("toolkit-mismatch")
def load_only_warns_of_it(work):
    work.use_cuda()
    work.machine.install_toolkit()
    work.env["CUDA_HOME"] = work.machine.make_toolkit("12.9")


@trial("toolkit-too-old", "torch231")
def header_of_a_later_toolkit(work):
    work.use_cuda("#include <cuda_fp4.h>")
    work.machine.install_toolkit("12.9")


@trial("cuda-header-missing")
def header_in_a_wheel(work):
    work.use_cuda("#include <cusparse.h>")


@trial("cuda-header-missing")
def header_to_fetch(work):
    work.use_cuda("#include <nvml.h>")
    work.allow_repairs()


@trial("cuda-header-missing")
def header_by_pip(work):
    use_own_environment(work)
    work.use_cuda("#include <nvml.h>")
    work.allow_repairs()
    work.way = 1


# Compilers and other tools.


@trial("compiler-not-found")
def cxx_is_gone(work):
    work.env["CXX"] = "/gone/g++"


@trial("compiler-not-found")
def no_compiler(work):
    work.machine.hide_system_compilers()
    work.allow_repairs()


@trial("compiler-too-new")
def new_gcc_first_on_path(work):
    work.use_cuda()
    faults.put_gcc16_first(work.machine)


@trial("compiler-too-new")
def only_a_new_gcc(work):
    work.use_cuda()
    faults.put_gcc16_first(work.machine)
    work.machine.hide_system_compilers()
    work.allow_repairs()


@trial("compiler-too-old")
def old_gcc_first_on_path(work):
    work.machine.prepend_path(tool("gcc8") / "bin")


@trial("toolchain-clash", "torch231")
def glibc_declares_a_function_of_cudas(work):
    """As glibc does from 2.41 on. Whichever command the help has last must work."""
    added = 'extern "C" double cospi(double) noexcept(true);'
    text = f"{Path('/usr/include/math.h').read_text()}\n#ifdef __cplusplus\n{added}\n#endif\n"
    work.machine.bind(work.machine.write("../math.h", text), "/usr/include/math.h")
    work.use_cuda()
    work.use_setup_py()  # load() makes CUDA's headers system headers, of which nvcc says nothing
    work.allow_repairs()
    work.way = -1


@trial("python-header-missing")
def no_python_h(work):
    remove_python_headers(work.machine)
    work.allow_repairs()


@trial("header-shadowed")
def system_folder_named_too_early(work):
    work.add_code("#include <cstdlib>")
    work.env["CPLUS_INCLUDE_PATH"] = "/usr/include"


@trial("variable-invalid")
def stale_gcc_prefix(work):
    work.env["GCC_EXEC_PREFIX"] = "/gone/"


@trial("variable-invalid")
def old_standard_in_nvccs_variable(work):
    work.use_cuda("#include <optional>\nstd::optional<int> width;")
    work.env["NVCC_APPEND_FLAGS"] = "-std=c++14"


@trial("variable-invalid")
def standard_that_torch_refuses_in_nvccs_variable(work):
    guard = (work.machine.stack.torch_headers / "ATen/ATen.h").read_text().partition("#endif")
    work.use_cuda(guard[0][guard[0].rindex("#if") :] + "#endif")  # the whole header takes a minute
    work.env["NVCC_APPEND_FLAGS"] = "-std=c++17 -lineinfo"


@trial("variable-invalid")
def unknown_standard_in_nvccs_variable(work):
    work.use_cuda()
    work.env["NVCC_APPEND_FLAGS"] = "-std=c++99"


@trial("variable-invalid")
def open_quote_in_cflags(work):
    packages.write_setup(work.machine, **work.arguments)
    work.use_command(*RUN, "python", "setup.py", "build_ext", "-b", "../site")
    work.env["CFLAGS"] = "-O2 -DOWNER=it's"


@trial("ninja-not-found")
def ninja_off_path(work):
    faults.take_ninja_off_path(work.machine)


@trial("cmake-package-missing")
def cmake_does_not_find_torch(work):
    lists = (
        "cmake_minimum_required(VERSION 3.18)\nproject(a CXX CUDA)\nfind_package(Torch REQUIRED)"
    )
    work.machine.write("CMakeLists.txt", lists)
    work.machine.prepend_path(work.machine.toolkit / "bin")
    words = [*RUN, "cmake", "-S", ".", "-B", "build"]
    work.build = lambda: work.machine.command(*words)

    def add(options):
        words.extend(shlex.split(options))
        work.allow_repairs()  # this toolkit lacks libraries that torch's CMake files ask for next

    work.when_told(r"(-DTorch_DIR=\S+)", add)


# Installers and setup scripts.


def install_with_run(work, target):
    words = [*RUN, *target.pip, "./pkg"]
    work.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=f"{tool('wheelhouse')} {target.index}")
    work.build = lambda: work.machine.command(*words)
    return words


@trial("build-isolation")
def no_torch_in_the_target(work):
    target = installs.Target(work.machine, "pip", is_bare=True)
    target.offer_same_torch()
    installs.write_package(work.machine)
    install_with_run(work, target)
    work.allow_repairs()


@trial("build-dependency")
def undeclared_module(work):
    setup = "import psutil, setuptools\nsetuptools.setup(name='tiny', py_modules=[])"
    installs.write_package(work.machine, setup=setup)
    install_with_run(work, installs.Target(work.machine, "pip"))
    work.when_told(
        r'add "(\S+)" to build-system.requires',
        lambda name: installs.write_package(work.machine, name, setup=setup),
    )


@trial("wheel-download")
def prebuilt_wheel_is_not_there(work):
    preamble = """
import os, urllib.request
from setuptools.command.bdist_wheel import bdist_wheel
class Prebuilt(bdist_wheel):
    def run(self):
        if os.getenv("WKV_FORCE_BUILD", "FALSE") == "TRUE":
            return super().run()
        urllib.request.urlretrieve(os.environ["TORCHMEND_CHANNEL"] + "/wkv.whl", "wkv.whl")
"""
    command = "BuildExtension, 'bdist_wheel': Prebuilt"
    packages.write_setup(work.machine, preamble=preamble, command=command, **work.arguments)
    work.use_command(*RUN, "python", "setup.py", "bdist_wheel")


@trial("gpu-not-visible")
def script_insists_on_a_gpu(work):
    preamble = """
import os, torch
if not (torch.cuda.is_available() or os.getenv("FORCE_CUDA", "0") == "1"):
    raise RuntimeError("CUDA is not available")
"""
    packages.write_setup(work.machine, preamble=preamble)
    work.use_command(*RUN, "python", "setup.py", "build_ext", "-b", "../site")
    work.when_told(r"with (\w+)=(\w+)", work.env.__setitem__)


# Flags and inputs.


@trial("flag-malformed")
def two_flags_in_one_item(work):
    work.use_cuda()
    work.use_setup_py(extra_compile_args={"cxx": [], "nvcc": ["-Xptxas -O3"]})
    flags = work.arguments["extra_compile_args"]
    work.when_told("its own list item", lambda: flags.update(nvcc=["-Xptxas", "-O3"]))


@trial("flag-unsupported")
def unknown_flag_in_a_variable(work):
    work.use_setup_py()
    work.env["CPPFLAGS"] = "-DA -fno-such-thing"


@trial("flag-unsupported")
def host_flag_given_to_nvcc(work):
    work.use_cuda()
    flags = work.arguments["extra_cuda_cflags"] = ["-fopenmp"]
    work.when_told(r"put (\S+) before each such flag", lambda flag: flags.insert(0, flag))


@trial("flag-missing")
def device_lambda(work):
    work.use_cuda("void make() { auto twice = [] __device__(int x) { return 2 * x; }; }")


@trial("flag-missing")
def sized_delete_under_old_clang(work):
    work.add_code("#include <new>\nvoid release(void* p) { ::operator delete(p, sizeof(int)); }")
    # clang 19 has made it the default.
    script = 'exec clang++ -fno-sized-deallocation "$@"'
    work.env["CXX"] = work.machine.write_program("old-clang++", script)


@trial("cxx-standard")
def pinned_standard(work):
    work.add_code("#include <optional>\nstd::optional<int> width;")
    work.arguments["extra_cflags"] = ["-std=c++14"]
    work.when_told(r"(-std=c\+\+\d+)", lambda flag: work.arguments.update(extra_cflags=[flag]))


@trial("instruction-set")
def intrinsic_without_its_flag(work):
    work.add_code("#include <immintrin.h>\nvoid f(__m256* x) { *x = _mm256_fmadd_ps(*x, *x, *x); }")
    work.when_told(r"((?: -m\w+)+)", lambda flags: work.add_flags("extra_cflags", flags))


@trial("name-invalid")
def hyphen_in_the_name(work):
    work.arguments["name"] = "my-op"
    work.when_told(r"underscores|my_op", lambda: work.arguments.update(name="my_op"))


@trial("argument-invalid")
def flags_as_for_setup_py(work):
    work.arguments["extra_cflags"] = {"cxx": ["-O2"]}
    flags = work.arguments["extra_cflags"]
    work.when_told(
        r"pass the '(\w+)' list as (\w+)", lambda key, to: work.arguments.update({to: flags[key]})
    )


@trial("source-encoding")
def source_in_utf16(work):
    source = work.machine.project / "wkv_cpu.cpp"
    source.write_text(source.read_text(), "utf-16")


@trial("source-not-found")
def pattern_for_sources(work):
    work.arguments["sources"] = ["wkv_*.cpp"]

    def expand(pattern):
        work.arguments["sources"] = [*map(str, work.machine.project.glob(pattern))]

    work.when_told(r"glob\.glob\('(.*)'\)", expand)


@trial("source-unsupported")
def header_among_the_sources(work):
    sources = work.arguments["sources"]
    sources.append("wkv.h")
    work.when_told(r"take .*out of .*sources", lambda: sources.remove("wkv.h"))


@trial("duplicate-object")
def two_sources_of_one_name(work):
    sources = work.arguments["sources"]
    sources.append(work.machine.write("more/wkv_cpu.cpp", "int more;"))

    def rename():
        sources[-1] = sources[-1].rename(sources[-1].with_name("more.cpp"))

    work.when_told("different base names", rename)


@trial("path-unsupported")
def dollar_in_the_path(work):
    sources = work.arguments["sources"]
    sources.append(work.machine.write("$HOME/more.cpp", "int more;"))

    def move():
        sources[-1] = sources[-1].rename(work.machine.project / "more.cpp")

    work.when_told(r"path", move)


# Architectures.


@trial("arch-unset")
def no_gpu_and_no_list(work):
    work.use_cuda()
    work.env["TORCH_CUDA_ARCH_LIST"] = "native"


@trial("arch-unsupported")
def dropped_architecture(work):
    work.use_cuda()
    work.env["TORCH_CUDA_ARCH_LIST"] = "7.0;8.0"
    work.machine.add_gpu(80)


@trial("arch-unsupported")
def list_with_commas(work):
    work.use_cuda()
    work.env["TORCH_CUDA_ARCH_LIST"] = "8.0,8.6"


@trial("arch-too-old")
def feature_of_a_later_gpu(work):
    work.use_cuda("__global__ void sum(int* x) { *x = __reduce_add_sync(~0u, *x); }")
    work.env["TORCH_CUDA_ARCH_LIST"] = "7.5;8.0"
    work.machine.add_gpu(80)


def add_to_list(work, name):
    work.env["TORCH_CUDA_ARCH_LIST"] += f";{name}"


@trial("no-kernel-image")
def list_without_the_gpu(work):
    work.use_cuda()
    work.machine.add_gpu(90)
    work.when_told(r"add (\S+) to TORCH_CUDA_ARCH_LIST", lambda name: add_to_list(work, name))


@trial("driver-too-old")
def ptx_for_an_older_driver(work):
    work.use_cuda()
    work.machine.add_gpu(90, driver=13000)
    work.env["TORCH_CUDA_ARCH_LIST"] = "8.0+PTX"
    work.when_told(r"build for (\S+) itself", lambda name: add_to_list(work, name))


# Sources.


@trial("source-error")
def misspelt_name(work):
    work.add_code("int width = 1;\nint area = widht;")
    work.when_told(r"did you mean `(\w+)`", lambda name: work.replace("wkv_cpu.cpp", "widht", name))


@trial("header-missing")
def empty_submodule(work):
    work.machine.write("../glm/glm/glm.hpp", "")
    work.env.update(GIT_ALLOW_PROTOCOL="file")
    script = """
        git -C ../glm init && git -C ../glm add . &&
        git -C ../glm -c user.name=a -c user.email=a@example.org commit -m a &&
        git init && git submodule add "$PWD/../glm" glm && git submodule deinit -f glm
    """
    work.machine.command("sh", "-c", script).succeeded()
    work.add_code("#include <glm/glm.hpp>")
    work.arguments["extra_include_paths"] = ["glm"]


@trial("include-omitted")
def standard_type_without_its_header(work):
    work.add_code("std::array<int, 2> pair;")


@trial("half-operators-disabled")
def sum_of_halves(work):
    work.use_cuda("#include <cuda_fp16.h>\n__global__ void twice(__half* x) { *x = *x + *x; }")


@trial("torch-api-removed")
def old_check_macro(work):
    work.add_code('#include <c10/util/Exception.h>\nvoid check(int x) { AT_CHECK(x, "zero"); }')
    work.when_told(r"TORCH_CHECK", lambda: work.replace("wkv_cpu.cpp", "AT_CHECK", "TORCH_CHECK"))


@trial("cuda-api-removed")
def old_runtime_function(work):
    work.use_cuda("void wait() { cudaThreadSynchronize(); }")
    old = "cudaThreadSynchronize"
    work.when_told(r"(cudaDevice\w+)", lambda new: work.replace("wkv_cuda.cu", old, new))


@trial("dependency-version")
def other_cutlass(work):
    work.arguments["sources"].append(work.machine.write("mma.cu", faults.CUTLASS_31_KERNEL))
    folders = work.arguments["extra_include_paths"] = [tool("cutlass38") / "include"]
    work.env["CUTLASS_PATH"] = tool("cutlass31")
    work.when_told(r"put (/\S+)", lambda folder: folders.insert(0, folder))


@trial("kernel-resources")
def too_much_shared_memory(work):
    work.use_cuda("""
        __global__ void tile(float* x) {
          __shared__ float t[20000]; t[threadIdx.x] = *x; *x = t[1];
        }
    """)
    old, new = "__shared__ float t[20000]", "extern __shared__ float t[]"
    work.when_told("dynamic shared memory", lambda: work.replace("wkv_cuda.cu", old, new))


# Links and loads.


@trial("library-not-found")
def library_in_the_toolkit(work):
    work.arguments["extra_ldflags"] = ["-lcudart"]


@trial("library-not-found")
def library_by_pip(work):
    use_own_environment(work)
    work.arguments["extra_ldflags"] = ["-lnvjpeg"]
    work.allow_repairs()


@trial("library-corrupt")
def library_cut_short(work):
    library = make_library(work, work.machine.root / "lib/libhelper.so", "int helper;")
    whole = library.read_bytes()
    library.write_bytes(whole[:100])
    work.arguments["extra_ldflags"] = [f"-L{library.parent}", "-lhelper"]
    work.when_told("reinstall the package", lambda: library.write_bytes(whole))


@trial("linker-incompatible")
def condas_old_linker(work):
    (linker,) = tool("ld233").glob("bin/*-ld")
    folder = work.machine.folder("conda/compiler_compat")
    (folder / "ld").symlink_to(linker)
    work.use_setup_py()
    work.env["LDSHARED"] = work.env["LDCXXSHARED"] = f"g++ -B {folder} -shared"


@trial("undefined-symbol")
def torchs_library_is_not_linked(work):
    declaration = "namespace c10::cuda { signed char device_count(); }"
    work.add_code(called_at_load(declaration, "c10::cuda::device_count()"))


def old_nccl(work):
    file = work.machine.root / "old/libnccl.so.2"
    code = 'extern "C" int ncclGetVersion(int*) { return 0; }'
    return make_library(work, file, code, "-Wl,-soname,libnccl.so.2")


@trial("undefined-symbol")
def older_nccl_before_torchs(work):
    work.env["LD_PRELOAD"] = old_nccl(work)
    work.use_command("python", "-c", "import torchmend, torch")


@trial("undefined-symbol")
def older_nccl_in_doctor(work):
    work.env["LD_PRELOAD"] = old_nccl(work)
    work.use_command("torchmend", "doctor")


@trial("undefined-symbol")
def older_copy_of_a_linked_library(work):
    new = make_library(work, work.machine.root / "new/libhelper.so", "int helper() { return 1; }")
    old = make_library(work, work.machine.root / "old/libhelper.so", "int other;")
    work.add_code(called_at_load("int helper();", "helper()"))
    work.arguments["extra_ldflags"] = [f"-L{new.parent}", f"-Wl,-rpath,{new.parent}", "-lhelper"]
    work.env["LD_LIBRARY_PATH"] = f"{old.parent}:/usr/lib"


@trial("torch-abi-mismatch")
def other_string_abi(work):
    declaration = "#include <string>\nnamespace c10 { std::string demangle(const char*); }"
    work.add_code(called_at_load(declaration, 'c10::demangle("i")'))
    work.arguments["extra_cflags"] = ["-D_GLIBCXX_USE_CXX11_ABI=0"]
    work.when_told(r"with (-D\S+=\d)", lambda flag: work.arguments.update(extra_cflags=[flag]))


@trial("package-conflict")
def torchvision_for_another_torch(work):
    """Like the real one, this stand-in goes on without its library, and fails later."""
    index = Index(work.machine)
    work.cleanups.callback(index.stop)
    rebuilds.add_torches(index)
    start = """
import ctypes, os, torch
try:
    library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "_C.so"))
except OSError:
    library = None
if library is None:
    raise RuntimeError("operator torchvision::nms does not exist")
"""
    folder = work.machine.folder("index/torchvision")
    for version, torch in (("0.8", rebuilds.OLD), ("0.9", rebuilds.NEW)):
        files = {"torchvision/__init__.py": start, "torchvision/_C.so": library_for(torch)}
        write_wheel(folder, "torchvision", version, files, [f"torch=={torch}"], rebuilds.PUBLISHED)
    environment = rebuilds.Mendable(work.machine)
    environment.shell(f"{rebuilds.UV} torchvision==0.8").succeeded()
    environment.move_to_new_torch()
    work.env.update(environment.env)
    work.allow_repairs()
    check = f"import torchmend, torchvision, torch; assert torch.__version__ == '{rebuilds.NEW}'"
    work.use_command("python", "-c", check)


@trial("libstdcxx-too-old", "torch231")
def compiler_newer_than_the_runtime(work):
    work.env["CXX"] = tool("gcc16") / "bin/g++"
    work.add_code(faults.NEEDS_NEW_LIBSTDCXX)


@trial("runtime-library-not-found")
def library_off_the_loaders_path(work):
    library = work.machine.project / "libhelper.so"
    make_library(work, library, "int helper() { return 1; }", "-Wl,-soname,libhelper.so")
    work.add_code(called_at_load("int helper();", "helper()"))
    work.arguments["extra_ldflags"] = [f"-L{library.parent}", "-lhelper"]


@trial("module-init-missing")
def module_of_another_name(work):
    work.replace("wkv_op.cpp", "INIT_OF(TORCH_EXTENSION_NAME)", "INIT_OF(other)")
    work.when_told(
        r"write (\w+) there in place of (\w+)",
        lambda new, old: work.replace("wkv_op.cpp", f"INIT_OF({old})", f"INIT_OF({new})"),
    )


@trial("module-not-registered")
def operator_before_its_library(work):
    work.add_code("""
        #include <torch/library.h>
        TORCH_LIBRARY(mine, m) { m.def("one() -> int", []() -> int64_t { return 1; }); }
    """)
    lines = ["import torchmend, torch, wkv_user", "torch.ops.mine.one()"]
    work.build = lambda: work.machine.command("python", "-c", "\n".join(lines))
    load = f"wkv_user.load_wkv(**{work.arguments})"
    work.when_told("load its library first", lambda: lines.insert(1, load))


@trial("artifact-missing")
def checkout_hides_the_installed_package(work):
    site = work.machine.folder("site-packages")
    for folder in (site, work.machine.project):
        work.machine.write(folder / "mine/__init__.py", "from . import wkv")
    headers = work.machine.python("import sysconfig; result = sysconfig.get_path('include')").result
    flags = (*faults.CPU_SOURCES, f"-I{headers}", "-DTORCH_EXTENSION_NAME=wkv")
    make_library(work, site / "mine/wkv.so", "", *flags)
    work.env["PYTHONPATH"] = site
    work.use_command("python", "-c", "import torchmend, mine")
    elsewhere = ("env", "-C", work.machine.root, "python", "-c", "import torchmend, mine")
    work.when_told("run from another folder", lambda: work.use_command(*elsewhere))


# Resources.


@trial("out-of-memory")
def room_for_one_compile(work):
    room = work.machine.root / "room"
    killer = work.machine.write_program(
        work.machine.root / "cc1plus",
        f"""
        case "$*" in *cc1plus*wkv_*) ;; *) exec "$@" ;; esac
        mkdir {room} 2>/dev/null || kill -KILL $$
        sleep 2; "$@"; status=$?; rmdir {room}; exit $status
        """,
    )
    work.env["CXX"] = work.machine.write_program("g++", f'exec /usr/bin/g++ -wrapper {killer} "$@"')
    work.env.update(MAX_JOBS="2", TORCHMEND_SPEED="off")


def move_temporary_files(work):
    work.use_cuda()
    work.when_told("TMPDIR", lambda: work.env.update(TMPDIR=work.machine.folder("roomy")))


@trial("disk-full")
def full_temporary_folder(work):
    work.machine.mount_tmpfs(work.env["TMPDIR"], size="64k")
    move_temporary_files(work)


@trial("permission-denied")
def read_only_temporary_folder(work):
    work.machine.mount_tmpfs(work.env["TMPDIR"], "ro")
    move_temporary_files(work)


@trial("limit-reached")
def small_limit_on_files(work):
    limits = ["ulimit -S -f 8"]
    script = f"import torchmend, wkv_user; wkv_user.load_wkv(**{work.arguments})"
    work.env["LD_PRELOAD"] = None  # the harness's own log would reach the limit first
    line = 'set -o pipefail; ({}; python -B -c "$0") 2>&1 | cat'
    work.build = lambda: work.machine.command("bash", "-c", line.format(limits[-1]), script)
    work.when_told("raise", lambda: limits.append("ulimit -f unlimited"))


@trial("cache-miss")
def compiling_is_forbidden(work):
    work.env["TORCHMEND_NO_COMPILE"] = "1"
    work.when_told(r"load it once without (\w+)", work.env.pop)
