#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>

namespace ballast {

// Immutable text of which the process keeps one copy, for what many cached objects have in common. Thread-safe.
class SharedText {
 public:
  SharedText() = default;
  template <std::convertible_to<std::string_view> Text>
  SharedText(const Text& text) : text_(Share(text)) {}

  std::string_view View() const { return text_ ? std::string_view(*text_) : std::string_view(); }
  bool operator==(const SharedText&) const = default;
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& text) const {
    return View() == text;
  }

 private:
  static std::shared_ptr<const std::string> Share(std::string_view text);

  std::shared_ptr<const std::string> text_;  // null when empty
};

}  // namespace ballast
