#include "extender/scheduler/catch_up.h"

#include <algorithm>
#include <future>

#include "common/groups/live_snapshot.h"

namespace ballast::extender {
namespace {

// A scheduler that loses its lease exits, and cannot be back within this time.
constexpr Duration kLongSilence = 3s;
// All the calls that follow a silence wait until one shared time. It is long, because a refused pod may return only
// after another silence, and so would never be placed on a slow API server. The scheduler waits 5 s.
constexpr Duration kPatienceAfterSilence = 3500ms;
constexpr Duration kPatience = 250ms;
constexpr Duration kTimeForReread = 10s;
// A group's progress is forgotten when nobody has asked for it for this long.
constexpr Duration kRemembered = 1min;
// Beyond this many claims, one list of the namespace is cheaper.
constexpr std::size_t kMostNamedClaims = 16;

std::set<std::string> ClaimsOfWaiting(const std::vector<kube::PodPtr>& pods) {
  std::set<std::string> names;
  for (const kube::PodPtr& pod : pods) {
    if (pod->AwaitsNode()) names.insert(pod->claims.begin(), pod->claims.end());
  }
  return names;
}

std::vector<groups::Query> QueriesFor(const std::string& ns, const std::set<std::string>& claims) {
  if (claims.size() > kMostNamedClaims) return {{kube::kClaims, ns}};
  std::vector<groups::Query> queries;
  queries.reserve(claims.size());
  for (const std::string& name : claims) queries.push_back({kube::kClaims, ns, name});
  return queries;
}

bool PlaceIsCached(const Caches& caches, const kube::Pod& pod) {
  const kube::PodPtr cached = caches.pods.Get(pod.ns, pod.name);
  return pod.node.empty() || pod.deleting || (cached && cached->node == pod.node);
}

bool PlaceIsCached(const Caches& caches, const kube::Claim& claim) {
  const auto cached = caches.claims.Get(claim.ns, claim.name);
  if (!claim.volume.empty()) return cached && cached->volume == claim.volume;
  return claim.selected_node.empty() || (cached && cached->selected_node == claim.selected_node);
}

}  // namespace

CatchUp::CatchUp(Caches& caches, const View& view, SharedReads& reads)
    : caches_(caches),
      view_(view),
      reads_(reads),
      queue_("catch up", [this](const std::string& key) { return Confirm(key); }) {}

std::shared_ptr<void> CatchUp::NoteCall() {
  const Lock lock(mutex_);
  if (calls_++ == 0 && (!last_call_ended_ || MonoNow() - *last_call_ended_ > kLongSilence)) {
    serving_since_ = MonoNow();
    hurried_ = false;
  }
  return {this, [](CatchUp* self) {
            const Lock ending(self->mutex_);
            --self->calls_;
            self->last_call_ended_ = MonoNow();
          }};
}

Status CatchUp::Await(const std::set<std::string>& groups, MonoTime since) {
  Lock lock(mutex_);
  if (!std::exchange(hurried_, true)) {
    caches_.pods.Hurry();
    caches_.claims.Hurry();
  }
  since = std::max(since, serving_since_);
  // The end of a watch proves the same for every group at once.
  const auto caught_up = [&] { return caches_.pods.CaughtUpWith(since) && caches_.claims.CaughtUpWith(since); };
  if (caught_up()) return {};
  MonoTime deadline = serving_since_ + kPatienceAfterSilence;
  for (const std::string& key : groups) {
    Progress& progress = progress_[key];
    progress.last_wanted = MonoNow();
    if (progress.confirmed >= since) continue;
    if (!progress.first_wanted) progress.first_wanted = progress.last_wanted;
    deadline = std::max(deadline, *progress.first_wanted + kPatience);
    progress.failure.reset();
    queue_.Add(key);
  }
  for (const std::string& key : groups) {
    while (progress_[key].confirmed < since && !caught_up()) {
      if (const Problem& failure = progress_[key].failure) return Error{*failure};
      if (MonoNow() >= deadline)
        return Error{"its cache is still catching up with this group. The pod is tried again by itself"};
      confirmed_.wait_until(lock, std::min(deadline, MonoNow() + 50ms));
    }
  }
  return {};
}

WorkQueue::Outcome CatchUp::Confirm(const std::string& key) {
  const MonoTime began = MonoNow();
  Lock lock(mutex_);
  if (const Progress& progress = progress_[key]; progress.confirmed >= progress.last_wanted || progress.failure) {
    if (began < progress.last_wanted + kRemembered) return kRemembered;
    progress_.erase(key);
    return WorkQueue::Done();
  }
  lock.unlock();
  const api::GroupPtr group = caches_.groups.Get(key);
  const Status reread = group ? Reread(*group) : Status();
  lock.lock();
  Progress& progress = progress_[key];
  progress.first_wanted.reset();
  if (reread) progress.confirmed = began;
  if (!reread) progress.failure = reread.error().message;
  confirmed_.notify_all();
  return kRemembered;
}

// Reads the group's pods and the claims of those without a node, and waits until the caches show as much.
Status CatchUp::Reread(const api::ReplicaGroup& group) {
  const MonoTime deadline = MonoNow() + kTimeForReread;
  const std::set<std::string> foreseen = ClaimsOfWaiting(view_.SelectedBy(group).pods);
  std::vector<groups::Query> queries = QueriesFor(group.ns, foreseen);
  auto reading_claims = std::async(std::launch::async, [&] { return reads_.Read(queries, deadline); });
  ReaderUntil reader(reads_, deadline);
  groups::LiveSnapshot cluster(view_, reader);
  std::vector<kube::PodPtr> pods;
  if (Status read = cluster.Settle([&] { pods = cluster.PodsSelectedBy(group); }); !read) return read;
  auto answers = reading_claims.get();
  if (!answers) return answers;
  const std::set<std::string> needed = ClaimsOfWaiting(pods);
  if (foreseen.size() <= kMostNamedClaims && !std::ranges::includes(foreseen, needed)) {
    queries = QueriesFor(group.ns, needed);
    answers = reads_.Read(queries, deadline);
    if (!answers) return answers;
  }
  auto claims = groups::Among<kube::Claim>(*answers, queries);
  std::erase_if(claims, [&](const auto& claim) { return !needed.contains(claim->name); });

  // The caches may already be past what was read, as when a pod has gone since. So this gives up soon.
  const MonoTime patience = MonoNow() + 1500ms;
  while (true) {
    const std::uint64_t revision = view_.Revision();
    std::erase_if(pods, [this](const auto& pod) { return PlaceIsCached(caches_, *pod); });
    std::erase_if(claims, [this](const auto& claim) { return PlaceIsCached(caches_, *claim); });
    if (pods.empty() && claims.empty()) return {};
    if (MonoNow() >= patience) return Error{"its cache is behind the API server"};
    view_.AwaitRevisionAfter(revision, patience);
  }
}

}  // namespace ballast::extender
