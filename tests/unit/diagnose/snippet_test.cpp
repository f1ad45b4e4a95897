#include "diagnose/text/snippet.hpp"

#include <gtest/gtest.h>

#include <random>

#include "inspect/signature.hpp"
#include "inspect/source_line.hpp"
#include "model/stored.hpp"

namespace torchmend {
namespace {

std::string random_code(std::mt19937& chance) {
  static const Strings pieces = {"x",    "name",     " ",    "\t", "(", ")",
                                 ";",    "\n",       "\r\n", "核", "é", "\xCC\x81",
                                 "\xBA", "\xE6\xA0", "\x1B", "..."};
  std::string code;
  for (auto count = chance() % 150; count > 0; --count) code += pieces[chance() % pieces.size()];
  return code;
}

TEST(Snippets, AnyBytesGiveOnePrintableLineAndOneCaret) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 chance(seed);
    const auto text = random_code(chance);
    Diagnostic error{Code::source_error, "message", "name"};
    error.line = static_cast<int>(1 + chance() % 3);
    error.column = static_cast<int>(chance() % 2 * (chance() % 40));
    // The compiler has shown a part of this file, other code, or nothing.
    const auto shown = seed % 3 == 0   ? text.substr(0, 30)
                       : seed % 3 == 1 ? random_code(chance)
                                       : "";
    const auto column = static_cast<int>(chance() % 30);
    if (const auto snippet = logs::marked_at_column(shown, column, {logs::Unit::byte})) {
      error.snippet = logs::drawn(*snippet);
    }
    quote_source(text, error);
    if (error.snippet.empty()) continue;
    const auto row = after(error.snippet, "\n");
    EXPECT_TRUE(logs::is_caret_row(row) && row.size() < 105) << "seed " << seed;
    EXPECT_FALSE(contains_any(error.snippet, {"\t", "\r", "\x1B"}) || contains(row, "\n"))
        << "seed " << seed;
  }
}

TEST(Snippets, ARowFromBeforeTheyWereStoredStillOpens) {
  const Row old{"diagnostic", "source-error", "words", "", "error", "a.cpp", "3", "7", "", "",
                "do"};
  const auto read = diagnostics_in({old}).at(0);
  EXPECT_EQ(read.help, "do");
  EXPECT_TRUE(read.snippet.empty() && read.candidates.empty() && !read.is_repaired);
}

TEST(Signatures, AreCutAtTheFunctionsOwnName) {
  const auto parts = [](std::string_view symbol) {
    const auto each = signature_of(symbol);
    return Strings{each.scope, each.name, each.arguments, each.parameters};
  };
  EXPECT_EQ(parts("_ZN3ops5scaleIfEEvPT_i"),
            (Strings{"ops::", "scale", "<float>", "(float*, int)"}));
  EXPECT_EQ(parts("_ZNK1SIiEclEi"), (Strings{"S<int>::", "operator()", "", "(int) const"}));
  EXPECT_EQ(parts("_Zlt1AS_"), (Strings{"", "operator<", "", "(A, A)"}));
  EXPECT_EQ(parts("_ZL1fi.cold"), (Strings{"", "f", "", "(int)"}));
  EXPECT_EQ(parts("plain"), (Strings{"", "plain", "", ""}));
}

}  // namespace
}  // namespace torchmend
