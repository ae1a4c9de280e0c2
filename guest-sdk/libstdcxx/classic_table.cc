// The classes of the "C" locale's characters. libstdc++'s generic port has no such table, but programs
// copy it to choose their own delimiters, and streams are faster with it.
#include <array>
#include <locale>

namespace {
using base = std::ctype_base;

constexpr base::mask classes(int c) {
  auto within = [c](char first, char last) { return first <= c && c <= last; };
  base::mask all = 0;
  if (within('A', 'Z')) all |= base::upper | base::alpha;
  if (within('a', 'z')) all |= base::lower | base::alpha;
  if (within('0', '9')) all |= base::digit | base::xdigit;
  if (within('A', 'F') || within('a', 'f')) all |= base::xdigit;
  if (within('!', '~') && !(all & base::alnum)) all |= base::punct;
  if (within(' ', '~')) all |= base::print;
  if (within('\t', '\r') || c == ' ') all |= base::space;
  if (c == '\t' || c == ' ') all |= base::blank;
  if (c < ' ' || c == 127) all |= base::cntrl;
  return all;
}

constexpr auto classic = [] {
  std::array<base::mask, std::ctype<char>::table_size> table{};
  for (size_t c = 0; c < table.size(); c++) table[c] = classes(c);
  return table;
}();
}

const base::mask *std::ctype<char>::classic_table() noexcept { return classic.data(); }
