#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/text.h"
#include "common/groups/snapshot.h"

namespace ballast::extender {

// Which pods and StatefulSets each group selects. It is kept up as things change, so that no look-up grows with the
// number of pods or groups. Groups go by their keys. Thread-safe.
class Membership {
 public:
  using Selected = groups::Selected;

  // Without selectors, forgets the group. `scan` finds what they select; it runs only if the selectors changed.
  void SetGroup(const std::string& group, std::vector<kube::LabelSelector> selectors,
                const std::function<Selected()>& scan);
  // Each returns the groups that the change touches.
  std::set<std::string> Update(const kube::PodPtr& before, const kube::PodPtr& after);
  std::set<std::string> Update(const kube::StatefulSetPtr& before, const kube::StatefulSetPtr& after);

  std::set<std::string> GroupsSelecting(const std::string& ns, const kube::Labels& labels) const;
  // Nothing unless the group is known with these selectors.
  std::optional<Selected> Of(const std::string& group, const std::vector<kube::LabelSelector>& selectors) const;

 private:
  struct Entry {
    std::vector<kube::LabelSelector> selectors;
    std::map<std::string, kube::PodPtr> pods;
    std::map<std::string, kube::StatefulSetPtr> sets;
    std::vector<std::string> anchors;
  };

  std::vector<std::string> ChooseAnchors(const std::string& ns, const std::vector<kube::LabelSelector>& selectors) const
      REQUIRES(mutex_);
  std::set<std::string> Selecting(const std::string& ns, const kube::Labels& labels) const REQUIRES_SHARED(mutex_);
  template <class T>
  std::set<std::string> Move(std::map<std::string, std::shared_ptr<const T>> Entry::* list,
                             const std::shared_ptr<const T>& before, const std::shared_ptr<const T>& after);

  mutable SharedMutex mutex_;
  TextMap<Entry> groups_ GUARDED_BY(mutex_);
  // Each group is filed under a label that all of its pods must have, or under its bare namespace if there is none.
  TextMap<std::set<std::string>> by_anchor_ GUARDED_BY(mutex_);
};

}  // namespace ballast::extender
