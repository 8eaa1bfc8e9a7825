#include "agent/claims/claim_store.h"

#include <algorithm>
#include <vector>

#include "common/kube/watch/watcher.h"

namespace ballast::agent {
namespace {

kube::WatchOptions OptionsFor(const WatchRange& range, const std::string& any_key) {
  const auto [ns, name] = kube::SplitKey(any_key);
  return {.scope = {kube::kClaims, range.ns, "", range.name.empty() ? "" : "metadata.name=" + range.name},
          .pace = kube::WatchOptions::Pace::kQuiet,
          .list_instead = kube::Scope{kube::kClaims, ns, "", "metadata.name=" + name, true}};
}

}  // namespace

class ClaimStore::RangeWatch : private kube::WatchSink {
 public:
  RangeWatch(ClaimStore& store, WatchRange range, const std::string& any_key)
      : store_(store), range_(std::move(range)), watcher_(store.client_, OptionsFor(range_, any_key), *this) {
    watcher_.Start();
  }

  // A watch that is only starting is no fault: its claims have just been read.
  Status Health() const { return watcher_.Starting() ? Status() : watcher_.Health(); }

 private:
  void BeginList() override {}
  void Listed(JsonView /*object*/) override {}
  // The watch tells of all that follows this moment, so one read of each claim closes the gap.
  void FinishList() override { store_.Doubt(range_); }
  void Changed(JsonView object) override { store_.Receive(object, false); }
  void Deleted(JsonView object) override { store_.Receive(object, true); }

  ClaimStore& store_;
  const WatchRange range_;
  kube::Watcher watcher_;
};

ClaimStore::ClaimStore(kube::Client client, std::size_t most_watches, std::function<void(Change)> changed)
    : client_(std::move(client)), most_watches_(most_watches), changed_(std::move(changed)) {}

ClaimStore::~ClaimStore() = default;

Status ClaimStore::Load(const std::string& key) {
  Lock lock(mutex_);
  Entry& entry = entries_[key];
  if (entry.current) return {};
  const std::uint64_t news = entry.news;
  lock.unlock();

  const auto [ns, name] = kube::SplitKey(key);
  const auto read = client_.Get({kube::kClaims, ns, name});
  if (!read && !read.error().NotFound()) return read.error().Within("claim " + key);
  Ptr claim = read ? std::make_shared<const Claim>(ParseClaim(read->Root())) : nullptr;

  lock.lock();
  // An event that overlaps the read is followed by any later ones; a doubt leads to another read.
  if (entry.news != news && (entry.current || entry.claim)) return {};
  entry.current = entry.news == news;
  entry.claim = std::move(claim);
  return {};
}

void ClaimStore::Keep(const std::set<std::string>& keys) {
  const Lock lock(mutex_);
  std::erase_if(entries_, [&keys](const auto& entry) { return !keys.contains(entry.first); });
}

void ClaimStore::Watch(const std::set<std::string>& keys) {
  const std::set<WatchRange> plan = PlanWatches(keys, most_watches_);
  std::vector<std::unique_ptr<RangeWatch>> ended;  // their threads need the lock, so they are joined after its release
  const Lock lock(mutex_);
  for (auto& [range, watch] : watches_) {
    if (!plan.contains(range)) ended.push_back(std::move(watch));
  }
  std::erase_if(watches_, [](const auto& entry) { return !entry.second; });
  for (const WatchRange& range : plan) {
    if (watches_.contains(range)) continue;
    const auto covered = std::ranges::find_if(keys, [&range](const std::string& key) { return range.Covers(key); });
    watches_[range] = std::make_unique<RangeWatch>(*this, range, *covered);
  }
}

ClaimStore::Ptr ClaimStore::Get(std::string_view key) const {
  const Lock lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second.claim;
}

void ClaimStore::Receive(JsonView object, bool deleted) {
  const JsonView metadata = object["metadata"];
  Lock lock(mutex_);
  const auto found = entries_.find(kube::Key(metadata["namespace"].Text(), metadata["name"].Text()));
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  const Ptr before = std::exchange(entry.claim, deleted ? nullptr : std::make_shared<const Claim>(ParseClaim(object)));
  entry.current = true;
  ++entry.news;
  const bool same_binding =
      before && entry.claim && before->volume == entry.claim->volume && before->class_name == entry.claim->class_name;
  lock.unlock();
  changed_(same_binding ? Change::kContent : Change::kBinding);
}

void ClaimStore::Doubt(std::string_view key) {
  auto [ns, name] = kube::SplitKey(key);
  Doubt(WatchRange{std::move(ns), std::move(name)});
}

void ClaimStore::Doubt(const WatchRange& range) {
  {
    const Lock lock(mutex_);
    for (auto& [key, entry] : entries_) {
      if (!range.Covers(key)) continue;
      entry.current = false;
      ++entry.news;
    }
  }
  changed_(Change::kBinding);
}

Status ClaimStore::Health() const {
  const Lock lock(mutex_);
  for (const auto& [range, watch] : watches_) {
    if (Status status = watch->Health(); !status) return status;
  }
  return {};
}

std::size_t ClaimStore::Watches() const {
  const Lock lock(mutex_);
  return watches_.size();
}

}  // namespace ballast::agent
