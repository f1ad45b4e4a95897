#pragma once

#include <elf.h>

#include <string>

namespace torchmend {

// The smallest library that has a soname ("liba.so.1"), a need ("libb.so") and an export ("f").
inline std::string sample_library() {
  struct Image {
    Elf64_Ehdr header;
    Elf64_Dyn dynamic[3];
    Elf64_Sym symbols[1];
    char names[24];
    Elf64_Shdr sections[3];
  };
  Image image{{{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB}, ET_DYN, EM_X86_64},
              {{DT_SONAME, {1}}, {DT_NEEDED, {11}}, {DT_NULL, {0}}},
              {{19, 0, 0, 1}},
              "\0liba.so.1\0libb.so\0f",
              {{0, SHT_STRTAB, 0, 0, offsetof(Image, names), sizeof(Image::names)},
               {0, SHT_DYNAMIC, 0, 0, offsetof(Image, dynamic), sizeof(Image::dynamic)},
               {0, SHT_DYNSYM, 0, 0, offsetof(Image, symbols), sizeof(Image::symbols)}}};
  image.header.e_shoff = offsetof(Image, sections);
  image.header.e_shnum = 3;
  return {reinterpret_cast<const char*>(&image), sizeof image};
}

}  // namespace torchmend
