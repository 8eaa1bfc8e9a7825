#include "agent/resize/claim_writer.h"

#include "agent/resize/operators.h"
#include "agent/resize/ownership.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/kube/quantity.h"

namespace ballast::agent {
namespace {

constexpr int kThreads = 2;

std::string PatchFor(const Claim& claim, const ClaimChange& change) {
  Json patch{{"metadata", {{"resourceVersion", claim.resource_version}}}};
  Json& annotations = patch["metadata"]["annotations"];
  annotations[std::string(resize::kCannotGrowKey)] = change.mark ? Json(*change.mark) : Json();
  const auto figure = [](std::optional<std::int64_t> count) { return count ? Json(std::to_string(*count)) : Json(); };
  annotations[std::string(resize::kAwaitedBytesKey)] = figure(change.awaited.bytes);
  annotations[std::string(resize::kAwaitedInodesKey)] = figure(change.awaited.inodes);
  if (change.history) annotations[std::string(resize::kHistoryKey)] = *change.history;
  if (change.resize) {
    annotations[std::string(resize::kPreviousCapacityKey)] = std::to_string(change.resize->filesystem_capacity.count);
    annotations[std::string(resize::kLastResizeKey)] = FormatTime(change.resize->time);
    patch["spec"]["resources"]["requests"]["storage"] = kube::FormatQuantity(change.resize->request);
  }
  return Dump(patch);
}

}  // namespace

ClaimWriter::ClaimWriter(const kube::Client& client, std::function<void()> finished)
    : client_(client.WithStop(stop_.get_token())),
      finished_(std::move(finished)),
      queue_("claims", [this](const std::string& key) { return Send(key); }) {
  queue_.Start(kThreads);
}

ClaimWriter::~ClaimWriter() { stop_.request_stop(); }

std::future<Status> ClaimWriter::Write(const Claim& claim, const ClaimChange& change) {
  const Lock lock(mutex_);
  Job& job =
      jobs_[claim.Key()] = {PatchFor(claim, change), change.resize ? std::optional<kube::Object>(claim) : std::nullopt};
  queue_.Add(claim.Key());
  return job.outcome.get_future();
}

WorkQueue::Outcome ClaimWriter::Send(const std::string& key) {
  Lock lock(mutex_);
  auto job = jobs_.extract(key);
  lock.unlock();
  if (!job) return WorkQueue::Done();
  const auto [ns, name] = kube::SplitKey(key);
  const Status allowed = job.mapped().grown ? CheckOperatorAllowsGrowth(client_, *job.mapped().grown) : Status();
  const auto patched =
      !allowed ? allowed.error() : client_.Patch({kube::kClaims, ns, name}, std::move(job.mapped().patch));
  job.mapped().outcome.set_value(patched);
  finished_();
  if (const Status disowned = patched ? DisownRequest(client_, *patched) : Status(); !disowned)
    log::Warn("a server-side apply of this claim may need --force-conflicts",
              {{"claim", key}, {"error", disowned.error().message}});
  return WorkQueue::Done();
}

}  // namespace ballast::agent
