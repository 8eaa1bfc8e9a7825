#pragma once

#include <algorithm>
#include <list>

#include "tests/unit/simulation/replica.h"
#include "tests/unit/simulation/stepped_ledger.h"

namespace ballast::simulation {

// A disruption, from the request until its pods are deleted.
struct Petition {
  using Kind = gate::Disruption::Kind;

  gate::Disruption disruption;
  Duration asked{};
  bool by_controller = false;  // the StatefulSet's
  kube::StatefulSetPtr set;    // for a scale-down: the one that it was asked of
  gate::Verdict verdict;
  std::vector<kube::PodPtr> victims;  // those that were judged, since an eviction goes by name
  Truth truth;                        // when the attempt that decided it began to read, with the least quorum since
  bool before_group = false;          // it was judged by a group that is yet to be made

  bool Is(Kind kind) const { return disruption.kind == kind; }
  bool Dooms(const std::string& uid) const { return std::ranges::count(victims, uid, &kube::Pod::uid) > 0; }
  // "the eviction of db-1" and so on.
  std::string Name() const;
  // The API server gives up then.
  Duration Expires() const { return asked + 34s; }
  bool Granted() const { return verdict.Standing() == nullptr && !disruption.dry_run; }
};

// Requests that one replica decides together, by the real DecideAndHold.
class Batch {
 public:
  // The oldest comes first.
  Batch(Trial& trial, World& world, Replica& replica, std::list<Petition> petitions);

  // Makes one call to the API server or the members. True once all are decided.
  bool Advance();
  const std::list<Petition>& Petitions() const { return petitions_; }
  const Replica& Owner() const { return replica_; }

 private:
  gate::Request RequestFor(Petition& petition);
  void Decide(Petition& petition, const gate::Request& real, const groups::Snapshot& cluster,
              std::span<rules::Group> groups) const;
  groups::Objects Read(const groups::Query& query);
  Status Write(const gate::Ledger::Entry& entry);
  void CheckNoHoldIsLeft() const;

  Trial& trial_;
  World& world_;
  Replica& replica_;
  std::list<Petition> petitions_;
  std::list<gate::Request> requests_;
  std::optional<Truth> attempt_;                        // as the latest attempt began to read
  bool decided_ = false;                                // so the next read begins another
  std::vector<std::pair<std::string, api::Hold>> own_;  // by group: those it wrote for pods that had none
  std::optional<SteppedLedger> ledger_;
};

}  // namespace ballast::simulation
