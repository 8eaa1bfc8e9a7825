#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace ballast {

struct Error {
  // What a caller can do about it.
  enum class Kind {
    kUnclear,   // what was asked for may have happened, or may work if it is asked for again
    kDeclined,  // it has not happened, and asking again will not help
    kStale,     // what it rested on has changed, so read again first
  };

  std::string message;
  int http_status = 0;  // only of a real reply
  Kind kind = http_status == 409                                                   ? Kind::kStale
              : http_status / 100 == 4 && http_status != 408 && http_status != 429 ? Kind::kDeclined
                                                                                   : Kind::kUnclear;

  static Error Declined(std::string why) { return {std::move(why), 0, Kind::kDeclined}; }
  static Error Stale(std::string why) { return {std::move(why), 0, Kind::kStale}; }
  bool Forbidden() const { return http_status == 403; }
  bool NotFound() const { return http_status == 404; }
  bool Conflict() const { return kind == Kind::kStale; }
  Error Within(std::string_view context) const { return {std::string(context) + ": " + message, http_status, kind}; }
};

// Why something is not as it should be, in words for people. Empty when all is well.
using Problem = std::optional<std::string>;

// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class From = T>
    requires(std::is_convertible_v<From, T> && !std::is_same_v<std::remove_cvref_t<From>, Result>)
  Result(From&& value) : state_(std::in_place_index<0>, std::forward<From>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

// Success (`return {};`), or the reason for a failure.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}
  template <class T>
  Status(const Result<T>& result) {
    if (!result) error_ = result.error();
  }

  explicit operator bool() const { return !error_; }
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

}  // namespace ballast
