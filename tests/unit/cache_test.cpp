#include <gtest/gtest.h>

#include <random>

#include "cache/relocation.hpp"
#include "cache/temporary_folders.hpp"
#include "fake_system.hpp"
#include "frontends/load/build_folder.hpp"
#include "model/depfile.hpp"
#include "model/stored.hpp"
#include "storage/entries.hpp"
#include "storage/eviction.hpp"
#include "storage/lease.hpp"

namespace torchmend {
namespace {

class Cache : public testing::Test {
 public:
  Store open_store() { return {system, context, read_settings(context.environment)}; }

  Manifest manifest_of(const std::string& file) {
    Manifest manifest;
    manifest.add(observe(machine, Input::Kind::file, "/build", file));
    return manifest;
  }

  void add(const std::string& key, const std::string& content,
           const Rows& rows = Manifest().rows()) {
    const Scratch scratch(store);
    system.put(scratch / "file", content);
    publish(store, "objects", key, stage(system, scratch, scratch / "file", rows));
  }

  std::string get(const std::string& key) {
    system.remove_tree("/out");
    find_entry(store, "objects", key, [&](const Entry& entry) {
      return first_change(machine, Manifest(entry.rows), "/build").empty() &&
             fetch(store, entry, "/out");
    });
    return system.read("/out").value_or("miss");
  }

  FakeSystem system;
  const Context context{{{"HOME", "/home/a"}, {"TORCHMEND_CACHE_DIR", "/cache"}}, "/"};
  Machine machine{system, context};
  Store& store = machine.store;
};

TEST_F(Cache, EachVariantServesItsOwnHeader) {
  for (const auto* text : {"one", "two"}) {
    system.put("/build/a.h", text);
    add("key", text, manifest_of("a.h").rows());
  }
  system.put("/build/a.h", "one");
  EXPECT_EQ(get("key"), "one");
  system.put("/build/a.h", "new");
  EXPECT_EQ(get("key"), "miss");
}

TEST_F(Cache, RowsFollowTheTemporaryFoldersOfEachInstall) {
  std::mt19937 random(1);  // NOLINT: the test must be repeatable
  // The rows that one install would store, and its folders.
  const auto install = [&] {
    const auto top = "/" + std::string(1 + (random() % 20), 't');
    const auto name = std::to_string(10000000 + (random() % 90000000));
    const auto build = top + "/tmp" + name + ".build-temp";
    const auto headers = top + "/pip-build-env-" + name + "/include";
    const Step step{StepKind::cxx, literals({"c++", "-I" + headers, "-c", "/src/a.cpp"})};
    Manifest manifest;
    manifest.add(Search{{headers, build, "/src"}, {"a.h"}, {headers + "/a.h"}});
    manifest.add(Input{Input::Kind::file, build + "/made.h", "digest"});
    return std::pair(manifest.rows(), temporary_folders(system, {build, {step}}, ""));
  };
  const auto [first_rows, first] = install();
  for (int round = 0; round < 50; ++round) {
    const auto [rows, folders] = install();
    EXPECT_EQ(folders.with_paths(first.with_placeholders(first_rows)), rows);
  }
}

TEST_F(Cache, AKeyKeepsAFolderThatIsInAMacroOrIsTheUsers) {
  const auto key = [&](const std::string& build, const std::string& flag) {
    const Step step{StepKind::cxx, literals({"c++", "-I" + build, flag, "a.cpp"}), {"a.cpp"}};
    return Relocation(machine, {build, {step}}, "", false).compile_key();
  };
  const std::string first = "/tmp/tmpabcdefgh.build-temp";
  const std::string second = "/tmp/tmpijklmnop.build-temp";
  EXPECT_EQ(key(first, "-O2"), key(second, "-O2"));
  EXPECT_NE(key(first, "-DDATA=" + first), key(second, "-DDATA=" + second));
  EXPECT_NE(key(first, "-I/home/build-env-gpu"), key(first, "-I/home/build-env-cpu"));
}

TEST_F(Cache, APlaceholderTakesTheInnermostFolderAndNoPartOfAName) {
  Placeholders folders;
  folders.add(system, "/a", "outer");
  folders.add(system, "/a/venv", "inner");
  Placeholders others;
  others.add(system, "/b", "outer");
  others.add(system, "/c", "inner");
  const Rows rows{{"-I/a/x", "/a/venv/a/y", "/a/venv2", "/ab /x/a '/a'"}};
  EXPECT_EQ(others.with_paths(folders.with_placeholders(rows)),
            (Rows{{"-I/b/x", "/c/a/y", "/b/venv2", "/ab /x/a '/b'"}}));
}

TEST_F(Cache, AFreshFilesSignatureIsNotTrusted) {
  system.put("/a.h", "old");
  const auto manifest = manifest_of("/a.h");
  const auto same_tick = system.info("/a.h");
  system.put("/a.h", "new");
  system.info("/a.h") = same_tick;
  EXPECT_EQ(first_change(machine, manifest, ""), "/a.h changed");
}

TEST_F(Cache, AnInputThatCannotBeReadBackIsAMiss) {
  add("new", "content", manifest_of("gone.h").rows());
  add("old", "content", {{"file", "gone.h", "unreadable", ""}});
  EXPECT_EQ(get("new"), "miss");
  EXPECT_EQ(get("old"), "miss");
}

TEST_F(Cache, ARowOfUnknownKindIsAMiss) {
  add("known", "content", {{"manifest", ""}, {"narrowed"}});
  add("unknown", "content", {{"manifest", ""}, {"variable", "NAME", "value"}});
  EXPECT_EQ(get("known"), "content");
  EXPECT_EQ(get("unknown"), "miss");
}

TEST_F(Cache, WhatAnotherHostAddedIsSeenOnNfs) {
  add("key", "content", {{"manifest", ""}, {"absent", "/include", "a.h"}});
  system.cached_as_missing = {"/cache/format-1/objects/key"};
  EXPECT_EQ(get("key"), "content");
  system.put("/include/a.h");
  system.cached_as_missing = {"/include/a.h"};
  EXPECT_EQ(get("key"), "miss");
}

TEST_F(Cache, ALibraryThatAnotherHostMayHaveMappedIsNotEvicted) {
  system.put("/cache/format-1/mapped/.pin-0-a.so");
  system.sleep(48 * kHour);
  for (const bool is_nfs : {true, false}) {
    system.is_nfs = is_nfs;
    evict(store, 0);
    EXPECT_EQ(system.exists("/cache/format-1/mapped/.pin-0-a.so"), is_nfs);
  }
}

TEST_F(Cache, OnlyOldFilesThatAreProvenOursArePruned) {
  const auto old_pin = write_inline_source(system, "/build", "main.cpp", "old");
  const auto leftover = system.temporary_path("/build");
  const Strings theirs{"/build/.torchmend-notes", "/build/.pin-0123456789abcdef-main.cpp"};
  for (const auto& file : {leftover, theirs[0], theirs[1]}) system.put(file, "text");
  system.sleep(48 * kHour);
  for (const bool is_nfs : {true, false}) {
    system.is_nfs = is_nfs;
    write_inline_source(system, "/build", "main.cpp", is_nfs ? "new" : "newer");
    EXPECT_EQ(system.exists(old_pin), is_nfs);
  }
  EXPECT_FALSE(system.exists(leftover));
  for (const auto& file : theirs) EXPECT_TRUE(system.exists(file));
}

TEST_F(Cache, EvictionTakesTheOldestAndSparesWorkInProgress) {
  add("old", std::string(1000, 'a'));
  add("used", std::string(1000, 'b'));
  system.sleep(kSecond);
  EXPECT_NE(get("used"), "miss");
  const Scratch work(store);
  evict(store, 1500);
  EXPECT_EQ(get("old"), "miss");
  EXPECT_NE(get("used"), "miss");
  evict(store, 0);
  EXPECT_TRUE(system.exists(work.path()));
  system.sleep(2 * kHour);
  evict(store, kGigabyte);
  EXPECT_FALSE(system.exists(work.path()));
}

TEST_F(Cache, AReadOnlyRootIsReadButNotWritten) {
  add("key", "content");
  system.read_only = {"/cache"};
  auto second = open_store();
  EXPECT_EQ(second.folder("work"), "/home/a/.cache/torchmend/format-1/work");
  EXPECT_EQ(second.roots().front(), "/cache/format-1");
  EXPECT_EQ(second.relocations().size(), 1U);
}

TEST_F(Cache, ALeaseIsAwaitedWhileItBeatsAndPassedOverOnceSilent) {
  const std::string file = "/cache/format-1/leases/key.0";
  system.put(file, "token\nfar\n12\nanother-boot\n");
  const auto silent_from = system.now + 60 * kSecond;
  system.on_sleep = [&] {
    if (system.now < silent_from) system.append(file, ".");
  };
  Lease lease(store, "key");
  Strings heard;
  const auto listen = [&](const LeaseOwner& owner) { heard.push_back(owner.description); };
  EXPECT_FALSE(lease.acquire_or_wait(listen));
  EXPECT_EQ(heard, Strings{"process 12 on far"});
  EXPECT_EQ((system.now - silent_from + kSecond / 2) / kSecond, kLeaseSilence / kSecond);
  EXPECT_TRUE(lease.acquire_or_wait(listen));
  EXPECT_TRUE(system.exists(file));
}

TEST(Depfile, ReadsEscapesAndContinuedLines) {
  EXPECT_EQ(read_depfile("a.o : /a\\ b/x.cu \\\n  /c$$d/y.h /e\\#f/z.h\n/c$$d/y.h:\n"),
            (Strings{"/a b/x.cu", "/c$d/y.h", "/e#f/z.h"}));
}

// Later releases must go on reading this.
TEST(FormatOne, RowsKeepTheirLayout) {
  const auto rows = decode_rows("6:repair 10:arch-unset 4:safe 1:a 1:b 1:c 7:applied \n.");
  const auto repairs = repairs_in(rows.value());
  ASSERT_EQ(repairs.size(), 1U);
  EXPECT_EQ(repairs[0].code, Code::arch_unset);
  EXPECT_EQ(repairs[0].outcome, Outcome::applied);
  EXPECT_EQ(to_row(repairs[0]), rows->front());
}

}  // namespace
}  // namespace torchmend
