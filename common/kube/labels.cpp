#include "common/kube/labels.h"

namespace ballast::kube {

Labels::Labels(std::initializer_list<Entry> entries) {
  for (const auto& [key, value] : entries) Set(key, value);
}

std::optional<std::string_view> Labels::Find(std::string_view key) const {
  for (const auto [candidate, value] : *this) {
    if (candidate == key) return value;
  }
  return std::nullopt;
}

void Labels::Set(std::string_view key, std::string_view value) {
  Labels changed;
  for (const auto [other_key, other_value] : *this) {
    if (other_key != key) changed.Append(other_key, other_value);
  }
  changed.Append(key, value);
  *this = std::move(changed);
}

void Labels::Append(std::string_view key, std::string_view value) {
  for (const std::string_view text : {key, value}) {
    const auto size = static_cast<std::uint32_t>(text.size());
    packed_.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  }
}

}  // namespace ballast::kube
