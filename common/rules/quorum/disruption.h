#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "common/rules/quorum/needs.h"

// Whether a group can spare some members. Evictions, deletes, scale-downs, preemption, repairs, rollouts and the plugin
// all ask here. common/gate applies the answer to a request, and records what it approves.
namespace ballast::rules {

// A repair and a step of Ballast's own rollout are evictions. A restart in place is a delete.
enum class Departure { kEviction, kPreemption, kDelete, kScaleDown, kClaimDelete };

// All members of one group, in place.
using Leaving = std::span<const Member* const>;

// Why some members may not leave.
struct Shortfall {
  Reason reason;
  const Member* member = nullptr;  // the first of them that it is about
  const Need* need = nullptr;      // null where nothing could be counted, and for one domain at a time
  int staying = 0;
  bool for_good = false;  // the need could spare nobody even if all were well, and no setting accepts that
  std::string division;   // for one domain at a time: what divides the members, and the part that `member` is in
  std::optional<std::string> part;
};

// What a group can spare at one moment. It counts once, so that each question costs little. The group must outlive it,
// and it must outlive its answers.
class Margin {
 public:
  explicit Margin(const Group& group);

  // Every need must keep its number, counting only members that serve and are not held. The holds of those that leave
  // are ignored, so a retry is decided afresh.
  std::optional<Shortfall> Against(Departure departure, Leaving leaving) const;
  // The same, in words.
  Objection Refuse(Departure departure, Leaving leaving) const;
  // How many serving voters could be evicted together now.
  int MayGo() const;

 private:
  // A way to divide the voters, of which only one part may be unavailable at a time.
  struct Division {
    std::string name;
    std::optional<std::string> (*part_of)(const Member&);
  };

  const std::vector<std::size_t>& NeedsWith(const Member& member) const;
  std::optional<Reason> Unjudgeable(Leaving judged) const;
  bool HasLastCopy(const Member& member, Leaving leaving) const;
  std::optional<Shortfall> Keeps(std::size_t need, const Member& member, Leaving leaving) const;
  std::optional<Shortfall> WithinOnePart(const Member& member, Leaving leaving) const;
  int CountingAmong(Leaving leaving, std::size_t need) const;

  const Group& group_;
  const std::optional<Tally> tally_;
  const std::vector<Need> needs_;
  std::vector<std::vector<std::size_t>> needs_with_;  // by member, as indexes of needs_
  std::vector<int> counting_;                         // by need
  std::vector<const Member*> unavailable_;            // the voters that do not count
  int unnamed_ = 0;                                   // the voters that have no entry among the members
  std::vector<Division> divisions_;
};

inline Objection MayLeave(const Group& group, Departure departure, Leaving leaving) {
  return Margin(group).Refuse(departure, leaving);
}
inline Objection MayDisrupt(const Group& group, const Member& member, Departure departure = Departure::kEviction) {
  return MayLeave(group, departure, std::array{&member});
}

}  // namespace ballast::rules
