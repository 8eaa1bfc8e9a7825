#include "common/kube/watch/cache.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace ballast::kube {

Store::Name Store::NameOf(JsonView object) {
  const JsonView metadata = object["metadata"];
  return {metadata["namespace"].Text(), metadata["name"].Text()};
}

Store::Store(Client client, const WatchOptions& options, Parser parse)
    : Watcher(std::move(client), options, *this), resource_(options.scope.resource), parse_(std::move(parse)) {}

std::size_t Store::AddIndexer(Indexer indexer) {
  const WriteLock lock(mutex_);
  indexes_.push_back({std::move(indexer), {}});
  return indexes_.size() - 1;
}

std::size_t Store::Size() const {
  const ReadLock lock(mutex_);
  return entries_.size();
}

Store::Entry Store::Lookup(std::string_view key) const {
  const std::size_t slash = key.find('/');
  return Lookup(slash == std::string_view::npos ? Name("", key) : Name(key.substr(0, slash), key.substr(slash + 1)));
}

Store::Entry Store::Lookup(Name name) const {
  const ReadLock lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : *found;
}

void Store::IndexByNamespace() {
  by_namespace_ = AddIndexer([](const Object& object) { return std::vector{object.ns}; });
}

std::vector<Store::Entry> Store::In(std::string_view ns) const {
  if (by_namespace_ && !ns.empty()) return Indexed(*by_namespace_, ns);
  const ReadLock lock(mutex_);
  std::vector<Entry> found;
  for (const Entry& entry : entries_) {
    if (ns.empty() || entry->ns == ns) found.push_back(entry);
  }
  return found;
}

std::vector<Store::Entry> Store::Indexed(std::size_t index, std::string_view value) const {
  const ReadLock lock(mutex_);
  const auto found = indexes_[index].entries.find(value);
  if (found == indexes_[index].entries.end()) return {};
  return {found->second.begin(), found->second.end()};
}

void Store::Listed(JsonView object) {
  const Name name = NameOf(object);
  // Keeping what has not changed means that a second list costs little memory and wakes nobody.
  Entry entry = Lookup(name);
  const bool known = entry != nullptr;
  if (!known || entry->resource_version != object["metadata"]["resourceVersion"].Text()) {
    entry = parse_(object);
    // A newer version can take its place at once, or both would be kept until the end. Objects come and go only then.
    if (known && entry) Replace(name, entry);
  }
  if (entry) listed_.insert(std::move(entry));
}

void Store::FinishList() {
  std::vector<std::pair<Entry, Entry>> changes;
  for (const Entry& before : In("")) {
    if (!listed_.contains(before)) changes.emplace_back(before, nullptr);
  }
  for (const Entry& after : listed_) {
    if (Entry before = Lookup(ByName::Of(after)); before != after) changes.emplace_back(std::move(before), after);
  }
  {
    const WriteLock lock(mutex_);
    entries_.swap(listed_);
    for (const auto& [before, after] : changes) Reindex(before, after);
  }
  listed_ = Entries();
#ifdef __GLIBC__
  // A long list leaves its pages' buffers behind, free but resident.
  if (Size() > 1000) static_cast<void>(malloc_trim(0));
#endif
  for (const auto& [before, after] : changes) {
    for (const Handler& handler : handlers_) handler(before, after);
  }
}

void Store::Changed(JsonView object) { Replace(NameOf(object), parse_(object)); }

void Store::Deleted(JsonView object) { Replace(NameOf(object), nullptr); }

void Store::Replace(Name name, const Entry& after) {
  const Entry before = Lookup(name);
  if (!before && !after) return;
  {
    const WriteLock lock(mutex_);
    if (before) entries_.erase(before);
    if (after) entries_.insert(after);
    Reindex(before, after);
  }
  for (const Handler& handler : handlers_) handler(before, after);
}

void Store::Reindex(const Entry& before, const Entry& after) {
  for (Index& index : indexes_) {
    for (const std::string& value : before ? index.values_of(*before) : std::vector<std::string>()) {
      const auto found = index.entries.find(value);
      if (found != index.entries.end() && found->second.erase(before) > 0 && found->second.empty())
        index.entries.erase(found);
    }
    for (const std::string& value : after ? index.values_of(*after) : std::vector<std::string>())
      index.entries[value].insert(after);
  }
}

}  // namespace ballast::kube
