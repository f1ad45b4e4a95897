// Every cause that torchmend can name. The enum, `explain --code` and docs/codes.md are all made
// from this list. A name is public, with hyphens for its underscores, and never changes.
//
// CODE(name, family of its exception, cause, a line of a log that gets it, default help, subject)
CODE(toolkit_not_found, toolchain,
     "No nvcc was found: CUDA_HOME is unset, malformed or names a folder without one.",
     "OSError: CUDA_HOME environment variable is not set.",
     "install the CUDA toolkit of torch's version, and set CUDA_HOME to the folder above its bin; "
     "on Linux, `torchmend toolchain install` fetches one without root",
     "The variable, or the path that was tried")
CODE(toolkit_mismatch, toolchain,
     "The toolkit's version is not the one torch was built with, or its parts come from different "
     "versions.",
     "RuntimeError: The detected CUDA version (13.0) mismatches the version that was used to "
     "compile PyTorch (12.1).",
     "set CUDA_HOME to a toolkit of the version in torch.version.cuda; or, in a new environment, install the torch that "
     "was built for this toolkit",
     "Both versions, the toolkit's first: `13.0 vs 12.1`")
CODE(toolkit_too_old, toolchain,
     "The code or torch uses something that came with a later toolkit.",
     "k.cu:2:10: fatal error: cuda_fp8.h: No such file or directory",
     "set CUDA_HOME to a newer toolkit; one of another major version needs a torch to match, in a new environment",
     "The version needed, or the missing name")
CODE(cuda_header_missing, toolchain,
     "A header of the toolkit is not on the include path. conda and pip split the toolkit into "
     "many packages.",
     "k.cu:1:10: fatal error: nv/target: No such file or directory",
     "install the toolkit's development package that holds it, or add the folder that does to "
     "CPATH",
     "The header, as included")
CODE(torch_without_cuda, toolchain,
     "CUDA code is being built against a CPU-only torch.",
     "AssertionError: Torch not compiled with CUDA enabled",
     "install a CUDA build of torch; with pip, also pass --no-build-isolation so that the build "
     "uses it",
     "`torch`, or the missing library or header")
CODE(compiler_not_found, toolchain,
     "The host compiler, or a part of it, is not installed or not on PATH.",
     "gcc: fatal error: cannot execute 'cc1plus': execvp: No such file or directory",
     "install g++ (the same version as gcc) or Visual C++, and check that CC and CXX name programs "
     "that exist",
     "The missing program")
CODE(compiler_too_new, toolchain,
     "nvcc refuses a host compiler that came out after it.",
     "host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 12 "
     "are not supported!",
     "install a supported compiler and give it to nvcc with -ccbin, or use a newer toolkit",
     "The versions refused: `gcc > 12`")
CODE(compiler_too_old, toolchain,
     "The host compiler is older than torch or the code needs.",
     "c++: error: unrecognized command line option '-std=c++17'",
     "install a newer compiler that nvcc supports, and name it in CC and CXX",
     "The versions refused (`gcc < 9`), or what the compiler lacks")
CODE(toolchain_clash, toolchain,
     "nvcc cannot read the headers of this libstdc++, glibc, MSVC or pybind11.",
     "/usr/include/stdlib.h(141): error: identifier \"_Float32\" is undefined",
     "use a newer toolkit, or give nvcc an older host compiler with -ccbin",
     "The name or header at which it fails")
CODE(compiler_crash, toolchain,
     "A compiler, assembler or linker crashed. That is a bug in the tool, and not in the code.",
     "nvcc error   : 'ptxas' died due to signal 11 (Invalid memory reference)",
     "use another version of that tool; lower MAX_JOBS if it crashes at a different place each "
     "time",
     "The tool")
CODE(python_header_missing, toolchain,
     "Python's development files are not installed.",
     "m.cpp:1:10: fatal error: Python.h: No such file or directory",
     "install the headers of this very Python version: python3.X-dev (apt) or python3.X-devel "
     "(dnf)",
     "The header, as included")
CODE(header_shadowed, toolchain,
     "A folder on the include path hides the right headers: it holds those of another Python, "
     "torch, CUDA or compiler, or it is the system's own folder, named too early.",
     "/usr/include/c++/12/cstdlib:75:15: fatal error: stdlib.h: No such file or directory\n"
     "   75 | #include_next <stdlib.h>",
     "take the folder out of CPATH, CPLUS_INCLUDE_PATH and the -I and -isystem flags; torch adds "
     "/usr/include if CUDNN_HOME is /usr",
     "The folder; in a log, the header")
CODE(variable_invalid, toolchain,
     "An environment variable that the compiler, the linker or a compiler cache reads has a value "
     "with which the tool fails.",
     "error: environment variable SOURCE_DATE_EPOCH must expand to a non-negative integer",
     "unset the variable, or correct its value", "The variable")
CODE(ninja_not_found, toolchain,
     "torch finds no working ninja on PATH, which also happens when its environment is not "
     "activated.",
     "RuntimeError: Ninja is required to load C++ extensions",
     "run `pip install ninja`, and put the environment's bin folder on PATH", "`ninja`")
CODE(ninja_call_edited, toolchain,
     "Someone changed `ninja -v` in torch's cpp_extension.py to `--version`. That hides the first "
     "error and compiles nothing.",
     "g++: error: build/temp.linux-x86_64-3.10/op.o: No such file or directory",
     "undo that edit, so that it reads ['ninja', '-v'], then build again to see the real error",
     "The version that ninja printed, the option, or the missing object")
CODE(build_isolation, toolchain,
     "An installer builds in an environment of its own, which has no torch, or another one than "
     "the package will run with.",
     "File \"/tmp/pip-build-env-1/overlay/build_meta.py\" ModuleNotFoundError: No module named "
     "'torch'",
     "install torch first, then put `torchmend run --` before the install command, or add "
     "--no-build-isolation to it",
     "`torch`")
CODE(build_dependency, toolchain,
     "The build needs a Python package that the project does not list, or one that setuptools no "
     "longer carries.",
     "error: invalid command 'bdist_wheel'",
     "put `torchmend run --` before the install command, or install what the project's instructions name and add "
     "--no-build-isolation",
     "The module")
CODE(wheel_download, toolchain,
     "A setup.py tried to download a prebuilt wheel in place of compiling, and could not fetch it "
     "or move it into place.",
     "Guessing wheel URL: https://example.org/op-1.0.whl error: <urlopen error timed out>",
     "download the wheel in another way and `pip install` the file, or set the project's "
     "FORCE_BUILD variable to compile it",
     "The wheel's URL, if printed")
CODE(cmake_package_missing, toolchain,
     "CMake's configure step does not find a package or a library that the project, or torch's own "
     "CMake files, ask for.",
     "Could not find a package configuration file provided by \"Torch\" with any of the following "
     "names",
     "install the package, and add its prefix to CMAKE_PREFIX_PATH",
     "The package or library: `Torch`, `nvToolsExt`")
CODE(msvc_environment, toolchain,
     "Visual C++ runs without its 64-bit environment or the Windows SDK.",
     "LINK : fatal error LNK1104: cannot open file 'kernel32.lib'",
     "install the Windows SDK, and build from the x64 Native Tools Command Prompt with "
     "DISTUTILS_USE_SDK=1",
     "The missing file or setting")
CODE(output_undecodable, toolchain,
     "torch cannot decode what a translated compiler printed, so the real error is hidden.",
     "UnicodeDecodeError: 'utf-8' codec can't decode byte 0xb4 in position 7: invalid start byte",
     "run `ninja -v` in the build folder to see the error; VSLANG=1033 (with the English language "
     "pack) or LC_ALL=C gives English messages",
     "The encoding that failed")
CODE(flag_malformed, flag,
     "A flag is empty, repeated, lacks its value, or is two flags in one list item.",
     "nvcc fatal   : Unknown option '-Xptxas -O3'",
     "give each flag and each value its own list item, once, and remove empty items",
     "The flag, as the tool printed it")
CODE(flag_unsupported, flag,
     "The flag belongs to another compiler, version or processor.",
     "g++: error: unrecognized command-line option '--use_fast_math'",
     "remove the flag, or pass it only to the compiler that knows it",
     "The flag or value, as the tool printed it")
CODE(flag_missing, flag,
     "The code needs a flag that was not given, such as one that lifts a limit or turns on a "
     "language feature.",
     "k.cu(3): error: __host__ or __device__ annotation on lambda requires --extended-lambda nvcc "
     "flag",
     "pass the flag that the tool asks for", "The flag")
CODE(cxx_standard, flag,
     "The C++ standard in use is too old for the code, or unknown to the compiler.",
     "nvcc fatal   : Value 'c++20' is not defined for option 'std'",
     "remove the project's own -std flag, or use a compiler that knows the standard",
     "The standard needed or refused: `c++17`")
CODE(instruction_set, flag,
     "The code calls an intrinsic of an instruction set that the flags do not enable.",
     "avx512fintrin.h:6357:1: error: inlining failed in call to 'always_inline' 'void "
     "_mm512_storeu_ps(void*, __m512)': target specific option mismatch",
     "enable that instruction set with its -m flag, if every processor that will run the code has "
     "it",
     "The intrinsic")
CODE(name_invalid, flag,
     "The extension's name is no C++ identifier, and torch puts it into the code as "
     "TORCH_EXTENSION_NAME.",
     "error[name-invalid]: the extension's name 'my-op' is no C++ identifier",
     "name the extension with letters, digits and underscores alone", "The name")
CODE(argument_invalid, flag,
     "An argument of load() or load_inline() is not of the type that torch needs, such as a Path "
     "for a string, or one string for a list.",
     "File \"/env/torch/utils/cpp_extension.py\", line 1, in load\n"
     "AttributeError: 'PosixPath' object has no attribute 'strip'",
     "pass sources, flags and include paths as lists of strings", "The argument, if it is known")
CODE(source_encoding, flag,
     "A source is in an encoding that torch or the compiler cannot read. Older torches decode it "
     "as the locale says, and no compiler reads UTF-16.",
     "File \"/env/torch/utils/_cpp_extension_versioner.py\", line 16, in hash_source_files\n"
     "UnicodeDecodeError: 'utf-8' codec can't decode byte 0xb4 in position 7: invalid start byte",
     "save the source as UTF-8, and run Python with PYTHONUTF8=1", "The file, if it is known")
CODE(source_not_found, flag,
     "A listed source does not exist. Packages on PyPI sometimes leave theirs out.",
     "ninja: error: '/src/op.cu', needed by 'op.cuda.o', missing and no known rule to make it",
     "correct the path, or build from a full checkout with `git submodule update --init "
     "--recursive`",
     "The path")
CODE(source_unsupported, flag,
     "A file among the sources is a header, an object or something else that compiles to no "
     "object.",
     "c++: warning: notes.txt: linker input file unused because linking not done\n"
     "ninja: build stopped: subcommand failed.",
     "take it out of the sources: a header is reached by #include, and an object or library goes "
     "into the linker's flags",
     "The file")
CODE(duplicate_object, flag,
     "A source is listed twice, or two sources have the same base name.",
     "ninja: error: build.ninja:31: multiple rules generate op.o",
     "list each source once, and rename one of two that differ only in folder or extension",
     "The object's path")
CODE(path_unsupported, flag,
     "A path is too long, or holds a space, `$`, quote or letter that torch does not pass on "
     "intact.",
     "ninja: error: build.ninja:9: bad $-escape (literal $ must be written as $$)",
     "move the sources, the environment or TORCH_EXTENSIONS_DIR to a short path of plain ASCII "
     "letters",
     "The path, if the log shows it")
CODE(arch_unset, flag,
     "No GPU is visible, as in a Docker build or on a login node, and no architecture was named.",
     "arch_list[-1] += '+PTX'",
     "set TORCH_CUDA_ARCH_LIST to the GPUs that will run the code, such as \"8.0;9.0+PTX\"",
     "Nothing")
CODE(arch_unsupported, flag,
     "nvcc or torch does not know the architecture: it is too new, was dropped, or is misspelled.",
     "nvcc fatal   : Unsupported gpu architecture 'compute_70'",
     "use a toolkit and torch that know it; for a GPU that is newer than both, set "
     "TORCH_CUDA_ARCH_LIST to their newest architecture with +PTX",
     "The architecture, as printed")
CODE(arch_too_old, flag,
     "The code uses a feature that one of the target architectures lacks.",
     "k.cu(9): error: identifier \"__dp4a\" is undefined",
     "take the architectures that lack it out of TORCH_CUDA_ARCH_LIST or the -gencode flags",
     "The identifier or feature; the message names the least architecture")
CODE(no_kernel_image, flag,
     "The library was built for other GPUs than this one.",
     "RuntimeError: CUDA error: no kernel image is available for execution on the device",
     "add this GPU's architecture to TORCH_CUDA_ARCH_LIST and rebuild from clean; torch itself "
     "must support it too",
     "The GPU's architecture, if printed")
CODE(driver_too_old, toolchain,
     "The NVIDIA driver is older than the toolkit that built the code.",
     "RuntimeError: CUDA error: CUDA driver version is insufficient for CUDA runtime version",
     "upgrade the driver; or, in a new environment, use a torch and toolkit no newer than the CUDA version that "
     "nvidia-smi shows",
     "Nothing")
CODE(driver_not_found, toolchain,
     "The NVIDIA driver's library is not installed, or not where Triton or the loader looks.",
     "AssertionError: libcuda.so cannot found!",
     "check that `nvidia-smi` works; start a container with `--gpus all`, and on a cluster run on "
     "a GPU node",
     "The library")
CODE(gpu_not_visible, toolchain,
     "A setup.py asks torch whether there is a GPU, and without one it fails or leaves out its "
     "CUDA sources. Image builds and login nodes have none, though nvcc needs none.",
     "RuntimeError: a visible GPU is required to build this package",
     "install through `torchmend run --`, or where a GPU is visible; some projects read "
     "FORCE_CUDA=1. With a GPU, check that torch.cuda.is_available() is True and that CUDA_HOME names a toolkit",
     "The setup script, if it is known")
CODE(source_error, compile,
     "The compiler found an error in the code, and nothing points to the machine.",
     "op.cpp:7:3: error: expected ';' before 'return'",
     "correct the code at the first error; later ones often follow from it",
     "The unknown name or MSVC's number, if there is one")
CODE(header_missing, compile,
     "A header of the project or of another library is not on the include path.",
     "op.cpp:3:10: fatal error: Eigen/Dense: No such file or directory",
     "install the library's development package, or add the folder that holds the header to the "
     "include paths",
     "The header, as included")
CODE(include_omitted, compile,
     "The code relied on a standard or Thrust header that older tools included by chance.",
     "op.h:5:1: error: 'uint64_t' does not name a type",
     "include the header that declares the name", "The identifier")
CODE(half_operators_disabled, compile,
     "torch passes macros to nvcc that hide the operators and conversions of half and bfloat16.",
     "k.cu(4): error: no suitable conversion function from \"__half\" to \"float\" exists",
     "undo the macro with -U in the nvcc flags, or call intrinsics such as __hadd and __half2float",
     "The macro")
CODE(torch_api_removed, compile,
     "The code was written for an older torch.",
     "op.cpp:9:3: error: 'AT_CHECK' was not declared in this scope",
     "replace the name; or, in a new environment, install the torch that the project was written for",
     "The removed name or header")
CODE(cuda_api_removed, compile,
     "The code was written for an older toolkit.",
     "k.cu(8): error: identifier \"cudaBindTexture\" is undefined",
     "replace the name, or use the toolkit that the project was written for", "The removed name")
CODE(dependency_version, compile,
     "The CUTLASS, CUB or Thrust that was found is not the version that the code needs.",
     "k.cu(30): error: namespace \"cutlass::arch\" has no member \"Sm100\"",
     "build against the release that this project was written for; `git submodule update --init "
     "--recursive` restores a pinned one",
     "The missing name, or the header that fails; the message names the library")
CODE(kernel_resources, compile,
     "A kernel needs more shared memory, constant memory or registers than the target allows.",
     "ptxas error   : Entry function '_Z1kv' uses too much shared data (0x10000 bytes, 0xc000 max)",
     "use smaller tiles or blocks, or dynamic shared memory beyond 48 KiB",
     "The amounts, or the resource")
CODE(library_not_found, link,
     "The linker's search path holds no library of that name. A versioned libX.so.N alone does not "
     "count.",
     "/usr/bin/ld: cannot find -lcublas: No such file or directory",
     "install its development package, or add the folder that holds it to LIBRARY_PATH or -L",
     "The bare name: `cublas`")
CODE(library_corrupt, link,
     "A library or object is cut short, empty or made for another processor.",
     "/opt/cuda/lib64/libcublas.so: file not recognized: file truncated",
     "reinstall the package that the file belongs to, in the same version and with --no-cache-dir; `file` on it shows whether it is for this processor", "The bare name; `file` is its path")
CODE(linker_incompatible, link,
     "The linker does not fit the system's libraries or the compiler. Most often it is conda's "
     "compiler_compat/ld.",
     "/env/compiler_compat/ld: /lib/libm.so.6: unknown type [0x13] section `.relr.dyn'",
     "use the compiler and linker of one toolchain: the system's, or conda's gxx_linux-64 with an "
     "updated ld_impl_linux-64; on Arm these names end in -aarch64",
     "The file, section or version that it fails on")
CODE(undefined_symbol, load,
     "A function is declared, but its source was not compiled or its library not linked.",
     "ImportError: /ext/op.so: undefined symbol: _Z7forwardi",
     "add the source or library that defines it, and check that declaration and definition have "
     "the same types",
     "The symbol, as printed; the message has it demangled")
CODE(torch_abi_mismatch, load,
     "The library was built for another torch, or with the other C++ string ABI.",
     "ImportError: /ext/op.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
     "keep torch, and rebuild the extension from clean against it: install it again from its sources, with --force-reinstall --no-deps --no-build-isolation --no-cache-dir",
     "The symbol, as printed; the message has it demangled")
CODE(package_conflict, load,
     "A prebuilt package does not fit the torch, CUDA or NumPy beside it, or was built without its "
     "CUDA part.",
     "RuntimeError: operator torchvision::nms does not exist",
     "keep torch, and replace the package by its build for this torch and CUDA",
     "The package, if the log shows it")
CODE(libstdcxx_too_old, load,
     "The process loaded an older libstdc++ than the compiler's, often conda's.",
     "ImportError: /env/lib/libstdc++.so.6: version `GLIBCXX_3.4.32' not found",
     "update it (in conda: conda install -c conda-forge libstdcxx), or rebuild with an older "
     "compiler",
     "The version tag")
CODE(glibc_too_old, load,
     "A prebuilt library was made on a newer Linux than this one.",
     "ImportError: /lib64/libm.so.6: version `GLIBC_2.29' not found",
     "build the package from source on this machine, or use a newer system image; neither a newer "
     "libstdc++ nor a second glibc helps",
     "The version tag")
CODE(runtime_library_not_found, load,
     "The loader does not find a library that the extension needs.",
     "ImportError: libcudart.so.11.0: cannot open shared object file: No such file or directory",
     "import torch first; if that version of the library is not installed, rebuild the extension, "
     "else give it an rpath or set LD_LIBRARY_PATH",
     "The library's file name; on Windows, the module")
CODE(module_init_missing, load,
     "The library defines no Python module of the name that it is imported by.",
     "ImportError: dynamic module does not define module export function (PyInit_op)",
     "compile a source with PYBIND11_MODULE(TORCH_EXTENSION_NAME, m); for TORCH_LIBRARY alone, "
     "pass is_python_module=False",
     "The missing function")
CODE(module_not_registered, load,
     "A module or operator is looked up by name, but nothing registered it.",
     "ModuleNotFoundError: No module named 'fused_plugin'",
     "use the module that load() returns, in place of importing it by name; for an operator, load its library first",
     "The module or operator")
CODE(artifact_missing, load,
     "The file to load is not there: an earlier build failed, perhaps in another process, or its "
     "folder was deleted.",
     "ImportError: /cache/op/op.so: cannot open shared object file: No such file or directory",
     "build again in one new process, and read the first error of that build",
     "The path or module")
CODE(out_of_memory, resource,
     "Too many compilers ran at once. One nvcc can need several GB for each architecture.",
     "c++: fatal error: Killed signal terminated program cc1plus",
     "set MAX_JOBS to 1 or 2, lower nvcc's --threads, or build for fewer architectures", "Nothing")
CODE(disk_full, resource,
     "The build folder or the temporary folder is full, or over quota.",
     "OSError: [Errno 28] No space left on device: '/tmp/op'",
     "free some space, or point TMPDIR and TORCH_EXTENSIONS_DIR at a larger disk",
     "The path, if printed")
CODE(limit_reached, resource,
     "The process has reached a limit on open files, processes, file size or processor time.",
     "ninja: fatal: pipe: Too many open files", "raise that limit; `ulimit -a` lists them",
     "The option of `ulimit` that sets it")
CODE(permission_denied, resource,
     "A folder belongs to another user, is read-only, or is mounted noexec.",
     "PermissionError: [Errno 13] Permission denied: '/.cache'",
     "point TORCH_EXTENSIONS_DIR and TMPDIR at folders of your own, and install into an "
     "environment that you own",
     "The path, if printed")
CODE(stale_lock, resource,
     "torch waits without limit for a `lock` file, which a killed build leaves behind.",
     "File \"/env/torch/utils/file_baton.py\", line 42, in wait",
     "set TORCH_EXTENSIONS_DIR to a new folder; remove the lock only once no build that could own "
     "it is running on any host",
     "The lock file")
CODE(cache_miss, resource,
     "TORCHMEND_NO_COMPILE=1 forbids a build, and the cache does not hold this one.",
     "error[cache-miss]: 'op' is not in the cache",
     "fill the cache with the same sources, flags and tools, or unset TORCHMEND_NO_COMPILE; "
     "`torchmend cache why NAME` says what differs",
     "The extension's name, if known")
CODE(unknown, none,
     "The build failed, and its output shows no cause that torchmend knows. Only a BuildError has "
     "this code.",
     "ninja: build stopped: subcommand failed.", "read the tool's own output, from its first error",
     "Nothing")
