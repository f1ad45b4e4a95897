#include <gtest/gtest.h>

#include <random>

#include "model/architecture.hpp"
#include "model/context.hpp"
#include "model/ninja_file.hpp"
#include "model/request.hpp"
#include "util/rows.hpp"

namespace torchmend {
namespace {

Command words(std::string_view line) {
  return split_command(line).value();
}

std::string normal_list(std::string_view text) {
  const auto archs = parse_arch_list(text);
  return archs ? arch_list_text(*archs) : "refused";
}

std::string random_text(std::mt19937& random) {
  const std::string_view alphabet = "ab -=\"'\\$`*~:\t\n\xff";
  std::string text(random() % 8, ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

TEST(Shell, SplitsAsTheShellDoesAndKeepsSpellings) {
  const std::string line = R"(c++ -DA=\"x\" '-I/a b' "-DB=\$y" '')";
  EXPECT_EQ(texts_of(words(line)), (Strings{"c++", "-DA=\"x\"", "-I/a b", "-DB=$y", ""}));
  EXPECT_EQ(render(words(line)), line);
  EXPECT_FALSE(split_command("c++ 'open"));
}

TEST(Shell, MarksWordsThatOnlyTheShellCanRead) {
  std::vector<bool> expands;
  for (const auto& word : words("`a b` $(c (d)) ~/x '$e' *.o a~")) expands.push_back(word.expands);
  EXPECT_EQ(expands, (std::vector<bool>{true, true, true, false, true, false}));
}

TEST(Shell, AnyTextSurvivesQuotingAndStoring) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int round = 0; round < 2000; ++round) {
    const Strings texts{random_text(random), random_text(random), random_text(random)};
    EXPECT_EQ(texts_of(words(render(literals(texts)))), texts);
    const auto stored = encode_rows({texts, {}});
    EXPECT_EQ(decode_rows(stored), (Rows{texts, {}}));
    EXPECT_FALSE(decode_rows(stored.substr(0, random() % stored.size())));
  }
}

TEST(Options, AValueIsNeverTakenForAFlagOrAFile) {
  const auto options = parse_options(
      words("ccache nvcc -Xcompiler -I/host -I /a --include-path=/b --std c++17 -t4 k.cu"),
      Dialect::nvcc);
  EXPECT_EQ(values_of(options, {"-I"}), (Strings{"/a", "/b"}));
  EXPECT_EQ(values_of(options, {""}), Strings{"k.cu"});
  EXPECT_EQ(last_value(options, "-std"), "c++17");
  EXPECT_EQ(last_value(options, "-t"), "4");
}

TEST(Architectures, ListsAreReadAsPeopleTypeThem) {
  for (const auto* list :
       {"7.5;8.6+PTX", "7.5, 8.6+ptx", " sm_75  sm_86 compute_86;", "[75, 86+PTX]"}) {
    EXPECT_EQ(normal_list(list), "7.5;8.6+PTX") << list;
  }
  EXPECT_EQ(normal_list("Ampere, 9.0a"), "8.0;8.6+PTX;9.0a");
  for (const auto* list : {"fast", "8.60", "8", "+PTX"}) {
    EXPECT_EQ(normal_list(list), "refused") << list;
  }
}

TEST(Architectures, MachineCodeServesItsGenerationAndPtxAllLaterOnes) {
  EXPECT_TRUE((Arch{80, "", false}.runs_on(86)));
  EXPECT_FALSE((Arch{86, "", false}.runs_on(80)));
  EXPECT_FALSE((Arch{80, "", false}.runs_on(90)));
  EXPECT_TRUE((Arch{80, "", true}.runs_on(120)));
  EXPECT_FALSE((Arch{90, "a", true}.runs_on(100)));
}

TEST(Architectures, EditingKeepsTheFlagsThatStay) {
  const auto command = words(
      "nvcc -gencode arch=compute_52,code=sm_52 "
      "--generate-code=arch=compute_80,code=[sm_80,compute_80] -O3");
  EXPECT_EQ(arch_list_text(archs_of(command)), "5.2;8.0+PTX");
  EXPECT_EQ(render(with_archs(command, parse_arch_list("8.0+PTX").value())),
            "nvcc --generate-code=arch=compute_80,code=[sm_80,compute_80] -O3");
  EXPECT_EQ(arch_list_text(archs_of(words("nvcc -arch=sm_86"))), "8.6+PTX");
}

TEST(NinjaFile, ReadsVariablesRulesAndEscapes) {
  const auto steps = read_ninja_file(
      "cxx = g++\nflags = -O2 '-DP=$$x'\nrule compile\n  command = $cxx ${flags} -c $in -o $out\n"
      "  depfile = $out.d\nbuild a.o: compile /my$ dir/a.cpp\ndefault a.o\n");
  ASSERT_EQ(steps.size(), 1U);
  EXPECT_EQ(texts_of(steps[0].command),
            (Strings{"g++", "-O2", "-DP=$x", "-c", "/my dir/a.cpp", "-o", "a.o"}));
  EXPECT_EQ(steps[0].depfile, "a.o.d");
}

TEST(NinjaFile, KnownPathsAreTextHoweverTorchWroteThem) {
  const std::string text =
      "rule compile\n  command = g++ -I/it's $5 -c $in\nbuild a.o: compile /it's$ $5/a.cpp\n";
  EXPECT_THROW(read_ninja_file(text), Unrecognised);
  EXPECT_EQ(texts_of(read_ninja_file(text, {"/it's $5"}).at(0).command),
            (Strings{"g++", "-I/it's $5", "-c", "/it's $5/a.cpp"}));
}

TEST(Architectures, KnowsTorchsNewerNames) {
  EXPECT_EQ(normal_list("Blackwell"), "10.0;10.3;12.0;12.1+PTX");
  EXPECT_EQ(normal_list("rubin,"), "10.7+PTX");
}

TEST(Architectures, AJetsonRunsOnlyItsOwnMachineCode) {
  EXPECT_FALSE((Arch{86}.runs_on(87)));
  EXPECT_FALSE((Arch{87}.runs_on(89)));
  EXPECT_TRUE((Arch{86, "", true}.runs_on(87)));
  EXPECT_TRUE((Arch{101}.runs_on(110)));
}

TEST(Architectures, ASpecificArchitectureBringsGenericPtxOnlyThroughArch) {
  EXPECT_TRUE(any_runs_on(archs_of(literals({"nvcc", "-arch=sm_90a"})), 100));
  EXPECT_TRUE(any_runs_on(archs_of(literals({"nvcc", "-arch", "sm_100f"})), 120));
  EXPECT_FALSE(
      any_runs_on(archs_of(literals({"nvcc", "-gencode=arch=compute_90a,code=sm_90a"})), 100));
}

TEST(NinjaFile, ALineBreakIsRefusedAndNotWritten) {
  const Step step{StepKind::cxx, literals({"g++", "-DA=1\nbuild all: phony"}), {"a.cpp"}, "a.o"};
  EXPECT_THROW(write_ninja_file({step}, {}), Unrecognised);
}

TEST(NinjaFile, RefusesWhatItDoesNotKnow) {
  EXPECT_THROW(read_ninja_file("include other.ninja\n"), Unrecognised);
  EXPECT_THROW(read_ninja_file("rule magic\n  command = x\nbuild a: magic b\n"), Unrecognised);
}

TEST(Settings, SizesTakeUnitsAndBadValuesGiveTheDefault) {
  EXPECT_EQ(read_settings({{"TORCHMEND_CACHE_SIZE", "1.5 GiB"}}).cache_size, 3LL << 29);
  EXPECT_EQ(read_settings({{"TORCHMEND_CACHE_SIZE", "500m"}}).cache_size, 500LL << 20);
  const auto bad =
      read_settings({{"TORCHMEND_CACHE_SIZE", "99999999999T"}, {"TORCHMEND_REPAIR", "yes"}});
  EXPECT_EQ(bad.repair, RepairLevel::safe);
  EXPECT_EQ(bad.cache_size, Settings{}.cache_size);
}

}  // namespace
}  // namespace torchmend
