#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/base/json_view.h"

namespace ballast::cli {

// Cuts JSON that arrives in pieces into Kubernetes objects: whole documents, and the items of lists. It holds one
// object at a time, since `kubectl get -o json` of a large cluster is one document of gigabytes. Between
// documents it allows YAML's "---", and the logs that `kubectl cluster-info dump` puts there.
class ObjectStream {
 public:
  struct Type {
    std::string api_version;
    std::string kind;
  };
  struct Visitor {
    std::function<Status(const Type& type, JsonView object)> object;
    // For a list that says what it is a list of, even if that is nothing.
    std::function<void(const Type& item_type)> list;
  };

  explicit ObjectStream(Visitor visitor) : visitor_(std::move(visitor)) {}

  Status Feed(std::string_view piece);
  // Fails if the text has ended inside a document.
  Status Finish() const;
  bool InDocument() const { return depth_ > 0; }
  // Where it has got to, for a message.
  std::size_t Line() const { return line_; }

 private:
  Status Between(char c);
  Status Open(char bracket);
  Status Close();
  Status EndItem();
  Status EndDocument();
  std::string& Target() { return item_depth_ > 0 && depth_ >= item_depth_ ? item_ : document_; }
  bool BetweenItems() const { return item_depth_ > 0 && depth_ == item_depth_ - 1; }

  const Visitor visitor_;
  std::string document_;  // without its items
  std::string item_;
  Type item_type_;      // as far as the list has said so before its items
  int depth_ = 0;       // of the brackets that are open
  int item_depth_ = 0;  // inside a list: the depth within one of its items
  bool had_items_ = false;
  std::string text_;  // the last of the line so far, outside of any document
  bool in_logs_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
  std::size_t line_ = 1;
};

}  // namespace ballast::cli
