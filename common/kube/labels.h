#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "common/kube/shared_text.h"

namespace ballast::kube {

// Labels or annotations, packed into one text that equal sets share, because a cache holds them for every pod.
class Labels {
 public:
  using Entry = std::pair<std::string_view, std::string_view>;

  class Iterator {
   public:
    explicit Iterator(const char* position) : position_(position) {}
    Entry operator*() const {
      const std::string_view key = TextAt(position_);
      return {key, TextAt(key.end())};
    }
    Iterator& operator++() {
      position_ = (**this).second.end();
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    static std::string_view TextAt(const char* position) {
      std::uint32_t size = 0;
      std::memcpy(&size, position, sizeof size);
      return {position + sizeof size, size};
    }
    const char* position_;
  };

  Labels() = default;
  Labels(std::initializer_list<Entry> entries);
  // For keys that are known to differ.
  explicit Labels(std::span<const Entry> entries);

  std::optional<std::string_view> Find(std::string_view key) const;
  // Empty when the key is absent.
  std::string_view Get(std::string_view key) const { return Find(key).value_or(""); }
  bool Has(std::string_view key) const { return Find(key).has_value(); }

  void Set(std::string_view key, std::string_view value);

  Iterator begin() const { return Iterator(packed_.View().begin()); }
  Iterator end() const { return Iterator(packed_.View().end()); }
  bool empty() const { return packed_.View().empty(); }
  // Order counts. The API server sorts keys.
  bool operator==(const Labels&) const = default;

 private:
  SharedText packed_;
};

}  // namespace ballast::kube
