"""Every function of torch's that torchmend wraps, with why, and what it assumes of it.

tests/integration/test_torch_contract.py checks these rows against real torches. It loads this
file alone, so the file imports nothing of torchmend.
"""

from typing import Any, NamedTuple


class Patch(NamedTuple):
    """Each field of text but the handler is a list of words."""

    names: str  # the function, or what each release calls it; the first that is there counts
    handler: str  # the function of ours that is called in its place
    parameters: str = ""  # those of its parameters that the handler takes by name
    callers: str = ""  # torch's functions that look it up at each call, and so reach our wrapper
    is_optional: bool = False  # older releases lack it

    def first_in(self, module: Any) -> str:
        """The first name that the module has, or else the last, which it may supply lazily."""
        names = self.names.split()
        return next((each for each in names if vars(module).get(each.split(".")[0])), names[-1])

    def name_in(self, module: Any) -> str:
        """The first name that the module defines itself, or whose caller it does; else ""."""
        for name in self.names.split():
            head, _, method = (self.callers or name).partition(".")
            value = vars(module).get(head)
            is_own = getattr(value, "__module__", None) == module.__name__
            if is_own and (not method or method in vars(value)):
                return name
        return ""


_WRITE_AND_BUILD = "_write_ninja_file_and_build_library"
_WRITE_FOR_LOAD = "_write_ninja_file_to_build_library"
_WRITE_AND_COMPILE = "_write_ninja_file_and_compile_objects"
LOAD_PARAMETERS = "name sources build_directory is_python_module is_standalone verbose"

# The handlers are in `cpp_extension`. If a name is missing, torch is left as it is, with a warning.
CPP_EXTENSION = [
    # Where a build starts.
    Patch("_jit_compile", "jit.jit_compile", LOAD_PARAMETERS, "load load_inline"),
    Patch("load_inline", "inline.load_inline", "name build_directory verbose functions"),
    Patch(
        "_BUILD_EXTENSION_CLASS.build_extensions BuildExtension.build_extensions",
        "setup_py.build_extensions",
    ),
    # The core runs the commands, under a lease of its own, and opens the result.
    Patch(
        "_run_ninja_build",
        "capture.run_ninja",
        "build_directory verbose error_prefix",
        f"{_WRITE_AND_BUILD} {_WRITE_AND_COMPILE}",
    ),
    Patch("FileLock FileBaton", "jit.torch_lock", "", "_jit_compile"),
    Patch(
        "_import_module_from_library",
        "libraries.import_library",
        "module_name path is_python_module",
        "_jit_compile",
    ),
    # Other ranks write the same build.ninja. It is kept in memory, or else in a private folder.
    Patch(_WRITE_FOR_LOAD, "capture.write_for_load", "path name", _WRITE_AND_BUILD),
    Patch(_WRITE_AND_BUILD, "capture.write_and_build", "build_directory", "_jit_compile"),
    # Torch would announce a compile that is only a check or a guess.
    Patch(_WRITE_AND_COMPILE, "capture.write_and_compile", "verbose", "BuildExtension"),
    # Torch would give up in these, on a cause that can be repaired.
    Patch("_write_ninja_file", "capture.write_any_path", "sources", _WRITE_FOR_LOAD),
    Patch("_get_cuda_arch_flags", "capture.architecture_flags", "cflags", _WRITE_FOR_LOAD),
    Patch("_check_cuda_version", "setup_py.check_cuda_version", "", "BuildExtension"),
    Patch("_get_build_directory", "capture.default_folder", "name verbose", "load load_inline"),
    Patch("_join_cuda_home", "toolkit.join_cuda_home", "", "_write_ninja_file"),
    Patch(
        "ExtensionVersioner.bump_version_if_changed", "encodings.hash_sources", "build_arguments"
    ),
    Patch(
        "_check_and_build_extension_h_precompiler_headers", "inline.precompile", is_optional=True
    ),
    Patch("remove_extension_h_precompiler_headers", "inline.precompile", is_optional=True),
    # These two also start a process, which a load() from the cache does without.
    Patch("get_compiler_abi_compatibility_and_version", "capture.check_compiler"),
    Patch("verify_ninja_availability", "toolkit.verify_ninja", "", _WRITE_AND_BUILD),
    # Clients call it to find nvcc before any build.
    Patch("_find_cuda_home", "toolkit.find_cuda_home"),
]
# What the hooks read there, or call, without wrapping it.
ALSO_USED = "CUDA_HOME JIT_EXTENSION_VERSIONER.entries _get_num_workers load"

# The handlers are in `inductor.py`. A row applies in whichever of Inductor's modules defines its
# caller, or else its function. If none does, the row is left out in silence.
INDUCTOR = [
    # It fails if there is no compiler under the name that Inductor wants.
    Patch("cpp_compiler_search", "search", "search"),
    # It runs the compiler, and raises an error that holds the output.
    Patch("_run_compile_cmd run_command_line compile_file", "run_compiler"),
    # It loads the result, which may need a newer libstdc++ than the process has.
    Patch("CppCodeCache.load_async CppCodeCache.load", "load"),
    # They load a probe for vector instructions in a child, where the same can happen.
    Patch("subprocess.check_call", "load_probe", "", "VecISA"),
    Patch("subprocess.run", "load_probe", "", "VecISA"),
    # It starts workers, which are new Pythons. Older releases fork theirs.
    Patch("subprocess.Popen", "start_workers", "", "SubprocPool"),
]
