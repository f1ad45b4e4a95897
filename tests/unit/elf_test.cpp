#include "sys/elf.hpp"

#include <gtest/gtest.h>

#include <random>

#include "elf_sample.hpp"
#include "fake_system.hpp"

namespace torchmend {
namespace {

std::optional<ElfLibrary> read_bytes(const std::string& bytes) {
  FakeSystem system;
  system.put("/lib.so", bytes);
  return read_elf(system, "/lib.so", Symbols::read);
}

TEST(Elf, ReadsNamesAndExports) {
  const auto library = read_bytes(sample_library()).value();
  EXPECT_EQ(library.soname, "liba.so.1");
  EXPECT_EQ(library.needed, Strings{"libb.so"});
  EXPECT_EQ(library.exports, Strings{"f"});
}

TEST(Elf, KeepsTheOrderOfTheNamesThatAreNotExported) {
  FakeSystem system;
  system.put("/lib.so", sample_library());
  EXPECT_EQ(not_exported(system, "/lib.so", {"z", "f", "a"}), (Strings{"z", "a"}));
  EXPECT_EQ(not_exported(system, "/missing.so", {"f"}), Strings{"f"});
}

TEST(Elf, EveryTruncationIsRefused) {
  const auto whole = sample_library();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(read_bytes(whole.substr(0, size)));
  }
}

TEST(Elf, RandomDamageNeverReadsPastTheFile) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int round = 0; round < 5000; ++round) {
    auto bytes = sample_library();
    for (int flip = 0; flip < 4; ++flip) {
      bytes[random() % bytes.size()] = static_cast<char>(random());
    }
    EXPECT_LT(read_bytes(bytes).value_or(ElfLibrary{}).soname.size(), bytes.size());
  }
}

}  // namespace
}  // namespace torchmend
