// The narrower reads whatever a preprocessor puts out. It may refuse, but must not crash or hang.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "speed/narrow/narrow.hpp"
#include "speed/narrow/unsupported.hpp"
#include "util/source_text.hpp"

namespace {

// Random bytes seldom spell a declaration, so the high ones stand for words.
std::string spelled(const std::uint8_t* data, std::size_t size) {
  static const auto words = torchmend::split(
      "namespace inline template class struct enum using operator requires const static extern "
      "friend virtual typedef constexpr auto a b c :: -> () {} <> ; ; ...",
      " ");
  std::string text = "# 1 \"torch.h\"\n";
  for (const auto byte : std::string(data, data + size)) {
    const auto code = static_cast<unsigned char>(byte);
    text += code < 128 ? std::string(1, byte) : " " + words[code % words.size()] + " ";
  }
  return text;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace torchmend;
  const auto library = spelled(data, size) + "\n";
  const auto text = library + "# 1 \"user.cpp\"\nint x = a::b(c.a());\n";
  const auto origin_of = [](std::string_view file) {
    return file == "torch.h" ? Origin::torch : Origin::user;
  };
  shows_unsupported_construct(logical_lines(library));
  try {
    const auto result = narrowed(text, origin_of);
    const auto lines = [](const std::string& all) {
      return std::count(all.begin(), all.end(), '\n');
    };
    if (lines(result) != lines(text)) std::abort();
  } catch (const NeedsFullHeaders&) {
    return 0;
  }
  return 0;
}
