#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/profiles/registry.h"

// Objects that make members as a StatefulSet would, whatever application those run.
namespace ballast::profiles {

// It says who the members are, and leaves their state to the group's profile.
class PodSet : public OperatorObject {
 public:
  // A member that should exist.
  struct Seat {
    std::string name;
    std::vector<std::string> claims;
  };

  PodSet(const kube::Resource& resource, JsonView json);
  // In place of one that cannot be read, from its pods. There must be at least one.
  PodSet(const OperatorRef& ref, std::span<const kube::PodPtr> pods);

  // By default one group, with the object's name and selector.
  std::vector<Draft> Drafts() const override;
  void Describe(const Facts& /*facts*/, rules::Reading& /*reading*/) const final {}

  // Whether others of its kind may have the same drafts, and then share those groups.
  virtual bool Shares() const { return false; }
  // The object that people edit, in each of its versions, if that is another.
  virtual std::vector<OperatorRef> Parents() const { return {}; }
  // What must stay of this group of its own. `listed` is what the catalogue says of its pods.
  virtual Needs NeedsOf(const api::GroupSpec& /*spec*/, Needs listed) const { return listed; }
  // Adds its size and its absent members to a reading that has the group's pods, and marks those that it gave up.
  virtual void Enrol(const Facts& facts, rules::Reading& reading) const;

  kube::StatefulSet shape;                 // its size, selector and pod template
  std::optional<std::vector<Seat>> seats;  // none where their names are not known

 protected:
  // Seats for the lowest ordinals from `first` that are not skipped.
  void Number(int first, const std::function<bool(std::int64_t ordinal)>& skipped);
};
using PodSetPtr = std::shared_ptr<const PodSet>;

// Their kinds and their parents'. Of two versions of one kind, the newer comes first.
std::vector<OperatorKind> PodSetKinds();
// The one that makes this pod, whether or not it exists, in the newest version of its kind.
std::optional<OperatorRef> PodSetOf(const kube::Pod& pod);
// For a `ref` from PodSetOf, and the pods that gave it.
PodSetPtr StandInFor(const OperatorRef& ref, std::span<const kube::PodPtr> pods);

}  // namespace ballast::profiles
