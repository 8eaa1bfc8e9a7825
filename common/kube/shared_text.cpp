#include "common/kube/shared_text.h"

#include <unordered_map>

#include "common/base/mutex.h"

namespace ballast {
namespace {

struct Pool {
  Mutex mutex;
  std::unordered_map<std::string_view, std::weak_ptr<const std::string>> texts
      GUARDED_BY(mutex);  // each key views its own text
};

// Never destroyed, since static objects may hold texts.
Pool& ThePool() {
  static auto* const pool = new Pool;
  return *pool;
}

struct Pooled {
  explicit Pooled(std::string_view view) : text(view) {}
  Pooled(const Pooled&) = delete;
  Pooled& operator=(const Pooled&) = delete;
  ~Pooled() {
    Pool& pool = ThePool();
    const Lock lock(pool.mutex);
    // An equal text may already have taken its place.
    if (const auto found = pool.texts.find(text); found != pool.texts.end() && found->first.data() == text.data())
      pool.texts.erase(found);
  }

  const std::string text;
};

}  // namespace

std::shared_ptr<const std::string> SharedText::Share(std::string_view text) {
  if (text.empty()) return nullptr;
  std::shared_ptr<const std::string> shared;  // its destructor may need the lock
  Pool& pool = ThePool();
  const Lock lock(pool.mutex);
  if (const auto found = pool.texts.find(text); found != pool.texts.end()) {
    shared = found->second.lock();
    if (shared) return shared;
    pool.texts.erase(found);
  }
  const auto pooled = std::make_shared<const Pooled>(text);
  shared = {pooled, &pooled->text};
  pool.texts.emplace(*shared, shared);
  return shared;
}

}  // namespace ballast
