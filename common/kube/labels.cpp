#include "common/kube/labels.h"

#include <vector>

namespace ballast::kube {

Labels::Labels(std::initializer_list<Entry> entries) {
  for (const auto& [key, value] : entries) Set(key, value);
}

Labels::Labels(std::span<const Entry> entries) {
  std::string packed;
  for (const auto& [key, value] : entries) {
    for (const std::string_view text : {key, value}) {
      const auto size = static_cast<std::uint32_t>(text.size());
      packed.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
    }
  }
  packed_ = packed;
}

std::optional<std::string_view> Labels::Find(std::string_view key) const {
  for (const auto [candidate, value] : *this) {
    if (candidate == key) return value;
  }
  return std::nullopt;
}

void Labels::Set(std::string_view key, std::string_view value) {
  std::vector<Entry> entries;
  for (const Entry other : *this) {
    if (other.first != key) entries.push_back(other);
  }
  entries.emplace_back(key, value);
  *this = Labels(entries);
}

}  // namespace ballast::kube
