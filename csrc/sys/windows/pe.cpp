#include "sys/windows/pe.hpp"

#include <cstring>
#include <stdexcept>

#include "sys/windows/files.hpp"

namespace torchmend::pe {
namespace {

constexpr std::uint64_t kMostNames = 65535;  // no DLL can export more

// Like substr(), these throw std::out_of_range where the file is not as it should be.
void require(bool holds) {
  if (!holds) throw std::out_of_range("not a 64-bit PE file");
}

template <typename Number = std::uint32_t>
std::uint64_t number_in(std::string_view bytes, std::uint64_t offset) {
  Number number = 0;
  const auto part = bytes.substr(offset, sizeof number);
  require(part.size() == sizeof number);
  std::memcpy(&number, part.data(), part.size());
  return number;
}

// A PE file's tables refer to each other by their addresses in memory, and not by their offsets.
// It is read in parts, as torch's DLLs have hundreds of megabytes.
class Image {
 public:
  explicit Image(const std::string& path) : file_(files::open(path)) {
    constexpr std::uint64_t kMagicOf64Bits = 0x20b;
    constexpr std::uint64_t kHeaderSize = 24;
    require(part(0, 2) == "MZ");
    const auto start = number_in(part(0x3c, 4), 0);
    const auto header = part(start, kHeaderSize);
    require(starts_with(header, std::string_view("PE\0\0", 4)));
    optional_header_ = part(start + kHeaderSize, number_in<std::uint16_t>(header, 20));
    require(number_in<std::uint16_t>(optional_header_, 0) == kMagicOf64Bits);
    sections_ = part(start + kHeaderSize + optional_header_.size(),
                     kSectionSize * number_in<std::uint16_t>(header, 6));
  }

  // These are 0 if the file has no such table.
  std::uint64_t export_table() const { return number_in(optional_header_, 112); }
  std::uint64_t import_table() const { return number_in(optional_header_, 120); }

  template <typename Number = std::uint32_t>
  std::uint64_t number_at(std::uint64_t address) {
    return number_in<Number>(part(offset_of(address), sizeof(Number)), 0);
  }

  std::string name_at(std::uint64_t address) {
    constexpr std::uint64_t kLongestName = 4200;  // Visual C++ hashes those past 4096 characters
    const auto bytes = part(offset_of(address), kLongestName);
    require(contains(bytes, std::string_view("\0", 1)));
    return bytes.substr(0, bytes.find('\0'));
  }

 private:
  static constexpr std::uint64_t kSectionSize = 40;

  std::uint64_t offset_of(std::uint64_t address) const {
    for (std::string_view section = sections_;; section = section.substr(kSectionSize)) {
      const auto start = number_in(section, 12);
      if (address >= start && address - start < number_in(section, 16)) {
        return number_in(section, 20) + (address - start);
      }
    }
  }

  // It is shorter where the file ends.
  std::string part(std::uint64_t offset, std::uint64_t size) {
    std::string bytes(size, '\0');
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(bytes.data(), static_cast<std::streamsize>(size));
    bytes.resize(static_cast<std::size_t>(file_.gcount()));
    return bytes;
  }

  std::ifstream file_;
  std::string optional_header_, sections_;
};

void add_imported_names(Image& image, std::uint64_t entries, Names& names) {
  constexpr std::uint64_t kByNumber = std::uint64_t{1} << 63U;
  for (std::uint64_t at = 0;; ++at) {
    const auto entry = image.number_at<std::uint64_t>(entries + 8 * at);
    if (entry == 0) return;
    require(at < kMostNames);
    // A hint of two bytes comes before the name.
    if ((entry & kByNumber) == 0) names.insert(image.name_at(entry + 2));
  }
}

}  // namespace

std::optional<Names> exports_of(const std::string& path) try {
  Image image(path);
  Names names;
  const auto table = image.export_table();
  if (table == 0) return names;
  const auto count = image.number_at(table + 24);
  const auto addresses = image.number_at(table + 32);
  require(count <= kMostNames);
  for (std::uint64_t index = 0; index < count; ++index) {
    names.insert(image.name_at(image.number_at(addresses + 4 * index)));
  }
  return names;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

std::optional<Imports> imports_of(const std::string& path) try {
  Image image(path);
  Imports imports;
  if (image.import_table() == 0) return imports;
  for (auto row = image.import_table(); image.number_at(row + 12) != 0; row += 20) {
    const auto name = image.number_at(row + 12);
    // Some linkers leave out the look-up table. Until loading, the address table is its copy.
    const auto look_up = image.number_at(row);
    add_imported_names(image, look_up != 0 ? look_up : image.number_at(row + 16),
                       imports[lowercase(image.name_at(name))]);
  }
  return imports;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

}  // namespace torchmend::pe
