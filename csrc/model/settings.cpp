// Reads the TORCHMEND_* variables. A bad value gives a complaint and the default, never an error.

#include "model/context.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

class Reader {
 public:
  Reader(const Environment& environment, Strings& complaints)
      : environment_(environment), complaints_(complaints) {}

  // The index of the variable's value in `choices`.
  int choice(const std::string& name, const Strings& choices, int fallback) const {
    const auto value = text(name);
    const auto found = std::find(choices.begin(), choices.end(), value);
    if (found != choices.end()) return static_cast<int>(found - choices.begin());
    complain(name, "one of " + join(choices, ", "), choices[static_cast<std::size_t>(fallback)]);
    return fallback;
  }

  bool is_on(const std::string& name, bool fallback = false) const {
    if (is_one_of(text(name), {"1", "on", "true", "yes"})) return true;
    if (is_one_of(text(name), {"0", "off", "false", "no"})) return false;
    complain(name, "on, off, 1 or 0", fallback ? "on" : "off");
    return fallback;
  }

  std::int64_t size(const std::string& name, std::int64_t fallback) const {
    const auto value = text(name);
    const auto number = value.substr(0, value.find_first_not_of("0123456789."));
    const auto unit = trim(std::string_view(value).substr(number.size()));
    const auto power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit.front());
    const auto whole = leading_number(number);
    const auto fraction = std::string(after(number, ".")) + "000";
    if (whole && power != std::string_view::npos && !contains(fraction, ".") &&
        (unit.empty() || is_one_of(unit.substr(1), {"", "b", "ib"})) &&
        *whole < (std::int64_t{1} << (52 - 10 * power))) {
      const auto thousandths = *whole * 1000 + leading_number(fraction.substr(0, 3)).value_or(0);
      return (thousandths << (10 * power)) / 1000;
    }
    complain(name, "a size such as 500M or 10G", formatted("{}G", fallback >> 30));
    return fallback;
  }

 private:
  std::string text(const std::string& name) const {
    return lowercase(trim(value_of(environment_, name)));
  }

  void complain(const std::string& name, const std::string& expected,
                const std::string& used) const {
    if (text(name).empty()) return;
    complaints_.push_back(formatted("{}='{}' is not valid: expected {}; using {}", name,
                                    value_of(environment_, name), expected, used));
  }

  const Environment& environment_;
  Strings& complaints_;
};

}  // namespace

Settings read_settings(const Environment& environment) {
  Settings settings;
  const Reader read(environment, settings.complaints);
  read.is_on("TORCHMEND", true);  // Python acts on "off" before the core is loaded
  settings.repair =
      static_cast<RepairLevel>(read.choice("TORCHMEND_REPAIR", {"none", "safe", "risky"}, 1));
  settings.speed =
      static_cast<SpeedLevel>(read.choice("TORCHMEND_SPEED", {"off", "safe", "max"}, 1));
  settings.download =
      static_cast<Consent>(read.choice("TORCHMEND_DOWNLOAD", {"ask", "always", "never"}, 0));
  settings.cache_directory = value_of(environment, "TORCHMEND_CACHE_DIR");
  settings.cache_size = read.size("TORCHMEND_CACHE_SIZE", settings.cache_size);
  settings.trust_shared_cache = read.is_on("TORCHMEND_CACHE_SHARED");
  settings.no_compile = read.is_on("TORCHMEND_NO_COMPILE");
  return settings;
}

}  // namespace torchmend
