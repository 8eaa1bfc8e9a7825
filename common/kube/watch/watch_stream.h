#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/base/json_view.h"

namespace ballast::kube {

enum class EventType { kChanged, kDeleted, kBookmark };

// Turns the bytes of a watch, in pieces of any size, into events. For one thread; the handler runs inside Feed, and
// its view is valid only until it returns.
class WatchStream {
 public:
  using Handler = std::function<void(EventType type, JsonView object)>;
  static constexpr std::size_t kMaxEventSize = 16 << 20;

  explicit WatchStream(Handler handler) : handler_(std::move(handler)) {}

  // An ERROR event becomes an Error with its code, if it has one. After an error the stream is of no more use.
  Status Feed(std::string_view bytes);
  bool InsideEvent() const { return !partial_.empty(); }

 private:
  Status Deliver(std::string_view line) const;

  Handler handler_;
  std::string partial_;
};

}  // namespace ballast::kube
