#pragma once

#include <array>
#include <deque>

#include "common/groups/reader.h"
#include "common/rules/quorum/placement/topology.h"

namespace ballast::simulation {

// The kinds that change. Each has a history and a watch of its own.
enum Watch : std::size_t { kPodWatch, kSetWatch, kGroupWatch, kClassWatch };
inline constexpr std::array kWatches{kPodWatch, kSetWatch, kGroupWatch, kClassWatch};
// A cache is a position in each history.
using Revisions = std::array<std::size_t, kWatches.size()>;

// The API server: one namespace's objects as they have ever been, and eight nodes in five zones.
class Store {
 public:
  Store();

  const Revisions& Latest() const { return latest_; }
  // In the order of their names.
  const groups::Objects& At(Watch watch, std::size_t revision) const { return histories_.at(watch)[revision]; }
  const groups::Objects& Of(const kube::Resource& kind, const Revisions& revisions) const;
  groups::Objects Answer(const groups::Query& query, const Revisions& revisions) const;
  const std::shared_ptr<const rules::Topology>& Nodes() const { return topology_; }

  // Replaces any of the same name, and gives it a new resource version.
  template <class T>
  void Put(Watch watch, T object) {
    object.resource_version = std::to_string(latest_.at(watch) + 1);
    const kube::ObjectPtr stored = std::make_shared<const T>(std::move(object));
    Replace(watch, stored->name, stored);
  }
  void Erase(Watch watch, const std::string& name) { Replace(watch, name, nullptr); }

 private:
  void Replace(Watch watch, const std::string& name, const kube::ObjectPtr& object);

  std::array<std::deque<groups::Objects>, kWatches.size()> histories_;
  Revisions latest_{};
  std::shared_ptr<const rules::Topology> topology_;
  groups::Objects nodes_;
  groups::Objects none_;
};

// Null if there is none.
template <class T = kube::Object>
std::shared_ptr<const T> Named(const groups::Objects& objects, std::string_view name) {
  for (const kube::ObjectPtr& object : objects) {
    if (object->name == name) return std::static_pointer_cast<const T>(object);
  }
  return nullptr;
}

// The store at some revisions. It follows them, and the time, as they move.
class StoreView : public groups::Snapshot {
 public:
  StoreView(const profiles::Registry& registry, const Store& store, const Revisions& revisions, const Duration& elapsed)
      : Snapshot(registry), store_(store), revisions_(revisions), elapsed_(elapsed) {}

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& /*ns*/, const std::string& name) const override {
    return Named(store_.Of(kind, revisions_), name);
  }
  groups::Objects List(const kube::Resource& kind, const std::string& /*ns*/) const override {
    return store_.Of(kind, revisions_);
  }
  bool Serves(const kube::Resource& kind) const override { return kind != api::kCozystackClasses; }
  WallTime Now() const override { return WallTime(500'000h) + elapsed_; }
  MonoTime Mono() const { return MonoTime(1h) + elapsed_; }

 private:
  const Store& store_;
  const Revisions& revisions_;
  const Duration& elapsed_;
};

}  // namespace ballast::simulation
