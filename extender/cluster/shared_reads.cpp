#include "extender/cluster/shared_reads.h"

#include "common/base/clock.h"
#include "common/base/parallel.h"

namespace ballast::extender {
namespace {

// With two, a caller waits for another's call only under load.
constexpr int kCallsPerQuery = 2;
constexpr std::size_t kQueriesAtOnce = 16;

Error StillQueued() { return {"its read was still queued behind others"}; }

}  // namespace

Result<std::vector<groups::Objects>> SharedReads::Read(std::span<const groups::Query> queries, MonoTime deadline) {
  std::vector<Result<groups::Objects>> results(queries.size(), Error());
  InParallel(queries.size(), kQueriesAtOnce, [&](std::size_t i) { results[i] = ReadOne(queries[i], deadline); });
  std::vector<groups::Objects> answers;
  for (Result<groups::Objects>& result : results) {
    if (!result) return result.error();
    answers.push_back(*std::move(result));
  }
  return answers;
}

Result<groups::Objects> SharedReads::ReadOne(const groups::Query& query, MonoTime deadline) {
  const std::string key = query.Key();
  Lock lock(mutex_);
  const auto [entry, added] = lines_.try_emplace(key);
  if (added) entry->second = std::make_shared<Line>();
  const std::shared_ptr<Line> line = entry->second;
  if (const std::shared_ptr<Call> joined = line->next) {
    if (!line->changed.wait_until(lock, deadline, [&] { return joined->has_value(); })) return StillQueued();
    return **joined;
  }

  const auto call = line->next = std::make_shared<Call>();
  line->changed.wait_until(lock, deadline, [&] { return line->running < kCallsPerQuery; });
  while (calls_ >= kMostCalls && MonoNow() < deadline) call_ended_.wait_until(lock, deadline);
  line->next = nullptr;
  ++line->running;
  ++calls_;
  lock.unlock();
  Result<groups::Objects> answer =
      MonoNow() < deadline ? groups::Fetch(api_.Until(deadline), registry_, query) : StillQueued();
  lock.lock();
  *call = answer;
  --calls_;
  if (--line->running == 0 && !line->next) lines_.erase(key);
  line->changed.notify_all();
  call_ended_.notify_one();
  return answer;
}

}  // namespace ballast::extender
