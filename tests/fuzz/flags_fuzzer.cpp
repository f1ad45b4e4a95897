// Everything that reads flags, lists and build files: none may crash or lose a word.
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "cache/manifest.hpp"
#include "model/architecture.hpp"
#include "model/context.hpp"
#include "model/depfile.hpp"
#include "model/ninja_file.hpp"
#include "model/request.hpp"

namespace {

using namespace torchmend;

void require(bool holds) {
  if (!holds) std::abort();
}

void read_as_command(const std::string& line) {
  const auto command = split_command(line);
  if (!command) return;
  const auto texts = texts_of(*command);
  require(texts_of(split_command(render(literals(texts))).value()) == texts);
  for (const auto dialect : {Dialect::gcc, Dialect::nvcc}) {
    require(without(*command, dialect, {}) == *command);
  }
  with_archs(*command, archs_of(*command));
  step_from_command(texts);
}

void read_as_ninja_file(const std::string& text) {
  try {
    write_ninja_file(read_ninja_file(text, {"/a b"}), {});
  } catch (const Unrecognised&) {
    return;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  read_as_command("nvcc " + text);
  read_as_command("nvcc -gencode=arch=compute_80,code=" + text);
  read_as_ninja_file(text);
  read_as_ninja_file("rule compile\n  command = c++ $in " + text + "\nbuild a.o: compile a.cpp\n");
  parse_arch_list(text);
  read_depfile(text);
  decode_rows(text);
  Version::parse(text);
  read_settings({{"TORCHMEND_CACHE_SIZE", text}});
  return 0;
}
