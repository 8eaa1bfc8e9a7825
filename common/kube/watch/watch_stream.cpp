#include "common/kube/watch/watch_stream.h"

#include "common/base/text.h"

namespace ballast::kube {

Status WatchStream::Feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    const std::string_view piece = bytes.substr(0, end);
    if (partial_.size() + piece.size() > kMaxEventSize) return Error{"a watch event is larger than 16 MiB"};
    if (end == std::string_view::npos) {
      partial_ += piece;
      break;
    }
    Status status = partial_.empty() ? Deliver(piece) : Deliver(std::exchange(partial_, {}).append(piece));
    if (!status) return status;
    bytes.remove_prefix(end + 1);
  }
  return {};
}

Status WatchStream::Deliver(std::string_view line) const {
  if (Trim(line).empty()) return {};
  const auto event = JsonDocument::Parse(line);
  if (!event) return event.error().Within("a watch event");
  const std::string_view type = (*event)["type"].Text();
  const JsonView object = (*event)["object"];
  if (type == "ERROR")
    return Error{object["message"].String("the watch failed"), static_cast<int>(object["code"].Int().value_or(0))};
  if (object["metadata"]["resourceVersion"].Text().empty()) return Error{"a watch event has no resourceVersion"};

  if (type == "ADDED" || type == "MODIFIED") {
    handler_(EventType::kChanged, object);
  } else if (type == "DELETED") {
    handler_(EventType::kDeleted, object);
  } else if (type == "BOOKMARK") {
    handler_(EventType::kBookmark, object);
  } else {
    return Error{"a watch event has the unknown type \"" + std::string(type) + "\""};
  }
  return {};
}

}  // namespace ballast::kube
