// Any bytes may be an old source. Its tokens must cover it, each edit must lie inside it, a private
// copy must keep its line numbers, and nothing may be found in a comment.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "port/lockstep.hpp"
#include "port/private_copy.hpp"
#include "port/source_patch.hpp"

namespace {

using namespace torchmend;
using namespace torchmend::port;

void require(bool holds) {
  if (!holds) std::abort();
}

std::ptrdiff_t line_breaks_in(std::string_view text) {
  return std::count(text.begin(), text.end(), '\n');
}

// Random bytes seldom spell an old name, so a high byte stands for a word, or with the byte after
// it for a row of the table.
std::string spelled(const std::uint8_t* data, std::size_t size) {
  static const auto words = split(
      "\n#if|\n#else\n|\n#endif\n|\n#define|\n#include|\"main.cu\"|<THC/THC.h>|defined|extern|"
      "THCState* state|= at::globalContext().lazyInitCUDA()|globalContext().thc_state|;|{|}|(|)|"
      "cudaDeviceProp p|p|.clockRate|AT_DISPATCH_X(|t.type()|double atomicAdd(double* a)|"
      "float lerp(|volatile int* v|v[i]|v[0] =|for|R\"(|\xEF\xBB\xBF",
      "|");
  const auto& table = all_constructs();
  std::string text;
  for (std::size_t at = 0; at < size; ++at) {
    const std::size_t byte = data[at];
    if (byte < 128) {
      text += static_cast<char>(byte);
    } else if (byte < 224 || at + 1 == size) {
      text += words[byte % words.size()] + " ";
    } else {
      text += " " + table[(byte * 256 + data[++at]) % table.size()].pattern;
    }
  }
  return text;
}

TranslationUnit unit_of(const SourceFile& file) {
  const Files files{[&](const std::string&) { return &file; },
                    [&](const std::string& name) { return name == file.path; },
                    [](const std::string&) { return false; }};
  return read_translation_unit(files, {file.path, {}, {}, {}, {Macros()}});
}

Uses uses_in(const TranslationUnit& unit) {
  const auto has_header = [](const std::string&) { return false; };
  return find_uses(unit, {{{99, 0}}, {{99, 0}}, has_header, overload_names()});
}

void check_tokens(const SourceFile& file) {
  const std::string_view text = file.text;
  std::size_t done = start_of_text(text);
  std::ptrdiff_t line = 1;
  for (std::size_t at = 0; at < file.tokens.size(); ++at) {
    const auto& token = file.tokens[at];
    require(token.length > 0 && done <= token.offset && token.end() <= text.size());
    const auto gap = text.substr(done, token.offset - done);
    require(trim(gap).empty() || starts_with_any(trim(gap), {"/*", "//", "\\"}));
    line += line_breaks_in(gap);
    require(token.line_number == line);
    require(!token.partner || file.tokens[*token.partner].partner == at);
    line += line_breaks_in(file[at]);
    done = token.end();
  }
}

void check_edits(const SourceFile& file, const Edits& edits) {
  for (const auto& edit : edits) {
    require(edit.offset <= file.text.size() && edit.length <= file.text.size() - edit.offset);
  }
  auto twice = edits;
  append(twice, edits);
  require(apply_edits(file.text, twice) == apply_edits(file.text, edits));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const SourceFile file("/p/main.cu", spelled(data, size));
  check_tokens(file);
  const auto unit = unit_of(file);
  find_lockstep(unit);

  const auto uses = uses_in(unit);
  std::vector<const Use*> all;
  Edits private_edits;
  for (const auto& use : uses) {
    require(!use.name.empty() && use.token < file.tokens.size());
    all.push_back(&use);
    append(private_edits, use.private_edits);
  }
  check_edits(file, private_edits);
  check_edits(file, lasting_edits(file, all));
  const auto copies = private_copies(unit, {{0, private_edits}});
  require(copies && line_breaks_in(copies->front().text) == line_breaks_in(file.text) + 1);

  const SourceFile comment(file.path, "/*" + replace_all(file.text, "*/", "* /") + "*/");
  require(uses_in(unit_of(comment)).empty());
  return 0;
}
