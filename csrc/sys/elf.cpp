#include "sys/elf.hpp"

#include <elf.h>

#include <cstring>
#include <unordered_set>

namespace torchmend {
namespace {

constexpr std::size_t kLongestName = 4096;

template <typename Value>
std::optional<Value> value_at(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Value)) return std::nullopt;
  Value value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <typename Value>
std::vector<Value> table_of(std::string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

class Reader {
 public:
  Reader(System& system, const std::string& path)
      : system_(system),
        path_(path),
        size_(static_cast<std::uint64_t>(system.stat(path).value_or(FileInfo{}).size)) {}

  bool holds(std::uint64_t offset, std::uint64_t count) const {
    return offset <= size_ && count <= size_ - offset;
  }

  std::string bytes(std::uint64_t offset, std::uint64_t count) const {
    return holds(offset, count) ? system_.read_part(path_, offset, count).value_or("") : "";
  }

  // Reads one string from a string table, which may be megabytes long.
  std::string text(const Elf64_Shdr& table, std::uint64_t offset) const {
    if (offset >= table.sh_size) return "";
    const auto count = std::min<std::uint64_t>(table.sh_size - offset, 512);
    return std::string(before(bytes(table.sh_offset + offset, count), std::string_view("\0", 1)));
  }

 private:
  System& system_;
  std::string path_;
  std::uint64_t size_;
};

void read_dynamic(const Reader& file, std::string_view content, const Elf64_Shdr& names,
                  ElfLibrary& library) {
  for (const auto& entry : table_of<Elf64_Dyn>(content)) {
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_SONAME) library.soname = file.text(names, entry.d_un.d_val);
    if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
      library.rpath = file.text(names, entry.d_un.d_val);
    }
    if (entry.d_tag == DT_NEEDED) library.needed.push_back(file.text(names, entry.d_un.d_val));
  }
}

void read_versions(const Reader& file, std::string_view content, const Elf64_Shdr& names,
                   ElfLibrary& library) {
  std::uint64_t offset = 0;
  while (const auto definition = value_at<Elf64_Verdef>(content, offset)) {
    if (const auto name = value_at<Elf64_Verdaux>(content, offset + definition->vd_aux)) {
      library.versions.push_back(file.text(names, name->vda_name));
    }
    if (definition->vd_next < sizeof(Elf64_Verdef)) break;
    offset += definition->vd_next;
  }
}

void read_wanted_versions(const Reader& file, std::string_view content, const Elf64_Shdr& names,
                          ElfLibrary& library) {
  std::uint64_t offset = 0;
  while (const auto need = value_at<Elf64_Verneed>(content, offset)) {
    auto at = offset + need->vn_aux;
    for (int i = 0; i < need->vn_cnt && library.wanted_versions.size() < content.size(); ++i) {
      const auto version = value_at<Elf64_Vernaux>(content, at);
      if (!version) break;
      library.wanted_versions.push_back(file.text(names, version->vna_name));
      at += version->vna_next;
    }
    if (need->vn_next < sizeof(Elf64_Verneed)) break;
    offset += need->vn_next;
  }
}

template <Symbols Wanted>
void read_symbols(const Reader& file, std::string_view content, const Elf64_Shdr& names,
                  ElfLibrary& library) {
  const auto strings = file.bytes(names.sh_offset, names.sh_size);
  for (const auto& symbol : table_of<Elf64_Sym>(content)) {
    const bool is_import = symbol.st_shndx == SHN_UNDEF;
    const bool is_wanted =
        is_import ? ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL : Wanted == Symbols::read;
    if (!is_wanted || symbol.st_name >= strings.size()) continue;
    const auto name = std::string_view(strings).substr(symbol.st_name, kLongestName);
    (is_import ? library.imports : library.exports).emplace_back(name.substr(0, name.find('\0')));
  }
}

// The section holds one fat binary after another. Each is a header, followed by its GPU images.
void read_fat_binaries(const Reader& file, const Elf64_Shdr& section,
                       std::vector<GpuImage>& images) {
  constexpr std::uint32_t kMagic = 0xBA55ED50;
  constexpr std::uint64_t kHeaderSize = 16;
  constexpr std::uint64_t kImageHeaderSize = 32;
  constexpr int kMostImages = 20'000;
  const auto end = section.sh_offset + section.sh_size;
  int count = 0;
  for (auto at = section.sh_offset; at < end && count < kMostImages; ++count) {
    const auto header = file.bytes(at, kHeaderSize);
    const auto size = value_at<std::uint64_t>(header, 8).value_or(0);
    if (value_at<std::uint32_t>(header, 0) != kMagic || !file.holds(at, size)) return;
    const auto last = at + kHeaderSize + size;
    for (at += kHeaderSize; at < last && count < kMostImages; ++count) {
      const auto image = file.bytes(at, kImageHeaderSize);
      const auto own_size = value_at<std::uint32_t>(image, 4).value_or(0);
      const auto payload = value_at<std::uint64_t>(image, 8).value_or(0);
      if (own_size < kImageHeaderSize || !file.holds(at, payload)) return;
      const GpuImage found{value_at<int>(image, 28).value_or(0),
                           value_at<std::uint16_t>(image, 0) == 1};
      const auto is_same = [&](const GpuImage& other) {
        return other.architecture == found.architecture && other.is_ptx == found.is_ptx;
      };
      if (std::none_of(images.begin(), images.end(), is_same)) images.push_back(found);
      at += own_size + payload;
    }
    at = (last + 7) / 8 * 8;
  }
}

std::vector<ElfSymbol> symbols_in(const Reader& file, const Elf64_Shdr& table,
                                  const Elf64_Shdr& names) {
  using Kind = ElfSymbol::Kind;
  const auto strings = file.bytes(names.sh_offset, names.sh_size);
  std::vector<ElfSymbol> symbols;
  for (const auto& symbol : table_of<Elf64_Sym>(file.bytes(table.sh_offset, table.sh_size))) {
    const auto type = ELF64_ST_TYPE(symbol.st_info);
    const auto binding = ELF64_ST_BIND(symbol.st_info);
    if (type == STT_FILE || type == STT_SECTION || symbol.st_name >= strings.size()) continue;
    const auto name = std::string_view(strings).substr(symbol.st_name, kLongestName);
    symbols.push_back({std::string(name.substr(0, name.find('\0'))),
                       symbol.st_shndx == SHN_UNDEF ? Kind::undefined
                       : binding == STB_GLOBAL      ? Kind::global
                       : binding == STB_LOCAL       ? Kind::local
                                                    : Kind::weak});
  }
  return symbols;
}

std::vector<Elf64_Shdr> sections_of(const Reader& file) {
  const auto header = value_at<Elf64_Ehdr>(file.bytes(0, sizeof(Elf64_Ehdr)), 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  return table_of<Elf64_Shdr>(file.bytes(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)));
}

}  // namespace

std::vector<ElfSymbol> read_symbol_table(System& system, const std::string& path) {
  const Reader file(system, path);
  const auto sections = sections_of(file);
  // A stripped library has only the second.
  for (const Elf64_Word type : {SHT_SYMTAB, SHT_DYNSYM}) {
    for (const auto& section : sections) {
      if (section.sh_type != type || section.sh_link >= sections.size()) continue;
      return symbols_in(file, section, sections[section.sh_link]);
    }
  }
  return {};
}

Strings not_exported(System& system, const std::string& path, Strings names) {
  const Reader file(system, path);
  const auto sections = sections_of(file);
  const auto table = std::find_if(sections.begin(), sections.end(), [](const auto& section) {
    return section.sh_type == SHT_DYNSYM;
  });
  if (names.empty() || table == sections.end() || table->sh_link >= sections.size()) return names;
  const auto strings =
      file.bytes(sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  std::unordered_set<std::string_view> missing(names.begin(), names.end());
  for (const auto& symbol : table_of<Elf64_Sym>(file.bytes(table->sh_offset, table->sh_size))) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= strings.size()) continue;
    const auto name = std::string_view(strings).substr(symbol.st_name, kLongestName);
    missing.erase(name.substr(0, name.find('\0')));
  }
  Strings rest;
  std::copy_if(names.begin(), names.end(), std::back_inserter(rest),
               [&](const std::string& name) { return missing.count(name) > 0; });
  return rest;
}

std::vector<GpuImage> read_gpu_images(System& system, const std::string& path) {
  const Reader file(system, path);
  const auto header = value_at<Elf64_Ehdr>(file.bytes(0, sizeof(Elf64_Ehdr)), 0);
  if (!header) return {};
  const auto sections =
      table_of<Elf64_Shdr>(file.bytes(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)));
  std::vector<GpuImage> images;
  for (const auto& section : sections) {
    const bool has_name = header->e_shstrndx < sections.size() &&
                          file.text(sections[header->e_shstrndx], section.sh_name) == ".nv_fatbin";
    if (has_name && file.holds(section.sh_offset, section.sh_size)) {
      read_fat_binaries(file, section, images);
      break;
    }
  }
  return images;
}

std::optional<ElfLibrary> read_elf(System& system, const std::string& path, Symbols symbols) {
  const Reader file(system, path);
  const auto header = value_at<Elf64_Ehdr>(file.bytes(0, sizeof(Elf64_Ehdr)), 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB) {
    return std::nullopt;
  }
  const std::uint64_t table_size = header->e_shnum * sizeof(Elf64_Shdr);
  if (!file.holds(header->e_shoff, table_size)) return std::nullopt;

  ElfLibrary library;
  library.machine = header->e_machine;
  const auto sections = table_of<Elf64_Shdr>(file.bytes(header->e_shoff, table_size));
  std::vector<Elf64_Word> seen;
  for (const auto& section : sections) {
    const auto type = section.sh_type;
    if (type != SHT_NOBITS && !file.holds(section.sh_offset, section.sh_size)) return std::nullopt;
    auto* read = type == SHT_DYNAMIC                              ? read_dynamic
                 : type == SHT_GNU_verdef                         ? read_versions
                 : type == SHT_GNU_verneed                        ? read_wanted_versions
                 : type != SHT_DYNSYM || symbols == Symbols::skip ? nullptr
                 : symbols == Symbols::read                       ? read_symbols<Symbols::read>
                                                                  : read_symbols<Symbols::imports>;
    if (read == nullptr || section.sh_link >= sections.size() || has(seen, type)) continue;
    seen.push_back(type);
    read(file, file.bytes(section.sh_offset, section.sh_size), sections[section.sh_link], library);
  }
  return library;
}

}  // namespace torchmend
