#include <gtest/gtest.h>

#include "cache/entries.hpp"
#include "cache/lease.hpp"
#include "cache/manifest.hpp"
#include "cache/upkeep.hpp"
#include "fake_system.hpp"
#include "model/stored.hpp"

namespace torchmend {
namespace {

class Cache : public testing::Test {
 public:
  Store open_store() {
    const Context context{{{"HOME", "/home/a"}, {"TORCHMEND_CACHE_DIR", "/cache"}}, "/"};
    return {system, context, read_settings(context.environment)};
  }

  void add(const std::string& key, const std::string& content, const Records& rows = {}) {
    const Scratch scratch(store);
    system.put(scratch / "file", content);
    publish(store, "objects", key, stage(system, scratch, scratch / "file", rows));
  }

  std::string get(const std::string& key) {
    system.remove_tree("/out");
    find_entry(store, "objects", key, "/build",
               [&](const Entry& entry) { return fetch(store, entry, "/out"); });
    return system.read("/out").value_or("miss");
  }

  FakeSystem system;
  Store store = open_store();
};

TEST_F(Cache, EachVariantServesItsOwnHeader) {
  for (const auto* text : {"one", "two"}) {
    system.put("/build/a.h", text);
    add("key", text, {file_row(system, "/build", "a.h")});
  }
  system.put("/build/a.h", "one");
  EXPECT_EQ(get("key"), "one");
  system.put("/build/a.h", "new");
  EXPECT_EQ(get("key"), "miss");
}

TEST_F(Cache, AFreshFilesSignatureIsNotTrusted) {
  system.put("/a.h", "old");
  const auto row = file_row(system, "", "/a.h");
  const auto same_tick = system.info("/a.h");
  system.put("/a.h", "new");
  system.info("/a.h") = same_tick;
  EXPECT_EQ(first_change(system, {row}, ""), "/a.h changed");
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
  const auto rows = decode_records("6:repair 10:arch-unset 4:safe 1:a 1:b 1:c 7:applied \n.");
  const auto repairs = repairs_in(rows.value());
  ASSERT_EQ(repairs.size(), 1U);
  EXPECT_EQ(repairs[0].code, Code::arch_unset);
  EXPECT_EQ(repairs[0].outcome, Outcome::applied);
  EXPECT_EQ(to_record(repairs[0]), rows->front());
}

}  // namespace
}  // namespace torchmend
