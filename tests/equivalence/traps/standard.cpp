// The standard library is narrowed too. std::regex calls a function that only a friend defines.
#include <torch/extension.h>

#include <any>
#include <bitset>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <future>
#include <iomanip>
#include <random>
#include <regex>
#include <shared_mutex>
#include <valarray>
#include <variant>

std::string renamed(const std::string& name) {
  return std::regex_replace(name, std::regex("layer([0-9]+)"), "block$1");
}

std::string described(const std::filesystem::path& file, std::variant<int, double> scale) {
  std::ostringstream text;
  std::ifstream stream(file / "weights");
  text << std::quoted(file.stem().string()) << stream.rdbuf() << std::bitset<4>(5);
  std::visit([&](auto value) { text << std::setw(8) << std::complex<double>(value, 1); }, scale);
  return text.str();
}

double sampled(const std::string& digits) {
  static std::shared_mutex mutex;
  const std::shared_lock lock(mutex);
  unsigned seed = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), seed);
  auto draw = std::async([seed] {
    std::mt19937 generator(seed);
    return std::any(std::normal_distribution<double>()(generator));
  });
  draw.wait_for(std::chrono::milliseconds(1));
  const std::valarray<double> values(std::any_cast<double>(draw.get()), 3);
  return (std::exp(values) * values).sum();
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("renamed", renamed);
  module.def("sampled", sampled);
}
