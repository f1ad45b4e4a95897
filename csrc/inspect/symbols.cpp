// Explains an undefined symbol by comparing it with the exports of torch's libraries. That tells a
// library that was not linked from another C++ ABI or another version of torch.

#include "diagnose/wanted_flags.hpp"
#include "inspect/inspect.hpp"
#include "inspect/near_match.hpp"
#include "inspect/other_copy.hpp"
#include "sys/elf.hpp"
#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The mangled names of the scopes and the function, without its parameters: "3c106detail4fail".
std::string qualified_part(std::string_view symbol) {
  if (!starts_with(symbol, "_Z")) return std::string(symbol);
  symbol.remove_prefix(std::min(symbol.find_first_of("0123456789"), symbol.size()));
  std::size_t end = 0;
  while (const auto length = leading_number(symbol.substr(end))) {
    end += std::to_string(*length).size() + static_cast<std::size_t>(*length);
    if (end >= symbol.size()) return std::string(symbol);
  }
  const auto special = symbol.substr(end, 1);  // constructors and destructors have no name
  return std::string(symbol.substr(0, end + (is_one_of(special, {"C", "D"}) ? 1 : 0)));
}

bool has_new_strings(std::string_view symbol) {
  return contains_any(symbol, {"St7__cxx11", "B5cxx11"});
}

struct Sighting {
  std::string exact_in;  // the library that defines this very symbol
  bool has_namesake = false;
  bool namesake_has_other_strings = false;
  bool torch_has_new_strings = false;
};

Sighting look_up(Machine& machine, const std::string& symbol) {
  Sighting sighting;
  const auto wanted = qualified_part(symbol);
  for (const auto& file :
       machine.system.children(path::join(machine.context.torch.root, "lib"), "lib")) {
    if (!starts_with_any(path::name(file), {"libtorch", "libc10"}) || !ends_with(file, ".so")) {
      continue;
    }
    for (const auto& each :
         read_elf(machine.system, file, Symbols::read).value_or(ElfLibrary{}).exports) {
      if (each == symbol) sighting.exact_in = path::stem(file).substr(3);
      if (starts_with(each, "_ZN3c10") && has_new_strings(each)) {
        sighting.torch_has_new_strings = true;
      }
      if (!contains(each, wanted) || qualified_part(each) != wanted) continue;
      sighting.has_namesake = true;
      sighting.namesake_has_other_strings |=
          has_new_strings(symbol) ? !has_new_strings(each)
                                  : replace_all(each, "B5cxx11", "") == symbol ||
                                        (has_new_strings(each) && contains(symbol, "Ss"));
    }
  }
  return sighting;
}

// The library that a C function's prefix points to; "" if none does.
std::string cuda_library_of(std::string_view symbol) {
  for (const std::string_view name : {"cublasLt", "cublas", "curand", "cufft", "cusparse",
                                      "cusolver", "cudnn", "nccl", "nvrtc"}) {
    if (starts_with(symbol, name)) return std::string(name);
  }
  if (starts_with_any(symbol, {"nvJitLink", "__nvJitLink"})) return "nvJitLink";
  if (starts_with_any(symbol, {"cuda", "__cuda"}) && !contains(symbol.substr(2), "_")) {
    return "cudart";
  }
  const bool is_driver_call =
      starts_with(symbol, "cu") && symbol.size() > 2 && symbol[2] >= 'A' && symbol[2] <= 'Z';
  return is_driver_call ? "cuda" : "";
}

// A project's own function may be named like CUDA's, so an installed library's exports decide.
std::string cuda_library_with(Machine& machine, const std::string& symbol) {
  auto name = cuda_library_of(symbol);
  if (name.empty()) return "";
  const auto& cuda = machine.context.torch.cuda;
  bool is_installed = false;
  for (const auto& each :
       find_library(machine, {}, name, cuda ? cuda->major_part() : 0).candidates) {
    const auto library = read_elf(machine.system, each.path, Symbols::read);
    if (library && has(library->exports, symbol)) return name;
    is_installed |= library.has_value();
  }
  return is_installed ? "" : name;
}

// The loader says "/a/op.so: undefined symbol: _Z1fv", and Python puts its own words first.
std::string library_named_in(std::string_view error) {
  const auto lead = before(before(error, ": undefined symbol"), ": symbol ");
  const auto gap = lead.rfind(": ");
  return std::string(gap == std::string_view::npos ? lead : lead.substr(gap + 2));
}

}  // namespace

bool is_torch_symbol(std::string_view symbol) {
  return starts_with_any(qualified_part(symbol),
                         {"2at", "3c10", "5torch", "6caffe2", "8pybind11", "aoti_torch", "THP"});
}

std::string library_for_symbol(Machine& machine, const std::string& symbol) {
  const auto of_torch = is_torch_symbol(symbol) ? look_up(machine, symbol).exact_in : "";
  return of_torch.empty() ? cuda_library_with(machine, symbol) : of_torch;
}

void inspect_module_name(Machine& machine, const ObjectFiles& objects, Diagnostic& error) {
  if (error.code != Code::module_init_missing) return;
  for (const auto& object : objects) {
    for (const auto& symbol : read_symbol_table(machine.system, object.path)) {
      if (symbol.kind != ElfSymbol::Kind::global || !starts_with(symbol.name, "PyInit_")) continue;
      const auto name = after(symbol.name, "_");
      const auto file = path::name(object.source.empty() ? object.path : object.source);
      error.notes.push_back(formatted("{} names its module `{}`", file, name));
      error.help = formatted(
          "write TORCH_EXTENSION_NAME there in place of {}, as in "
          "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)",
          name);
      return;
    }
  }
}

void inspect_symbol(Machine& machine, bool was_just_built, Diagnostic& diagnostic,
                    const ObjectFiles& objects) {
  if (diagnostic.code != Code::undefined_symbol && diagnostic.code != Code::torch_abi_mismatch) {
    return;
  }
  const auto& torch = machine.context.torch;
  const auto& symbol = diagnostic.subject;
  // For these, the name alone says what is missing.
  if (symbol.empty() || starts_with_any(symbol, {kUnlinkedDeviceCode, "__gcov_", "llvm_gc"}))
    return;
  if (contains_any(symbol, {" ", "(", "::"})) {  // as the linker prints it
    if (!starts_with_any(symbol, {"at::", "c10::", "torch::"})) {
      add_near_match(machine, objects, diagnostic);
    }
    return;
  }
  if (torch.root.empty()) return;
  const auto conclude = [&](Code code, const std::string& note, const std::string& help) {
    diagnostic.code = code;
    diagnostic.notes.push_back(note);
    diagnostic.help = help;
  };
  const auto importer = library_named_in(diagnostic.evidence);
  const auto of_cuda =
      was_just_built ? cuda_library_with(machine, symbol) : cuda_library_of(symbol);
  if (inspect_linked_libraries(machine, importer, of_cuda, diagnostic)) return;
  const auto scope = qualified_part(symbol);
  const auto sighting = look_up(machine, symbol);
  const auto library = sighting.exact_in.empty() ? of_cuda : sighting.exact_in;
  if (!library.empty()) {
    conclude(Code::undefined_symbol,
             formatted("a library is not linked: lib{} defines this symbol", library),
             formatted("add -l{} to the link flags", library));
  } else if (!is_torch_symbol(symbol)) {
    conclude(Code::undefined_symbol,
             "it is not torch's: the extension's own function, or another library's",
             "add the source or library that defines it, and check that its signature and extern "
             "\"C\" match the declaration");
    if (objects.empty()) {
      add_near_match(machine, importer, diagnostic);
    } else {
      add_near_match(machine, objects, diagnostic);
    }
  } else if (sighting.namesake_has_other_strings &&
             has_new_strings(symbol) != sighting.torch_has_new_strings) {
    const int abi = sighting.torch_has_new_strings ? 1 : 0;
    conclude(
        Code::torch_abi_mismatch,
        formatted("it was built for the other C++ ABI: torch {} uses _GLIBCXX_USE_CXX11_ABI={}",
                  torch.version, abi),
        formatted(
            "rebuild it against this torch with -D_GLIBCXX_USE_CXX11_ABI={}, or with no such flag",
            abi));
  } else if (was_just_built && sighting.has_namesake && contains(symbol, scope + "I")) {
    conclude(Code::undefined_symbol,
             formatted("torch {} has this template, but not for these types", torch.version),
             "use one of the types that torch instantiates it for, such as int64_t");
  } else {
    // For an installed package, the log's help names it, and where its wheels are.
    const auto reinstall =
        contains(diagnostic.evidence, "-packages")
            ? diagnostic.help
            : "build it again; for an installed package, run `torchmend rebuild`";
    conclude(
        Code::torch_abi_mismatch,
        formatted("it was built for another torch: {} has {}", torch.version,
                  sighting.has_namesake ? "this function with other parameters" : "no such symbol"),
        was_just_built ? "remove the other torch's headers, objects or declarations from the build"
                       : reinstall);
  }
}

}  // namespace torchmend
