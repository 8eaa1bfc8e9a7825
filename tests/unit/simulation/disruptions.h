#pragma once

#include <list>

#include "tests/unit/simulation/batch.h"

namespace ballast::simulation {

// Evictions, preemptions, deletes and scale-downs, and the promises about them.
class Disruptions {
 public:
  Disruptions(Trial& trial, World& world) : trial_(trial), world_(world) {}

  void Evict(Replica& replica, const std::string& name, bool dry_run = false);
  void Evict(Replica& replica, const gate::PodRef& pod, bool dry_run = false);
  // By a repair or a rollout that began to read at `truth`, with no webhook to check it.
  void EvictUnchecked(const gate::PodRef& pod, Truth truth);
  // Of one or two pods that the replica's cache shows.
  void Preempt(Replica& replica);
  // As a person does with kubectl.
  void Delete(Replica& replica, const TruePod& pod, bool dry_run);
  // The StatefulSet's controller asks for its next delete, unless it is waiting for one.
  void Control(Replica& replica);
  // Only a scale-down is put to the gate.
  void Scale(Replica& replica, int replicas);
  // One step towards a decision. True if that was a call to the API server or the members.
  bool Serve();
  // An approval takes effect, for one of its pods or for its StatefulSet.
  void CarryOut();
  // An approval comes to nothing.
  void LoseOne();
  // Ends what the API server has given up on.
  void Expire();
  // Ends the requests that a replica had not answered.
  void Abandon(const Replica& replica);

  // The promises must hold even if everything that has been approved takes effect at once.
  void Check(bool switching) const;

 private:
  struct Approval {
    Petition petition;
    bool binding = true;  // false if the class said Warn, or none applied, at some moment of the request

    // Whether other approvals can know of it. A member that is down may go before there is a group to hold it in.
    bool Held() const { return binding && !petition.before_group; }
  };

  void AskToDelete(Replica& replica, const TruePod& pod, bool dry_run, bool by_controller);
  void Conclude(const Petition& petition, const Replica& replica);
  void CarryOut(Approval& approval);
  void CarryOutScaleDown(const Approval& approval);
  bool Outdated(const Petition& petition) const;
  int CountStaying(const Petition& own, std::optional<Duration> TruePod::* since, int ordinals, bool scale_downs) const;
  void CheckVictim(const Petition& petition, const TruePod& victim, bool switching) const;
  void NoteCoverage(const Petition& petition, const Replica& replica) const;

  Trial& trial_;
  World& world_;
  std::list<std::pair<Replica*, Petition>> waiting_;
  std::list<Batch> batches_;
  std::list<Approval> approved_;
};

}  // namespace ballast::simulation
