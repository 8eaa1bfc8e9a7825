#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <optional>

#include "common/base/mutex.h"
#include "common/groups/reader.h"

namespace ballast::extender {

// The extender's consistent reads. Under load, callers that ask the same share one call. They never share one that had
// begun before they asked, so an answer is as current as a call of their own would be. Thread-safe.
class SharedReads {
 public:
  SharedReads(kube::Client api, const profiles::Registry& registry) : api_(std::move(api)), registry_(registry) {}

  // Side by side, and in step with the queries.
  Result<std::vector<groups::Objects>> Read(std::span<const groups::Query> queries, MonoTime deadline);

 private:
  // Each call needs a connection to itself.
  static constexpr int kMostCalls = 48;

  using Call = std::optional<Result<groups::Objects>>;  // its answer, once it has ended
  // The calls for one query.
  struct Line {
    int running = 0;
    std::shared_ptr<Call> next;  // has not begun, so callers may join it
    std::condition_variable_any changed;
  };

  Result<groups::Objects> ReadOne(const groups::Query& query, MonoTime deadline);

  const kube::Client api_;
  const profiles::Registry& registry_;
  Mutex mutex_;
  std::condition_variable_any call_ended_;
  int calls_ GUARDED_BY(mutex_) = 0;
  std::map<std::string, std::shared_ptr<Line>> lines_ GUARDED_BY(mutex_);  // it also guards each Line and Call
};

// For a LiveSnapshot whose reads must all end by one time.
class ReaderUntil final : public groups::Reader {
 public:
  ReaderUntil(SharedReads& reads, MonoTime deadline) : reads_(reads), deadline_(deadline) {}
  Result<std::vector<groups::Objects>> Read(std::span<const groups::Query> queries) override {
    return reads_.Read(queries, deadline_);
  }

 private:
  SharedReads& reads_;
  const MonoTime deadline_;
};

}  // namespace ballast::extender
