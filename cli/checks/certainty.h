#pragma once

#include <string>

#include "cli/cluster/cluster_view.h"
#include "cli/output/reports.h"
#include "common/profiles/catalogue_notes.h"

// How much is known about a group's application. The gate and a plan take the careful side wherever they are not sure.
// A report must not present that as a fact.
namespace ballast::cli {

// With the profile's name where the catalogue has none. What keeps nothing, or has only standbys, is minor too.
profiles::CatalogueNotes NotesOf(const GroupView& view);

// Whether nothing says that it needs the majority by which it is judged.
bool MajorityIsAHunch(const GroupView& view);
// Whether it is an unasked store that holds no election, and keeps its copies on members that we do not know.
bool ShardsWithoutVote(const GroupView& view);

// Many charts put a primary and its standbys into two StatefulSets. For the primary's, these are the other's pods.
std::vector<kube::PodPtr> StandbysBeside(const ClusterView& cluster, const GroupView& view);

// Where nobody has asked it, a primary with standbys needs one member, as it does with its defaults. So does a store
// that holds no election. Any other group is unchanged.
GroupView AsMostLikely(GroupView view);

// For a finding that follows from what the group needs: adds what that takes for granted, and keeps a hunch from being
// a problem.
Finding Qualified(const GroupView& view, Finding finding);

}  // namespace ballast::cli
