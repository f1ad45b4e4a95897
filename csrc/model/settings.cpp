// Reads the TORCHMEND_* variables. A bad value gives the default, never an error. Python warns of
// it, in _api/settings.py.

#include "model/context.hpp"

namespace torchmend {
namespace {

// `choices` are in the order of the enumeration.
template <typename Level>
Level choice(const std::string& value, const Strings& choices, Level fallback) {
  const auto found = std::find(choices.begin(), choices.end(), value);
  return found == choices.end() ? fallback : static_cast<Level>(found - choices.begin());
}

bool is_on(const std::string& value) {
  return is_one_of(value, {"1", "on", "true", "yes"});
}

std::int64_t size_in(const std::string& value, std::int64_t fallback) {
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
  return fallback;
}

}  // namespace

Settings read_settings(const Environment& environment) {
  const auto read = [&](const std::string& name) {
    return lowercase(trim(value_of(environment, name)));
  };
  Settings settings;
  settings.repair = choice(read("TORCHMEND_REPAIR"), {"none", "safe", "risky"}, settings.repair);
  settings.speed = choice(read("TORCHMEND_SPEED"), {"off", "safe", "max"}, settings.speed);
  settings.download =
      choice(read("TORCHMEND_DOWNLOAD"), {"ask", "always", "never"}, settings.download);
  settings.cache_directory = value_of(environment, "TORCHMEND_CACHE_DIR");
  settings.cache_size = size_in(read("TORCHMEND_CACHE_SIZE"), settings.cache_size);
  settings.trust_shared_cache = is_on(read("TORCHMEND_CACHE_SHARED"));
  settings.no_compile = is_on(read("TORCHMEND_NO_COMPILE"));
  return settings;
}

}  // namespace torchmend
