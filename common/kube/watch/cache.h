#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/text.h"
#include "common/kube/object.h"
#include "common/kube/watch/watcher.h"

namespace ballast::kube {

// The part of Cache that does not depend on the cached type. Add indexes and handlers before Start. No handler runs
// after Stop has returned.
class Store : private WatchSink, public Watcher {
 public:
  using Entry = std::shared_ptr<const Object>;
  using Name = std::pair<std::string_view, std::string_view>;  // with its namespace first

  const Resource& Kind() const { return resource_; }
  std::size_t Size() const;
  // Null when there is none.
  Entry Lookup(Name name) const;
  // Those of one namespace, or of all, in no particular order. One namespace takes a scan, unless it is indexed.
  std::vector<Entry> In(std::string_view ns) const;
  void IndexByNamespace();

 protected:
  using Parser = std::function<Entry(JsonView)>;
  using Indexer = std::function<std::vector<std::string>(const Object&)>;
  using Handler = std::function<void(const Entry& before, const Entry& after)>;

  Store(Client client, const WatchOptions& options, Parser parse);
  std::size_t AddIndexer(Indexer indexer);
  void AddHandler(Handler handler) { handlers_.push_back(std::move(handler)); }
  Entry Lookup(std::string_view key) const;
  std::vector<Entry> Indexed(std::size_t index, std::string_view value) const;

 private:
  // Finds entries by the names inside them, so that no key is stored beside each.
  struct ByName {
    using is_transparent = void;
    static Name Of(Name name) { return name; }
    static Name Of(const Entry& entry) { return {entry->ns, entry->name}; }
    std::size_t operator()(const auto& named) const {
      return TextHash()(Of(named).first) * 31 + TextHash()(Of(named).second);
    }
    bool operator()(const auto& one, const auto& other) const { return Of(one) == Of(other); }
  };
  using Entries = std::unordered_set<Entry, ByName, ByName>;
  struct Index {
    Indexer values_of;
    TextMap<std::unordered_set<Entry>> entries;
  };

  void BeginList() override { listed_.clear(); }
  void Listed(JsonView object) override;
  void FinishList() override;
  void Changed(JsonView object) override;
  void Deleted(JsonView object) override;
  static Name NameOf(JsonView object);
  void Replace(Name name, const Entry& after);
  void Reindex(const Entry& before, const Entry& after) REQUIRES(mutex_);

  const Resource resource_;
  const Parser parse_;
  std::vector<Handler> handlers_;
  std::optional<std::size_t> by_namespace_;
  Entries listed_;  // only the watcher's thread touches it
  mutable SharedMutex mutex_;
  Entries entries_ GUARDED_BY(mutex_);
  std::vector<Index> indexes_ GUARDED_BY(mutex_);
};

// A live copy of one kind of object, as small immutable structs that derive from Object. Thread-safe.
template <class T>
class Cache : public Store {
 public:
  using Ptr = std::shared_ptr<const T>;
  enum class IndexId : std::size_t {};

  Cache(Client client, const WatchOptions& options, T (*parse)(JsonView))
      : Store(std::move(client), options, [parse](JsonView json) { return std::make_shared<const T>(parse(json)); }) {}
  // `parse` may return null, to leave an object out.
  Cache(Client client, const WatchOptions& options, std::function<Ptr(JsonView)> parse)
      : Store(std::move(client), options, std::move(parse)) {}
  // Here and not in the base, whose destructor would change the object's type under the watcher's calls.
  ~Cache() override { Stop(); }

  IndexId AddIndex(std::function<std::vector<std::string>(const T&)> values_of) {
    return IndexId{
        AddIndexer([of = std::move(values_of)](const Object& object) { return of(static_cast<const T&>(object)); })};
  }

  // Runs on the cache's thread after each change, those that a list reveals included. `before` is null for a new
  // object and `after` for a deleted one. An object that is replaced under its name may come as one change.
  void OnChange(std::function<void(const Ptr& before, const Ptr& after)> handler) {
    AddHandler([handle = std::move(handler)](const Entry& before, const Entry& after) {
      handle(Typed(before), Typed(after));
    });
  }

  // Null when there is none.
  Ptr Get(std::string_view key) const { return Typed(Lookup(key)); }
  Ptr Get(std::string_view ns, std::string_view name) const { return Typed(Lookup(Name(ns, name))); }

  std::vector<Ptr> All(std::string_view ns = {}) const { return Typed(In(ns)); }
  std::vector<Ptr> By(IndexId index, std::string_view value) const {
    return Typed(Indexed(static_cast<std::size_t>(index), value));
  }

 private:
  static Ptr Typed(const Entry& entry) { return std::static_pointer_cast<const T>(entry); }
  static std::vector<Ptr> Typed(std::vector<Entry> entries) {
    std::vector<Ptr> typed;
    typed.reserve(entries.size());
    for (Entry& entry : entries) typed.push_back(std::static_pointer_cast<const T>(std::move(entry)));
    return typed;
  }
};

}  // namespace ballast::kube
