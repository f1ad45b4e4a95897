#include "toolchain/compilers.hpp"

#include "sys/elf.hpp"
#include "toolchain/platform.hpp"
#include "toolchain/private_toolchains.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// "g++" for g++-12 and x86_64-conda-linux-gnu-g++. A cross compiler keeps its prefix.
std::string bare_name(const std::string& file) {
  auto name = path::name(file);
  if (starts_with(name, kProcessor) && contains(name, "-gnu-")) name = after(name, "-gnu-");
  return name.substr(0, name.find_last_not_of("-.0123456789") + 1);
}

Strings compiler_folders(Machine& machine) {
  auto folders = machine.path_list("PATH");
  for (const auto& prefix : machine.environment_prefixes()) {
    add_once(folders, path::join(prefix, "bin"));
  }
  add_once(folders, "/usr/bin");
  const auto add_each = [&](const char* parent, const char* prefix, const char* bin) {
    for (const auto& root : machine.system.children(parent, prefix)) {
      folders.push_back(path::join(root, bin));
    }
  };
  add_each("/opt/rh", "", "root/usr/bin");
  add_each("/opt", "gcc", "bin");
  add_each("/usr/local", "gcc", "bin");
  add_each("/usr/lib", "llvm", "bin");
  for (const auto& root : private_folders(machine, Tool::compiler)) {
    folders.push_back(path::join(root, "bin"));
  }
  return folders;
}

int newest_glibcxx(System& system, const std::string& library) {
  std::int64_t newest = 0;
  for (const auto& version : read_elf(system, library).value_or(ElfLibrary{}).versions) {
    newest = std::max(newest, leading_number(after(version, "GLIBCXX_3.4.")).value_or(0));
  }
  return static_cast<int>(newest);
}

}  // namespace

std::string Compiler::label() const {
  return version ? formatted("{} {} ({})", driver_for(kind).name, version->text(), path) : path;
}

bool Compiler::is_twin_of(const Compiler& other) const {
  return kind == other.kind && version == other.version &&
         path::parent(path) == path::parent(other.path);
}

Compiler inspect_compiler(Machine& machine, const std::string& program) {
  Compiler compiler{machine.which(program)};
  if (compiler.path.empty()) return {program, CompilerKind::gcc, std::nullopt, "it was not found"};
  const auto answer = machine.ask({{compiler.path, "-dM", "-E", "-x", "c++", "/dev/null"}});
  if (answer.status != 0) {
    compiler.compiles_only_c = contains(answer.output, "cc1plus");
    compiler.problem = compiler.compiles_only_c
                           ? "it has no cc1plus, so it compiles C alone"
                           : formatted("it does not run: {}", before(answer.output, "\n"));
    return compiler;
  }
  const auto macro = [&](std::string_view name) {
    return before(after(answer.output, formatted("#define {} ", name)), "\n");
  };
  const bool is_clang = !macro("__clang_major__").empty();
  if (is_clang) compiler.kind = CompilerKind::clang;
  compiler.version = Version::parse(
      is_clang ? formatted("{}.{}", macro("__clang_major__"), macro("__clang_minor__"))
               : formatted("{}.{}", macro("__GNUC__"), macro("__GNUC_MINOR__")));
  return compiler;
}

const Compilers& find_compilers(Machine& machine) {
  return machine.once<Compilers>("compilers", [&] {
    Compilers compilers;
    Strings seen;
    for (const auto& folder : compiler_folders(machine)) {
      auto files = machine.system.children(folder);
      // g++ makes a better label than the c++ that links to it.
      std::stable_partition(files.begin(), files.end(),
                            [](const std::string& file) { return !ends_with(file, "c++"); });
      for (const auto& file : files) {
        const bool is_compiler = is_one_of(bare_name(file), {"c++", "g++", "clang++"});
        if (!is_compiler || !machine.system.is_program(file)) continue;
        const auto real = machine.system.real_path(file);
        if (has(seen, real) || is_launcher(real)) continue;
        seen.push_back(real);
        const auto compiler = inspect_compiler(machine, file);
        const auto is_twin = [&](const Compiler& other) { return compiler.is_twin_of(other); };
        if (std::none_of(compilers.begin(), compilers.end(), is_twin)) {
          compilers.push_back(compiler);
        }
      }
    }
    const auto rank = [&](const Compiler& compiler) {
      const bool is_private = private_toolchain_of(machine, compiler.path) != nullptr;
      return std::make_tuple(!compiler.problem.empty(), is_private, compiler.kind,
                             -compiler.major_version());
    };
    std::stable_sort(compilers.begin(), compilers.end(),
                     [&](const Compiler& a, const Compiler& b) { return rank(a) < rank(b); });
    return compilers;
  });
}

std::string find_c_compiler(Machine& machine) {
  for (const auto& folder : compiler_folders(machine)) {
    for (const auto& file : machine.system.children(folder)) {
      if (!is_one_of(bare_name(file), {"cc", "gcc", "clang"})) continue;
      const Probe probe{{file, "-c", "torchmend_probe.c", "-o", "probe.out"},
                        "torchmend_probe.c",
                        "#include <stdlib.h>\n"};
      if (machine.ask(probe).status == 0) return file;
    }
  }
  return "";
}

Strings default_library_folders(Machine& machine, const std::string& compiler) {
  const auto answer = machine.ask({{compiler, "-print-search-dirs"}});
  Strings folders;
  for (const auto& folder : split(before(after(answer.output, "libraries: ="), "\n"), ":")) {
    if (machine.system.is_directory(folder)) add_once(folders, machine.system.real_path(folder));
  }
  return folders;
}

int linked_libstdcxx(Machine& machine, const std::string& compiler) {
  const auto answer = machine.ask({{compiler, "-print-file-name=libstdc++.so"}});
  return newest_glibcxx(machine.system, std::string(trim(answer.output)));
}

int loaded_libstdcxx(Machine& machine) {
  return newest_glibcxx(machine.system, machine.system.mapped_library("libstdc++.so.6"));
}

}  // namespace torchmend
